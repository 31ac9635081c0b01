// Rewrites that put an operation in a form that the runtime or XLA gets right. Each says whether it
// applied.
#pragma once

#include "absl/status/statusor.h"
#include "xla/hlo/ir/hlo_instruction.h"

namespace rules_jax::xla_library {

// XLA would turn a dot of two vectors into a sum too, but after the sums have been rewritten.
absl::StatusOr<bool> InnerProductToSum(xla::HloInstruction* dot);

// Turns pooling by large windows that tile their input into a plain sum, which is how jax.jit adds
// it.
absl::StatusOr<bool> PoolingToSum(xla::HloInstruction* pooling);

// Turns a sum over axes that are not neighbours into one sum for each group of neighbours.
absl::StatusOr<bool> SplitSumByAxes(xla::HloInstruction* reduce);

// XLA would merge a sum of sums into one, whose kernel adds along all of its axes in one chain.
absl::StatusOr<bool> PreventSumMerging(xla::HloInstruction* reduce);

// XLA transposes the operands of a convolution to channels last only in 32 bits.
absl::StatusOr<bool> ConvolutionToChannelsLast(xla::HloInstruction* convolution);

}  // namespace rules_jax::xla_library
