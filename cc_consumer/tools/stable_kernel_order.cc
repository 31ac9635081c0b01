// When XLA makes one kernel of a loop, it takes the arguments in the order of a hash set, which
// differs in each process, and so does the machine code. This stands in for the function that
// receives them, KernelApiIrBuilder::EmitKernelPrototype, and sorts them first. Only an executable
// comes early enough in the search for symbols.
#include <dlfcn.h>

#include <string_view>

#include "cc_consumer/runfiles.h"

#define RJ_EMIT_KERNEL_PROTOTYPE                                           \
  "_ZN3xla3cpu18KernelApiIrBuilder19EmitKernelPrototypeERN4llvm6ModuleESt" \
  "17basic_string_viewIcSt11char_traitsIcEEN4absl12lts_202605264SpanIKNS1" \
  "_15KernelParameterEEESE_S8_"

namespace {

template <typename Function>
Function* FindIn(const char* library, const char* symbol) {
  void* handle = dlopen(rules_jax::FindRuntimeLibrary(library)->c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<Function*>(dlsym(handle, symbol));
}

}  // namespace

struct ParameterSpan {
  void* data;
  size_t size;
};

using EmitFunction = void*(void* result, void* self, void* module, std::string_view name,
                           ParameterSpan arguments, ParameterSpan results, std::string_view region);
extern "C" EmitFunction EmitKernelPrototype __asm__(RJ_EMIT_KERNEL_PROTOTYPE);

void* EmitKernelPrototype(void* result, void* self, void* module, std::string_view name,
                          ParameterSpan arguments, ParameterSpan results, std::string_view region) {
  static auto* const emit = FindIn<EmitFunction>("libtensorflow_cc.so.2", RJ_EMIT_KERNEL_PROTOTYPE);
  static auto* const sort =
      FindIn<void(void*, size_t)>("librules_jax_xla.so", "RulesJaxSortKernelParameters");
  if (region.find("computation_kernel_emitter") != region.npos) {
    for (const ParameterSpan& span : {arguments, results}) sort(span.data, span.size);
  }
  return emit(result, self, module, name, arguments, results, region);
}
