// The softmax of a row, and the steps of a running one. No sum depends on the width of a vector.
#include "cc_consumer/native/kernels/microkernels/vector.h"

namespace rules_jax::native {
namespace {

using Floats = Vector<float>;
using Bits = Vector<int32_t>;
constexpr int64_t kLanes = kLanesOf<float>;
constexpr float kInfinity = __builtin_inff();
// The exponential of anything less is not a normal number, and counts as zero.
constexpr float kLeastExponent = -87.33f;

// For x <= 0, or NaN. With x = n log(2) + r, it is 2^n times a polynomial in r.
[[gnu::always_inline]] inline Floats ExpOfNegative(Floats x) {
  // Adding this leaves n + 127, rounded, in the lowest bits.
  constexpr float kRounder = 0x1.8p23f + 127;
  const Floats shifted = x * 1.44269504f + kRounder, n = shifted - kRounder;
  const Floats r = (x - n * 0.693359375f) - n * -2.12194440e-4f;
  Floats p = r * 0.0013882507f + 0.00836658f;
  p = ((p * r + 0.0416672f) * r + 0.16666543f) * r + 0.49999997f;
  p = (p * r + 1.0f) * r + 1.0f;
  return x < kLeastExponent ? Floats{} : p * (Floats)((Vector<uint32_t>)shifted << 23);
}

// It is `b` if either is NaN.
inline Floats Larger(Floats a, Floats b) { return a > b ? a : b; }
inline Floats LargerOrNan(Floats a, Floats b) { return ((a > b) | (a != a)) ? a : b; }

// A row goes in chunks of this many floats, which is as wide as any vector.
constexpr int64_t kChunk = 16;
constexpr int kChunkVectors = kChunk / kLanes;

float MaximumOf(const float* from, int64_t length) {
  float maximum = -kInfinity;
  int64_t at = 0;
  if (length >= kLanes) {
    // The last vector overlaps the one before.
    Floats even = Load<float>(from + length - kLanes), odd = Load<float>(from);
    for (; at + 2 * kLanes <= length; at += 2 * kLanes) {
      even = Larger(Load<float>(from + at), even);
      odd = Larger(Load<float>(from + at + kLanes), odd);
    }
    if (at + kLanes <= length) even = Larger(Load<float>(from + at), even);
    even = Larger(even, odd);
    for (int lane = 0; lane < kLanes; ++lane) maximum = even[lane] > maximum ? even[lane] : maximum;
    return maximum;
  }
  for (; at < length; ++at) maximum = from[at] > maximum ? from[at] : maximum;
  return maximum;
}

// Writes exp(x - maximum) for whole chunks, and adds them to `sums`. Long runs are halved.
// The next row is `ahead` of this one.
void Exponentiate(const float* from, float* to, int64_t chunks, int64_t ahead, float maximum,
                  float* sums) {
  Floats parts[kChunkVectors] = {};
  if (chunks > 64) {
    const int64_t half = chunks / 2;
    auto* halves = reinterpret_cast<float*>(parts);
    Exponentiate(from, to, half, ahead, maximum, halves);
    Exponentiate(from + half * kChunk, to + half * kChunk, chunks - half, ahead, maximum, halves);
    chunks = 0;
  }
  for (int64_t at = 0; at < chunks * kChunk; at += kChunk) {
    // The other two passes have no arithmetic to hide their loads behind.
    __builtin_prefetch(from + ahead + at);
    __builtin_prefetch(to + ahead + at, 1);
#pragma GCC unroll 4
    for (int v = 0; v < kChunkVectors; ++v) {
      const Floats weights = ExpOfNegative(Load<float>(from + at + v * kLanes) - maximum);
      Store<float>(to + at + v * kLanes, weights);
      parts[v] += weights;
    }
  }
  for (int v = 0; v < kChunkVectors; ++v)
    Store<float>(sums + v * kLanes, Load<float>(sums + v * kLanes) + parts[v]);
}

void SoftmaxOfRow(const float* from, float* to, int64_t length) {
  const float maximum = MaximumOf(from, length);
  const int64_t rest = length % kChunk, whole = length - rest;
  float sums[kChunk] = {}, last[kChunk];
  for (int i = 0; rest && i < kChunk; ++i) last[i] = i < rest ? from[whole + i] : -kInfinity;
  Exponentiate(from, to, whole / kChunk, length, maximum, sums);
  if (rest) Exponentiate(last, last, 1, 0, maximum, sums);
#pragma GCC unroll 4
  for (int half = kChunk / 2; half; half /= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < half; ++i) sums[i] += sums[i + half];
  }
  const float scale = 1 / sums[0];
  for (int64_t at = 0; at < whole; at += kLanes)
    Store<float>(to + at, Load<float>(to + at) * scale);
  for (int i = 0; i < rest; ++i) to[whole + i] = last[i] * scale;
}

// The scores are in panels, which have `keys` rows of this many floats.
constexpr int64_t kRow = kPanelBytes / sizeof(float);

float* ScoresOf(float* scores, int64_t keys, int64_t query) {
  return scores + query / kRow * keys * kRow + query % kRow;
}

bool IsAnySet(Bits bits) {
  int32_t any = 0;
  for (int lane = 0; lane < kLanes; ++lane) any |= bits[lane];
  return any;
}

// Down a panel. It passes over NaNs.
Floats LargestOf(const float* column, int64_t keys, Bits& has_nan) {
  Floats tops[2] = {Splat(-kInfinity), Splat(-kInfinity)};
  Bits widest[2] = {};  // Without its sign, a NaN has larger bits than any number.
  const auto take = [&](int64_t key, int turn) {
    tops[turn] = Larger(Load<float>(column + key * kRow), tops[turn]);
    const Bits size = Load<int32_t>(column + key * kRow) & INT32_MAX;
    widest[turn] = size > widest[turn] ? size : widest[turn];
  };
  take(keys - 1, 0);
  for (int64_t key = 0; key + 1 < keys; key += 2) take(key, 0), take(key + 1, 1);
  has_nan = (widest[0] > 0x7f800000) | (widest[1] > 0x7f800000);
  return Larger(tops[0], tops[1]);
}

bool Weigh(const RunningSoftmax& state, float* scores, int64_t keys, bool may_skip) {
  constexpr int kTurns = 4;
  const int64_t queries = state.queries;
  float* block_sum = state.block_sums + state.value_depth * state.width;
  bool is_negligible = may_skip;
  for (int64_t query = 0; query < queries; query += kLanes) {
    float* column = ScoresOf(scores, keys, query);
    Bits has_nan;
    Floats top = LargestOf(column, keys, has_nan);
    // Only a NaN can be a masked score.
    Bits is_all_masked = has_nan & Load<int32_t>(state.is_all_masked + query);
    if (IsAnySet(has_nan)) {
      for (int64_t key = 0; key < keys; ++key) {
        const Bits is_masked = Load<uint32_t>(column + key * kRow) == kMaskedScore;
        Store<float>(column + key * kRow,
                     is_masked ? Splat(-kInfinity) : Load<float>(column + key * kRow));
        is_all_masked &= is_masked;
      }
      top = LargestOf(column, keys, has_nan);
    }
    Store<int32_t>(state.is_all_masked + query, is_all_masked);
    Store<float>(block_sum + query, (Floats)((Bits)top | has_nan));
    const Bits is_zero =
        ((top == -kInfinity) | (top - Load<float>(state.maximum + query) < kLeastExponent)) &
        ~has_nan;
    for (int lane = 0; is_negligible && lane < kLanes && query + lane < queries; ++lane)
      is_negligible = is_zero[lane];
  }
  if (is_negligible) return false;

  for (int64_t query = 0; query < queries; query += kLanes) {
    float* column = ScoresOf(scores, keys, query);
    const Floats before = Load<float>(state.maximum + query),
                 maximum = LargerOrNan(Load<float>(block_sum + query), before),
                 shift = maximum == -kInfinity ? Floats{} : maximum;
    Store<float>(state.maximum + query, maximum);
    Store<float>(state.rescale + query, ExpOfNegative(before - shift));
    Floats sums[kTurns] = {};
    const auto weigh = [&](int64_t key, Floats& sum) {
      const Floats weights = ExpOfNegative(Load<float>(column + key * kRow) - shift);
      Store<float>(column + key * kRow, weights);
      sum += weights;
    };
    int64_t key = 0;
    for (; key + kTurns <= keys; key += kTurns) {
#pragma GCC unroll 4
      for (int i = 0; i < kTurns; ++i) weigh(key + i, sums[i]);
    }
    for (; key < keys; ++key) weigh(key, sums[0]);
    Store<float>(block_sum + query, (sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
  return true;
}

// By compensated summation, so that the error does not grow with the number of keys.
void Accumulate(const RunningSoftmax& shared) {
  const RunningSoftmax state = shared;  // Which no store can change.
  for (int64_t query = 0; query < state.queries; query += kLanes) {
    const Floats rescale = Load<float>(state.rescale + query);
    for (int64_t at = query; at < (state.value_depth + 1) * state.width; at += state.width) {
      const Floats before = Load<float>(state.totals + at) * rescale,
                   rounded_off = Load<float>(state.rounded_off + at) * rescale,
                   sum = Load<float>(state.block_sums + at);
      const Floats term = sum + rounded_off, total = before + term, lost = term - (total - before);
      // Adding zero must change nothing, since other widths of vector would skip other blocks.
      Store<float>(state.totals + at, sum == 0 ? before : total);
      Store<float>(state.rounded_off + at, sum == 0           ? rounded_off
                                           : lost - lost == 0 ? lost
                                                              : Floats{});
    }
  }
}

void Normalize(const RunningSoftmax& shared) {
  const RunningSoftmax state = shared;  // Which no store can change.
  const int64_t last = state.value_depth * state.width;
  for (int64_t query = 0; query < state.queries; query += kLanes) {
    // With every key left out, the weights are zeros.
    const Floats sum = Load<int32_t>(state.is_all_masked + query) != 0
                           ? Splat(1.0f)
                           : Load<float>(state.totals + last + query);
    for (int64_t at = query; at < last; at += state.width)
      Store<float>(state.totals + at, Load<float>(state.totals + at) / sum);
  }
}

}  // namespace

const SoftmaxMicrokernel RJ_MICROKERNELS::kSoftmaxF32 = {SoftmaxOfRow, Weigh, Accumulate,
                                                         Normalize};

}  // namespace rules_jax::native
