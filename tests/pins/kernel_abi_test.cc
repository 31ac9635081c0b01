// The runtime restates how XLA's machine code is called. This file compiles only if the restatement
// agrees with XLA's headers.
#include <cstddef>
#include <type_traits>

#include "cc_consumer/native/kernels/xla_abi.h"
#include "xla/backends/cpu/runtime/function_library.h"
#include "xla/backends/cpu/runtime/kernel_c_api.h"

namespace rules_jax::native {
namespace {

#define RJ_FIX "; update cc_consumer/native/kernels/xla_abi.h"

#define RJ_SAME_SIZE(Ours, Theirs)                                                  \
  static_assert(sizeof(Ours) == sizeof(Theirs) && alignof(Ours) == alignof(Theirs), \
                #Ours " and " #Theirs " differ in size or alignment" RJ_FIX)

#define RJ_SAME_FIELD(Ours, ours, Theirs, theirs, TheirType)             \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) &&      \
                    sizeof(Ours::ours) == sizeof(TheirType) &&           \
                    std::is_same_v<decltype(Theirs::theirs), TheirType>, \
                #Ours "::" #ours " and " #Theirs "::" #theirs " differ" RJ_FIX)

RJ_SAME_SIZE(KernelArgument, XLA_CPU_KernelArg);
RJ_SAME_FIELD(KernelArgument, data, XLA_CPU_KernelArg, data, void*);
RJ_SAME_FIELD(KernelArgument, size, XLA_CPU_KernelArg, size, size_t);

RJ_SAME_SIZE(Workgroup, XLA_CPU_NumWorkGroups);
RJ_SAME_FIELD(Workgroup, x, XLA_CPU_NumWorkGroups, x, uint64_t);
RJ_SAME_FIELD(Workgroup, y, XLA_CPU_NumWorkGroups, y, uint64_t);
RJ_SAME_FIELD(Workgroup, z, XLA_CPU_NumWorkGroups, z, uint64_t);

RJ_SAME_SIZE(Workgroup, XLA_CPU_WorkGroupId);
RJ_SAME_FIELD(Workgroup, x, XLA_CPU_WorkGroupId, x, uint64_t);
RJ_SAME_FIELD(Workgroup, y, XLA_CPU_WorkGroupId, y, uint64_t);
RJ_SAME_FIELD(Workgroup, z, XLA_CPU_WorkGroupId, z, uint64_t);

using Frame = XLA_CPU_KernelCallFrame;
RJ_SAME_SIZE(KernelFrame, Frame);
RJ_SAME_FIELD(KernelFrame, count, Frame, num_workgroups, const XLA_CPU_NumWorkGroups*);
RJ_SAME_FIELD(KernelFrame, index, Frame, workgroup_id, const XLA_CPU_WorkGroupId*);
RJ_SAME_FIELD(KernelFrame, num_arguments, Frame, num_args, size_t);
RJ_SAME_FIELD(KernelFrame, arguments, Frame, args, const XLA_CPU_KernelArg*);

using xla::cpu::FunctionLibrary;
static_assert(std::is_same_v<FunctionLibrary::Kernel, XLA_CPU_KernelError*(const Frame*)> &&
                  std::is_same_v<Kernel, void*(const KernelFrame*)>,
              "a kernel no longer takes one frame and returns one pointer" RJ_FIX);

}  // namespace
}  // namespace rules_jax::native

int main() {}
