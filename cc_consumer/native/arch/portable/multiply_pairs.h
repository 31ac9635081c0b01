#pragma once

namespace rules_jax::native {

// Each 32-bit lane holds two signed 16-bit numbers. Adds both their products to `sums`.
template <typename Pairs>
static inline Pairs AddPairProducts(Pairs sums, Pairs a, Pairs b) {
  // The lanes are unsigned. Flipping a half's sign bit and taking it away extends the sign.
  const auto widen = [](Pairs half) { return (half ^ 0x8000) - 0x8000; };
  return sums + widen(a & 0xffff) * widen(b & 0xffff) + widen(a >> 16) * widen(b >> 16);
}

}  // namespace rules_jax::native
