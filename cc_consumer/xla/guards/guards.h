// Keeps programs away from what the pinned XLA miscompiles. A guard rewrites an operation into a
// form that means the same, so each of XLA's passes still runs.
//
// Most faults show only after XLA has simplified a program, so a guard does not look for the faulty
// pattern. It applies to every operation that could become part of one.
//
// //tests/guards:guards_test has inputs for each guard, and fails when a new pin no longer needs
// it.
#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "cc_consumer/xla/rewriting.h"
#include "xla/hlo/builder/xla_computation.h"

namespace rules_jax::xla_library {

// False if the variable kRjUnguarded is set.
bool AreGuardsOn();

// Inlines every call, and then applies the guards.
absl::Status ApplyGuards(xla::XlaComputation& computation);

// The operands that a search goes on to, or nothing if it has found what it looks for.
using NextOperands = std::optional<absl::Span<xla::HloInstruction* const>>;

// Whether `visit` finds something in `value` or in what that is computed from. It sees each once.
bool SearchBackFrom(const xla::HloInstruction& value,
                    absl::FunctionRef<NextOperands(const xla::HloInstruction&)> visit);

// Its value, if it is computed from a few small constants. XLA would fold it, unless a guard hid
// it.
std::optional<xla::Literal> KnownValueOf(const xla::HloInstruction& value);

// indices.cc

// XLA does arithmetic on indices in their own type, where it wraps, and reads a constant one as
// signed. This converts them to a signed type that holds every position.
absl::StatusOr<bool> WidenIndices(xla::HloInstruction* instruction);
// XLA applies only one of the updates of a scatter whose index vectors are empty.
absl::StatusOr<bool> IndexEveryUpdate(xla::HloInstruction* scatter);
// XLA merges nested dynamic slices and updates by adding their starts before it clamps them. A
// gather or a scatter at one index becomes such a slice too.
absl::StatusOr<bool> ClampStarts(xla::HloInstruction* instruction);

// windows.cc

// XLA adds the padding of a pad to that of a window, which is wrong if one of them crops. Its
// convolutions also read past an edge that is cropped. This crops with a slice.
absl::StatusOr<bool> SliceOffNegativePadding(xla::HloInstruction* instruction);
// XLA makes a broadcast of a long window over one padded element, and overlooks its own padding.
absl::StatusOr<bool> HideOperandOfLongWindow(xla::HloInstruction* reduce_window);

// loops.cc

// XLA's formulas for a trip count hold only for a counter that goes up to its bound in steps of 1.
absl::StatusOr<bool> HideIrregularTripCount(xla::HloInstruction* loop);
// Whether `index` is a counter of that kind, which stays between 0 and `most`.
bool IsCounterUpTo(const xla::HloInstruction& index, int64_t most);

// comparisons.cc

// XLA takes `x >= 0` to be true if x is an abs, a square or the like, although x may be NaN.
absl::StatusOr<bool> KeepComparisonWithZero(xla::HloInstruction* compare);

// reductions.cc

// A reduction that is done in parts would count its initial value once for each. This starts it
// from the identity, and applies the initial value to the result.
absl::StatusOr<bool> SeparateInitialValue(xla::HloInstruction* reduce);
// XLA's kernel for a matrix and a vector adds its terms one after another.
absl::StatusOr<bool> LongMatvecToSum(xla::HloInstruction* dot);
// YNNPACK's max and min drop a NaN.
absl::StatusOr<bool> RestoreNan(xla::HloInstruction* reduce);
// YNNPACK's threads race in a reduction of nothing but broadcasts. Its windows ignore the padding
// and the holes of an axis along which they are one element wide.
absl::StatusOr<bool> KeepFromYnn(xla::HloInstruction* reduce);

// in_place.cc

// XLA can fuse an update in place with a read of other elements of the same array. This registers a
// pass that runs after fusion in every compilation, and gives such a read a kernel of its own.
void SeparateReadsFromUpdatesInPlace();

}  // namespace rules_jax::xla_library
