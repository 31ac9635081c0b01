// What has to happen in the middle of XLA's ahead-of-time compilation.
#include "cc_consumer/xla/aot/kernel_hooks.h"

#include <mutex>

#include "cc_consumer/native/kernels/summation.h"
#include "cc_consumer/xla/aot/backend_options.h"
#include "cc_consumer/xla/xla_names.h"
#include "xla/hlo/ir/hlo_module.h"
#include "xla/service/call_inliner.h"
#include "xla/service/cpu/backend_config.pb.h"
#include "xla/service/xla_transform.h"
#include "xla/shape_partition.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;

// In operations on elements, about 8 microseconds' worth.
constexpr int64_t kMinWorkToSplit = 200000;

// The backend option that turns LoopUnhoister on, and the attribute of the loops that it changed.
constexpr char kUnhoisted[] = "xla_rules_jax_unhoisted";

// Whether XLA's kernel would add more terms in a row than the runtime does. jax.jit uses that same
// kernel for a real matrix times a vector.
bool HasLongSums(const HloInstruction* instruction) {
  const xla::Shape& shape = instruction->shape();
  if (instruction->opcode() != HloOpcode::kDot &&
      instruction->opcode() != HloOpcode::kConvolution) {
    return absl::c_any_of(instruction->called_computations(), [](const auto* computation) {
      return absl::c_any_of(computation->instructions(), HasLongSums);
    });
  }
  if (xla::ShapeUtil::ElementIsIntegral(shape) || xla::ShapeUtil::IsZeroElementArray(shape))
    return false;
  const xla::Shape& right = instruction->operand(1)->shape();
  if (instruction->opcode() == HloOpcode::kConvolution) {
    const int64_t filters = right.dimensions(
        instruction->convolution_dimension_numbers().kernel_output_feature_dimension());
    return xla::ShapeUtil::ElementsIn(right) / filters > native::RunLength(1);
  }
  const xla::DotDimensionNumbers& numbers = instruction->dot_dimension_numbers();
  int64_t batch = 1, k = 1;
  for (const int64_t axis : numbers.rhs_batch_dimensions()) batch *= right.dimensions(axis);
  for (const int64_t axis : numbers.rhs_contracting_dimensions()) k *= right.dimensions(axis);
  if (k <= native::RunLength(1)) return false;
  const int64_t n = xla::ShapeUtil::ElementsIn(right) / batch / k,
                m = xla::ShapeUtil::ElementsIn(shape) / batch / n;
  return xla::ShapeUtil::ElementIsComplex(shape) || (m > 1 && n > 1 && k > native::RunLength(n));
}

bool StaysALoop(const HloInstruction* instruction) {
  return instruction->frontend_attributes().map().contains(kStaysALoop);
}

// Puts back each hoisted loop that has such sums, so that the runtime can take them, and each that
// asks for it.
struct LoopUnhoister : xla::HloXlaTransform {
  using HloXlaTransform::HloXlaTransform;

  absl::StatusOr<bool> Transform(xla::HloModule* module) override {
    if (!module->config().debug_options().xla_backend_extra_options().contains(kUnhoisted))
      return false;
    std::vector<HloInstruction*> calls;
    for (const xla::HloComputation* computation : module->MakeComputationPostOrder()) {
      for (HloInstruction* instruction : computation->instructions()) {
        if (IsHoistedLoop(*instruction) &&
            (HasLongSums(instruction) ||
             absl::c_any_of(instruction->to_apply()->instructions(), StaysALoop))) {
          calls.push_back(instruction);
        }
      }
    }
    for (HloInstruction* call : calls) {
      call->set_frontend_attributes({});
      ABSL_ASSIGN_OR_RETURN(const auto inlined, xla::CallInliner::Inline(call));
      for (const auto& [_, instruction] : inlined) {
        if (instruction->opcode() == HloOpcode::kWhile)
          instruction->set_frontend_attribute(kUnhoisted, "true");
      }
    }
    if (!calls.empty()) ABSL_RETURN_IF_ERROR(module->RemoveUnusedComputations());
    return !calls.empty();
  }
};

// Zero for a kernel that cannot be split.
int64_t EstimateWork(const HloInstruction& kernel) {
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

absl::Status SplitLargeKernels(xla::HloComputation& computation, int threads) {
  for (HloInstruction* instruction : computation.instructions()) {
    if (IsControlFlow(*instruction)) {
      for (xla::HloComputation* called : instruction->called_computations())
        ABSL_RETURN_IF_ERROR(SplitLargeKernels(*called, threads));
    } else if (EstimateWork(*instruction) >= kMinWorkToSplit) {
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
    const auto threads = options.find(kThreadsOption);
    if (threads == options.end()) return false;
    ABSL_RETURN_IF_ERROR(
        SplitLargeKernels(*module->entry_computation(), std::stoi(threads->second)));
    return true;
  }
};

thread_local xla::HloModuleProto* proto_to_free = nullptr;

struct ProtoFreer : xla::HloXlaTransform {
  using HloXlaTransform::HloXlaTransform;

  absl::StatusOr<bool> Transform(xla::HloModule*) override {
    if (proto_to_free) xla::HloModuleProto().Swap(proto_to_free);
    return false;
  }
};

}  // namespace

FreedOnceOptimized::FreedOnceOptimized(xla::HloModuleProto& proto) { proto_to_free = &proto; }
FreedOnceOptimized::~FreedOnceOptimized() { proto_to_free = nullptr; }

void InstallKernelHooks(xla::DebugOptions& options) {
  (*options.mutable_xla_backend_extra_options())[kUnhoisted] = "";
  static std::once_flag once;
  std::call_once(once, [] {
    constexpr auto kStage = xla::HloXlaTransform::PipelineStage::kPreScheduler;
    xla::RegisterHloXlaTransform(kStage,
                                 std::make_shared<LoopUnhoister>("rules-jax-unhoist-loops"));
    xla::RegisterHloXlaTransform(kStage,
                                 std::make_shared<KernelSplitter>("rules-jax-split-kernels"));
    xla::RegisterHloXlaTransform(kStage, std::make_shared<ProtoFreer>("rules-jax-free-proto"));
  });
}

int CountUnhoistedLoops(const xla::HloModule& module) {
  int count = 0;
  for (const xla::HloComputation* computation : module.computations()) {
    for (const HloInstruction* instruction : computation->instructions())
      count += instruction->frontend_attributes().map().contains(kUnhoisted);
  }
  return count;
}

}  // namespace rules_jax::xla_library
