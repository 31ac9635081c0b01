#include "cc_consumer/internal/element.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "cc_consumer/internal/dtype_table.h"
#include "cc_consumer/internal/floating_point.h"

namespace rules_jax {
namespace {

uint64_t LowBits(int count) { return count < 64 ? (uint64_t{1} << count) - 1 : ~uint64_t{0}; }

constexpr double kTwoTo64 = 0x1p64;

// Of a whole number from 0 to 2^64.
uint64_t Modulo2To64(double value) { return value == kTwoTo64 ? 0 : static_cast<uint64_t>(value); }

DType PartType(DType complex) { return complex == DType::kC64 ? DType::kF32 : DType::kF64; }

template <typename To, typename From>
To BitCast(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

// The bits, without the sign, of the largest finite value.
uint64_t LargestFinite(const DTypeInfo& info) {
  const uint64_t all = LowBits(info.bits - 1);
  if (info.specials == Specials::kIeee) return all - (uint64_t{1} << info.mantissa_bits);
  return info.specials == Specials::kAllOnesNan ? all - 1 : all;
}

double DecodeFloat(DType dtype, uint64_t bits) {
  if (dtype == DType::kF64) return BitCast<double>(bits);
  if (dtype == DType::kF32) return BitCast<float>(static_cast<uint32_t>(bits));
  const DTypeInfo& info = InfoOf(dtype);
  // A bare exponent: no sign, no zero.
  if (dtype == DType::kF8E8M0FNU)
    return bits == 0xff ? NAN : std::ldexp(1.0, int(bits) - info.bias);

  const double sign = bits >> (info.bits - 1) ? -1 : 1;
  const uint64_t magnitude = bits & LowBits(info.bits - 1);
  const uint64_t mantissa = magnitude & LowBits(info.mantissa_bits);
  if (info.specials == Specials::kMinusZeroNan && sign < 0 && !magnitude) return NAN;
  if (magnitude > LargestFinite(info)) return mantissa ? NAN : sign * INFINITY;
  const int exponent = static_cast<int>(magnitude >> info.mantissa_bits);
  const uint64_t significand = exponent ? mantissa | uint64_t{1} << info.mantissa_bits : mantissa;
  return sign * std::ldexp(significand, std::max(exponent, 1) - info.bias - info.mantissa_bits);
}

std::optional<uint64_t> EncodeBareExponent(double value, int bias) {
  if (IsNan(value)) return 0xff;
  if (value <= 0 || IsInfinite(value)) return std::nullopt;
  const int exponent = std::ilogb(value);
  const int bits = std::max(0, exponent + bias + (std::ldexp(value, -exponent) >= 1.5));
  return bits < 0xff ? std::optional<uint64_t>(bits) : std::nullopt;
}

std::optional<uint64_t> EncodeFloat(DType dtype, double value) {
  if (dtype == DType::kF64) return BitCast<uint64_t>(value);
  if (dtype == DType::kF32) {
    const float rounded = static_cast<float>(value);
    if (IsInfinite(rounded) && !IsInfinite(value)) return std::nullopt;
    return BitCast<uint32_t>(rounded);
  }
  const DTypeInfo& info = InfoOf(dtype);
  if (dtype == DType::kF8E8M0FNU) return EncodeBareExponent(value, info.bias);

  const uint64_t sign_bit = uint64_t{1} << (info.bits - 1);
  const uint64_t sign = HasSignBit(value) ? sign_bit : 0;
  if (IsNan(value)) {
    if (info.specials == Specials::kNone) return std::nullopt;
    return info.specials == Specials::kMinusZeroNan ? sign_bit : sign_bit - 1;
  }
  if (IsInfinite(value)) {
    if (info.specials != Specials::kIeee) return std::nullopt;
    return sign | (LargestFinite(info) + 1);
  }
  // A significand that rounds up to the next power of two carries into the exponent.
  const int lowest = 1 - info.bias, exponent = value ? std::max(std::ilogb(value), lowest) : lowest;
  const double significand =
      std::nearbyint(std::ldexp(std::fabs(value), info.mantissa_bits - exponent));
  const uint64_t magnitude =
      (static_cast<uint64_t>(exponent - lowest) << info.mantissa_bits) + uint64_t(significand);
  if (magnitude > LargestFinite(info)) return std::nullopt;
  return !magnitude && info.specials == Specials::kMinusZeroNan ? 0 : sign | magnitude;
}

// The absolute value of an integer, unless `element` is none or needs more than 64 bits.
std::optional<uint64_t> Magnitude(const Element& element) {
  const double size = std::fabs(element.real);
  const int remainder = element.real < 0 ? -element.remainder : element.remainder;
  if (size != std::trunc(size) || size > kTwoTo64 || (size == kTwoTo64 && remainder >= 0)) {
    return std::nullopt;
  }
  return Modulo2To64(size) + remainder;
}

std::optional<uint64_t> EncodeInteger(const DTypeInfo& info, const Element& element) {
  const bool is_signed = info.kind == Kind::kSigned, is_negative = element.real < 0;
  const uint64_t highest = info.kind == Kind::kBool ? 1 : LowBits(info.bits - is_signed);
  const std::optional<uint64_t> magnitude = Magnitude(element);
  if (!magnitude || (is_negative && !is_signed) || *magnitude - is_negative > highest) {
    return std::nullopt;
  }
  return (is_negative ? -*magnitude : *magnitude) & LowBits(info.bits);
}

template <typename T>
std::string ToChars(T value) {
  char text[32];
  return {text, std::to_chars(text, text + sizeof text, value).ptr};
}

std::string FormatFloat(DType dtype, double value) {
  if (IsNan(value)) return "nan";
  return dtype == DType::kF64 ? ToChars(value) : ToChars(static_cast<float>(value));
}

}  // namespace

Element Element::Integer(bool is_negative, uint64_t magnitude) {
  const double nearest = static_cast<double>(magnitude);
  const int remainder = static_cast<int>(magnitude - Modulo2To64(nearest));
  return is_negative ? Element{-nearest, 0, false, -remainder}
                     : Element{nearest, 0, false, remainder};
}

Element ReadElement(DType dtype, const void* data, size_t index) {
  const DTypeInfo& info = InfoOf(dtype);
  if (info.kind == Kind::kComplex) {
    const auto part = [&](size_t i) { return ReadElement(PartType(dtype), data, i).real; };
    return {part(2 * index), part(2 * index + 1), true};
  }
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const char*>(data) + index * ByteSize(dtype), ByteSize(dtype));
  bits &= LowBits(info.bits);
  if (info.kind == Kind::kFloat) return {DecodeFloat(dtype, bits), 0, true};
  if (info.kind == Kind::kBool) return Element::Integer(false, bits != 0);
  const bool is_negative = info.kind == Kind::kSigned && bits >> (info.bits - 1);
  return Element::Integer(is_negative, is_negative ? -bits & LowBits(info.bits) : bits);
}

bool WriteElement(DType dtype, void* data, size_t index, const Element& element) {
  const DTypeInfo& info = InfoOf(dtype);
  if (info.kind == Kind::kComplex) {
    const DType part = PartType(dtype);
    return WriteElement(part, data, 2 * index,
                        {element.real, 0, element.is_inexact, element.remainder}) &&
           WriteElement(part, data, 2 * index + 1, {element.imaginary, 0, element.is_inexact});
  }
  if (element.imaginary != 0) return false;
  const std::optional<uint64_t> bits =
      info.kind == Kind::kFloat ? EncodeFloat(dtype, element.real) : EncodeInteger(info, element);
  if (!bits) return false;
  if (info.kind == Kind::kFloat && !element.is_inexact &&
      (element.remainder || DecodeFloat(dtype, *bits) != element.real)) {
    return false;
  }
  std::memcpy(static_cast<char*>(data) + index * ByteSize(dtype), &*bits, ByteSize(dtype));
  return true;
}

std::string FormatElement(DType dtype, const Element& element) {
  switch (KindOf(dtype)) {
    case Kind::kBool:
      return element.real != 0 ? "true" : "false";
    case Kind::kSigned:
    case Kind::kUnsigned:
      return (element.real < 0 ? "-" : "") + ToChars(*Magnitude(element));
    case Kind::kFloat:
      return FormatFloat(dtype, element.real);
    case Kind::kComplex:
      break;
  }
  const std::string imaginary = FormatFloat(PartType(dtype), element.imaginary);
  return FormatFloat(PartType(dtype), element.real) + (imaginary[0] == '-' ? "" : "+") + imaginary +
         "j";
}

}  // namespace rules_jax
