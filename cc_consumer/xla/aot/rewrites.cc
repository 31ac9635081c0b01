#include "cc_consumer/xla/aot/rewrites.h"

#include "absl/status/status_macros.h"
#include "cc_consumer/xla/aot/backend_options.h"
#include "cc_consumer/xla/aot/canonical_forms.h"
#include "cc_consumer/xla/aot/reduction_tiling.h"
#include "cc_consumer/xla/aot/runtime_calls.h"

namespace rules_jax::xla_library {
namespace {

absl::Status TileReductions(xla::HloModule& module, int& count) {
  // A tile that is still large is cut along its next axis.
  while (true) {
    ABSL_ASSIGN_OR_RETURN(const int tiled, ApplyEverywhere(module, TileReduction));
    if (!tiled) return absl::OkStatus();
    count += tiled;
  }
}

}  // namespace

absl::StatusOr<RewriteCounts> RewriteToRuntimeCalls(xla::HloModule& module,
                                                    const xla::DebugOptions& options) {
  const auto& chosen = options.xla_backend_extra_options();
  RewriteCounts counts;
  const auto apply = [&](const char* name, Rewrite rewrite) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(counts[name], ApplyEverywhere(module, rewrite));
    return absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(apply("inner_product_to_sum", InnerProductToSum));
  ABSL_RETURN_IF_ERROR(apply("pooling_to_sum", PoolingToSum));
  ABSL_RETURN_IF_ERROR(apply("channels_last", ConvolutionToChannelsLast));
  ABSL_RETURN_IF_ERROR(TileReductions(module, counts["tile_reduction"]));
  ABSL_RETURN_IF_ERROR(apply("split_sum_by_axes", SplitSumByAxes));
  ABSL_RETURN_IF_ERROR(apply("replace_reduction", [&](xla::HloInstruction* reduce) {
    return ReplaceReduction(reduce, chosen.contains(kLeaveReductionsOption));
  }));
  ABSL_RETURN_IF_ERROR(apply("keep_sums_apart", PreventSumMerging));
  ABSL_RETURN_IF_ERROR(apply("replace_batched_matmul", ReplaceBatchedMatmul));
  ABSL_RETURN_IF_ERROR(apply("replace_int8_matmul", ReplaceInt8Matmul));
  return counts;
}

}  // namespace rules_jax::xla_library
