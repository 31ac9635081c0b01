// Runs the library whose class is `Tested` on any target. It is small, so it links quickly.
//
// inputs.bin has 32-bit numbers: the counts of inputs and of outputs, and then the bytes of each.
// The inputs follow. outputs.bin gets the bytes of stack that the call used, and then the outputs.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cc_consumer/native/methods/class.h"
#include "cc_consumer/native/pool.h"
#include "cc_consumer/native/print.h"

extern "C" const rules_jax::native::Class rules_jax_6Tested_class;

namespace {

constexpr size_t kMaxPorts = 256;
constexpr unsigned char kUnwritten = 0xff;  // A float of these is a NaN.

const rules_jax::native::Class& model = rules_jax_6Tested_class;
RulesJaxBuffer buffers[kMaxPorts];
uint32_t sizes[kMaxPorts], num_inputs, num_outputs;
void* scratch;
const char* error;

void* Allocate(size_t bytes) {
  const auto start = reinterpret_cast<uintptr_t>(malloc(bytes + 64));
  return start ? memset(reinterpret_cast<void*>((start + 63) / 64 * 64), kUnwritten, bytes)
               : nullptr;
}

void Call() {
  RulesJaxContext context{scratch, nullptr, nullptr};
#ifdef __linux__
  const rules_jax::Pool pool(nullptr, model.threads);
  context.pool = pool.get();
#endif
  error = model.info->methods[0].call(&context, buffers, buffers + num_inputs);
}

// It measures only on bare metal, where the header states a bound.
uint32_t CallAndMeasureStack() {
#ifdef __ARM_ARCH_7EM__
  alignas(8) static unsigned char stack[256 << 10];
  memset(stack, kUnwritten, sizeof stack);
  __asm__ volatile("mov r4, sp\n mov sp, %0\n blx %1\n mov sp, r4"
                   :
                   : "r"(stack + sizeof stack), "r"(Call)
                   : "r0", "r1", "r2", "r3", "r4", "r12", "lr", "d0", "d1", "d2", "d3", "d4", "d5",
                     "d6", "d7", "cc", "memory");
  uint32_t untouched = 0;
  while (stack[untouched] == kUnwritten) ++untouched;
  return sizeof stack - untouched;
#else
  Call();
  return 0;
#endif
}

const char* Run() {
  FILE* file = fopen("inputs.bin", "rb");
  if (!file || !fread(&num_inputs, 4, 1, file) || !fread(&num_outputs, 4, 1, file))
    return "cannot read inputs.bin";
  const size_t count = num_inputs + num_outputs;
  if (count > kMaxPorts || fread(sizes, 4, count, file) != count) return "too many buffers";
  for (size_t i = 0; i < count; ++i) {
    buffers[i] = {Allocate(sizes[i]), sizes[i]};
    if (!buffers[i].data) return "too little memory";
    if (i < num_inputs && fread(buffers[i].data, 1, sizes[i], file) != sizes[i])
      return "short input";
  }
  if (!(scratch = Allocate(model.info->scratch_bytes))) return "too little memory";
  const uint32_t stack_bytes = CallAndMeasureStack();
  if (error) return error;
  if (!(file = fopen("outputs.bin", "wb"))) return "cannot write outputs.bin";
  fwrite(&stack_bytes, 4, 1, file);
  for (size_t i = num_inputs; i < count; ++i) fwrite(buffers[i].data, 1, sizes[i], file);
  return fclose(file) ? "cannot write outputs.bin" : nullptr;
}

}  // namespace

int main() {
  rules_jax_set_print_function([](const char* line, void*) { fputs(line, stderr); }, nullptr);
  const char* failure = Run();
  if (failure) fputs(failure, stderr);
  return failure ? 1 : 0;
}
