#include "cc_consumer/native/library.h"

namespace rules_jax::native {
namespace {

static_assert(kAlignment == 64, "the messages below, array.h and the generated header state it");

uintptr_t Address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

bool IsUnusable(const Port& port, const void* buffer) {
  return port.bytes && (!buffer || Address(buffer) % kAlignment);
}

bool Overlap(const Port& a_port, const void* a, const Port& b_port, const void* b) {
  return a_port.bytes && b_port.bytes && Address(a) < Address(b) + b_port.bytes &&
         Address(b) < Address(a) + a_port.bytes;
}

}  // namespace

const char* CheckBuffers(const Port* input_ports, const void* const* inputs, size_t num_inputs,
                         const Port* output_ports, void* const* outputs, size_t num_outputs) {
  for (size_t i = 0; i < num_inputs; ++i) {
    if (IsUnusable(input_ports[i], inputs[i]))
      return "an input is null, or not aligned to 64 bytes";
  }
  for (size_t o = 0; o < num_outputs; ++o) {
    const Port& port = output_ports[o];
    if (IsUnusable(port, outputs[o])) return "an output is null, or not aligned to 64 bytes";
    for (size_t i = 0; i < num_inputs; ++i) {
      if (input_ports[i].shares_with_output == static_cast<int>(o) && inputs[i] == outputs[o])
        continue;
      if (Overlap(port, outputs[o], input_ports[i], inputs[i])) {
        return "an output overlaps an input; only a donated input may be its own output";
      }
    }
    for (size_t other = 0; other < o; ++other) {
      if (Overlap(port, outputs[o], output_ports[other], outputs[other]))
        return "two outputs overlap";
    }
  }
  return nullptr;
}

}  // namespace rules_jax::native
