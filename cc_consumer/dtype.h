#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace rules_jax {

// Every element takes at least a byte. Narrower ones sit in its low bits, as in NumPy's ml_dtypes.
enum class DType {
  kPred,
  kS2,
  kS4,
  kS8,
  kS16,
  kS32,
  kS64,
  kU2,
  kU4,
  kU8,
  kU16,
  kU32,
  kU64,
  kF4E2M1FN,
  kF8E3M4,
  kF8E4M3,
  kF8E4M3FN,
  kF8E4M3FNUZ,
  kF8E4M3B11FNUZ,
  kF8E5M2,
  kF8E5M2FNUZ,
  kF8E8M0FNU,
  kBF16,
  kF16,
  kF32,
  kF64,
  kC64,
  kC128,
};

// As XLA spells it: "f32", "pred".
const char* DTypeName(DType dtype);
std::optional<DType> DTypeFromName(std::string_view name);
size_t ByteSize(DType dtype);

// The DType of a C++ type. Those that C++ lacks are reached through Tensor::ConvertTo or raw bytes.
template <typename T>
constexpr DType DTypeOf() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kPred;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr DType kSigned[] = {DType::kS8, DType::kS16, DType::kS32, DType::kS64};
    constexpr DType kUnsigned[] = {DType::kU8, DType::kU16, DType::kU32, DType::kU64};
    return (std::is_signed_v<T> ? kSigned : kUnsigned)[sizeof(T) == 8 ? 3 : sizeof(T) / 2];
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::kF32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::kF64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return DType::kC64;
  } else {
    static_assert(std::is_same_v<T, std::complex<double>>, "XLA has no such element type");
    return DType::kC128;
  }
}

}  // namespace rules_jax
