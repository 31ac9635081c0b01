#include "cc_consumer/native/library.h"

#include "cc_consumer/native/overlaps.h"

namespace rules_jax::native {
namespace {

static_assert(kAlignment == 64, "the messages below, array.h and the generated header state it");

bool IsUnusable(const Port& port, const void* buffer) {
  return port.bytes && (!buffer || Address(buffer) % kAlignment);
}

struct Outputs {
  Extent operator[](size_t index) const { return {buffers[index], ports[index].bytes}; }

  const Port* ports;
  void* const* buffers;
};

}  // namespace

const char* CheckBuffers(const Port* input_ports, const void* const* inputs, size_t num_inputs,
                         const Port* output_ports, void* const* outputs, size_t num_outputs,
                         uint32_t* order) {
  for (size_t i = 0; i < num_inputs; ++i) {
    if (IsUnusable(input_ports[i], inputs[i]))
      return "an input is null, or not aligned to 64 bytes";
  }
  for (size_t o = 0; o < num_outputs; ++o) {
    if (IsUnusable(output_ports[o], outputs[o]))
      return "an output is null, or not aligned to 64 bytes";
  }
  const Outputs extents{output_ports, outputs};
  SortedExtents<Outputs> sorted(extents, num_outputs, order);
  if (sorted.FindOverlappingPair()) return "two outputs overlap";
  bool overlaps = false;
  for (size_t i = 0; i < num_inputs; ++i) {
    sorted.ForEachOverlapping({inputs[i], input_ports[i].bytes}, [&](size_t o) {
      overlaps |=
          input_ports[i].shares_with_output != static_cast<int>(o) || inputs[i] != outputs[o];
    });
  }
  return overlaps ? "an output overlaps an input; only a donated input may be its own output"
                  : nullptr;
}

}  // namespace rules_jax::native
