// What has to happen in the middle of XLA's ahead-of-time compilation.
#include "cc_consumer/xla/kernel_hooks.h"

#include <algorithm>
#include <mutex>

#include "xla/hlo/ir/hlo_module.h"
#include "xla/service/buffer_assignment.h"
#include "xla/service/cpu/backend_config.pb.h"
#include "xla/service/xla_transform.h"
#include "xla/shape_partition.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;

// In operations on elements, about 8 microseconds' worth.
constexpr int64_t kLeastWork = 200000;

// Zero for a kernel that cannot be split.
int64_t WorkOf(const HloInstruction& kernel) {
  if (!kernel.IsLoopFusion() || !kernel.shape().IsArray() || kernel.shape().dimensions().empty() ||
      xla::primitive_util::IsSubByteNonPredType(kernel.shape().element_type())) {
    return 0;
  }
  int64_t work = 0;
  for (const HloInstruction* inner : kernel.fused_instructions()) {
    const HloOpcode opcode = inner->opcode();
    if (opcode == HloOpcode::kDynamicUpdateSlice || opcode == HloOpcode::kScatter ||
        opcode == HloOpcode::kDot)
      return 0;
    const bool is_slow = opcode == HloOpcode::kExp || opcode == HloOpcode::kLog ||
                         opcode == HloOpcode::kTanh || opcode == HloOpcode::kErf ||
                         opcode == HloOpcode::kSin || opcode == HloOpcode::kCos ||
                         opcode == HloOpcode::kPower;
    work += is_slow ? 16 : opcode != HloOpcode::kConstant && opcode != HloOpcode::kBroadcast;
  }
  return work * xla::ShapeUtil::ElementsIn(kernel.shape());
}

absl::Status Split(xla::HloComputation& computation, int threads) {
  for (HloInstruction* instruction : computation.instructions()) {
    const HloOpcode opcode = instruction->opcode();
    const bool is_one_kernel =
        instruction->frontend_attributes().map().contains("xla_cpu_small_call");
    if (opcode == HloOpcode::kWhile || opcode == HloOpcode::kConditional ||
        (opcode == HloOpcode::kCall && !is_one_kernel)) {
      for (xla::HloComputation* called : instruction->called_computations())
        ABSL_RETURN_IF_ERROR(Split(*called, threads));
    } else if (WorkOf(*instruction) >= kLeastWork) {
      ABSL_ASSIGN_OR_RETURN(auto config, instruction->backend_config<xla::cpu::BackendConfig>());
      const std::vector<int64_t> counts =
          xla::ShapePartitionAssigner(instruction->shape()).Run(threads);
      config.mutable_outer_dimension_partitions()->Assign(counts.begin(), counts.end());
      ABSL_RETURN_IF_ERROR(instruction->set_backend_config(config));
    }
  }
  return absl::OkStatus();
}

struct KernelSplitter : xla::HloXlaTransform {
  using HloXlaTransform::HloXlaTransform;

  absl::StatusOr<bool> Transform(xla::HloModule* module) override {
    const auto& options = module->config().debug_options().xla_backend_extra_options();
    const auto threads = options.find("xla_rules_jax_threads");
    if (threads == options.end()) return false;
    ABSL_RETURN_IF_ERROR(Split(*module->entry_computation(), std::stoi(threads->second)));
    return true;
  }
};

}  // namespace

void InstallKernelSplitter() {
  static std::once_flag once;
  std::call_once(once, xla::RegisterHloXlaTransform,
                 xla::HloXlaTransform::PipelineStage::kPreScheduler,
                 std::make_shared<KernelSplitter>("rules-jax-split-kernels"));
}

// KernelApiIrBuilder::KernelParameter, whose header needs LLVM's.
struct KernelParameter {
  xla::Shape shape;
  xla::BufferAllocation::Slice slice;
};

// For cc_consumer/tools/stable_kernel_order.cc.
extern "C" void RulesJaxSortKernelParameters(KernelParameter* parameters, size_t count) {
  const auto key = [](const KernelParameter& p) {
    return std::tuple(p.slice.index(), p.slice.offset(), p.slice.size(),
                      p.shape.ToString(/*print_layout=*/true));
  };
  std::sort(parameters, parameters + count,
            [&](const auto& a, const auto& b) { return key(a) < key(b); });
}

}  // namespace rules_jax::xla_library
