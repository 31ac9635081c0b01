// Finds the buffers of a call that share memory, without comparing every pair.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <algorithm>

#include "cc_consumer/native/shared/constants.h"

namespace rules_jax::native {

inline uintptr_t Address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

inline char* AlignUp(void* pointer) {
  return static_cast<char*>(pointer) + -Address(pointer) % kAlignment;
}

struct Extent {
  Extent(const void* data, size_t bytes) : begin(Address(data)), end(begin + bytes) {}
  uintptr_t begin, end;
};

// Puts in order of address those of `extents[0]` to `extents[count - 1]` that are not empty. That
// takes linear time, and least for the members of a struct, which are in order already.
template <typename Extents>
class SortedExtents {
 public:
  // `order` has room for twice `count` indices.
  SortedExtents(const Extents& extents, size_t count, uint32_t* order)
      : extents_(extents), first_(order), last_(order), hint_(order) {
    for (uint32_t i = 0; i < count; ++i) {
      if (extents[i].begin != extents[i].end) *last_++ = i;
    }
    const auto precedes = [&](uint32_t a, uint32_t b) {
      return extents[a].begin < extents[b].begin;
    };
    if (last_ - first_ > kFew) {
      if (!std::is_sorted(first_, last_, precedes)) RadixSort();
      return;
    }
    for (uint32_t* next = first_; next != last_; ++next) {
      for (uint32_t* at = next; at != first_ && precedes(*at, at[-1]); --at) std::swap(*at, at[-1]);
    }
  }

  // Two indices, or null.
  const uint32_t* FindOverlappingPair() const {
    const uint32_t* found = std::adjacent_find(
        first_, last_, [&](uint32_t a, uint32_t b) { return extents_[b].begin < extents_[a].end; });
    return found == last_ ? nullptr : found;
  }

  // Calls `visit` with the index of each that overlaps `other`. No pair of them may overlap.
  template <typename Visit>
  void ForEachOverlapping(const Extent& other, Visit visit) {
    if (other.begin == other.end) return;
    const auto ends_before = [&](uint32_t i) { return extents_[i].end <= other.begin; };
    if ((hint_ != first_ && !ends_before(hint_[-1])) || (hint_ != last_ && ends_before(*hint_)))
      Search(ends_before);
    for (; hint_ != last_ && extents_[*hint_].begin < other.end; ++hint_) visit(*hint_);
  }

 private:
  // Up to this many, an insertion sort is faster.
  static constexpr ptrdiff_t kFew = 32;

  // As std::partition_point, but with no branch to mispredict.
  template <typename Predicate>
  void Search(Predicate is_before) {
    hint_ = first_;
    for (ptrdiff_t count = last_ - first_; count > 1; count -= count / 2)
      hint_ += is_before(hint_[count / 2 - 1]) * (count / 2);
    hint_ += is_before(*hint_);
  }

  // By the bits in which the addresses differ, lowest first.
  void RadixSort() {
    constexpr uintptr_t kDigitBits = 8, kDigits = 1 << kDigitBits;
    uintptr_t varying = 0;
    for (uint32_t* i = first_; i != last_; ++i)
      varying |= extents_[*i].begin ^ extents_[*first_].begin;
    for (uintptr_t shift = 0; varying; varying >>= kDigitBits, shift += kDigitBits) {
      for (; varying % 2 == 0; varying >>= 1) ++shift;
      const auto digit = [&](uint32_t i) { return (extents_[i].begin >> shift) % kDigits; };
      uint32_t starts[kDigits + 1] = {};
      for (uint32_t* i = first_; i != last_; ++i) ++starts[digit(*i) + 1];
      for (uintptr_t d = 0; d < kDigits; ++d) starts[d + 1] += starts[d];
      for (uint32_t* i = first_; i != last_; ++i) last_[starts[digit(*i)]++] = *i;
      std::copy(last_, last_ + (last_ - first_), first_);
    }
  }

  const Extents& extents_;
  uint32_t *first_, *last_;
  // Where the last search ended, and so where the next probably starts.
  uint32_t* hint_;
};

}  // namespace rules_jax::native
