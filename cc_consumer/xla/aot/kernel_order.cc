#include "cc_consumer/xla/aot/kernel_order.h"

#include <algorithm>
#include <atomic>
#include <tuple>

#include "cc_consumer/xla/xla_names.h"
#include "xla/service/buffer_assignment.h"

namespace rules_jax::xla_library {
namespace {

std::atomic<int64_t> sort_count = 0;

bool HasHoistedLoop(const xla::HloComputation* computation) {
  return absl::c_any_of(computation->instructions(), [](const xla::HloInstruction* instruction) {
    return IsHoistedLoop(*instruction) ||
           (IsControlFlow(*instruction) &&
            absl::c_any_of(instruction->called_computations(), HasHoistedLoop));
  });
}

}  // namespace

// KernelApiIrBuilder::KernelParameter, whose header needs LLVM's.
struct KernelParameter {
  xla::Shape shape;
  xla::BufferAllocation::Slice slice;
};

extern "C" void RulesJaxSortKernelParameters(KernelParameter* parameters, size_t count) {
  const auto key = [](const KernelParameter& p) {
    return std::tuple(p.slice.index(), p.slice.offset(), p.slice.size(),
                      p.shape.ToString(/*print_layout=*/true));
  };
  std::sort(parameters, parameters + count,
            [&](const auto& a, const auto& b) { return key(a) < key(b); });
  ++sort_count;
}

KernelOrderCheck::KernelOrderCheck() : earlier_sorts_(sort_count) {}

absl::Status KernelOrderCheck::Verify(const xla::HloModule& compiled) const {
  if (sort_count > earlier_sorts_ || !HasHoistedLoop(compiled.entry_computation()))
    return absl::OkStatus();
  return absl::InternalError(
      "XLA compiled a loop without calling the EmitKernelPrototype of "
      "cc_consumer/tools/stable_kernel_order.cc, so its machine code would differ from build to "
      "build. If the XLA pin has moved, update the names in that file");
}

}  // namespace rules_jax::xla_library
