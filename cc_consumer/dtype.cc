#include "cc_consumer/dtype.h"

#include <cmath>
#include <iterator>

#include "cc_consumer/internal/dtype_table.h"

namespace rules_jax {
namespace {

// In the order of the enum.
constexpr DTypeInfo kTable[] = {
    {"pred", Kind::kBool, 8},
    {"s2", Kind::kSigned, 2},
    {"s4", Kind::kSigned, 4},
    {"s8", Kind::kSigned, 8},
    {"s16", Kind::kSigned, 16},
    {"s32", Kind::kSigned, 32},
    {"s64", Kind::kSigned, 64},
    {"u2", Kind::kUnsigned, 2},
    {"u4", Kind::kUnsigned, 4},
    {"u8", Kind::kUnsigned, 8},
    {"u16", Kind::kUnsigned, 16},
    {"u32", Kind::kUnsigned, 32},
    {"u64", Kind::kUnsigned, 64},
    {"f4e2m1fn", Kind::kFloat, 4, 1, 1, Specials::kNone},
    {"f8e3m4", Kind::kFloat, 8, 4, 3},
    {"f8e4m3", Kind::kFloat, 8, 3, 7},
    {"f8e4m3fn", Kind::kFloat, 8, 3, 7, Specials::kAllOnesNan},
    {"f8e4m3fnuz", Kind::kFloat, 8, 3, 8, Specials::kMinusZeroNan},
    {"f8e4m3b11fnuz", Kind::kFloat, 8, 3, 11, Specials::kMinusZeroNan},
    {"f8e5m2", Kind::kFloat, 8, 2, 15},
    {"f8e5m2fnuz", Kind::kFloat, 8, 2, 16, Specials::kMinusZeroNan},
    {"f8e8m0fnu", Kind::kFloat, 8, 0, 127, Specials::kAllOnesNan},
    {"bf16", Kind::kFloat, 16, 7, 127},
    {"f16", Kind::kFloat, 16, 10, 15},
    {"f32", Kind::kFloat, 32, 23, 127},
    {"f64", Kind::kFloat, 64, 52, 1023},
    {"c64", Kind::kComplex, 64, 23, 127},
    {"c128", Kind::kComplex, 128, 52, 1023},
};
static_assert(std::size(kTable) == static_cast<size_t>(DType::kC128) + 1);

}  // namespace

const DTypeInfo& InfoOf(DType dtype) { return kTable[static_cast<size_t>(dtype)]; }

const char* DTypeName(DType dtype) { return InfoOf(dtype).name; }

std::optional<DType> DTypeFromName(std::string_view name) {
  for (size_t i = 0; i < std::size(kTable); ++i) {
    if (name == kTable[i].name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

size_t ByteSize(DType dtype) { return (InfoOf(dtype).bits + 7) / 8; }

Kind KindOf(DType dtype) { return InfoOf(dtype).kind; }

double Epsilon(DType dtype) { return std::ldexp(1.0, -InfoOf(dtype).mantissa_bits); }

DType NumpyType(DType dtype) {
  const DTypeInfo& info = InfoOf(dtype);
  if (info.kind == Kind::kFloat)
    return info.bits < 16 || dtype == DType::kBF16 ? DType::kF32 : dtype;
  if (info.bits < 8) return info.kind == Kind::kSigned ? DType::kS8 : DType::kU8;
  return dtype;
}

}  // namespace rules_jax
