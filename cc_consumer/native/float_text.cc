#include "cc_consumer/native/float_text.h"

namespace rules_jax::native {
namespace {

constexpr int kMaxDigits = 40;

// A natural number with room for the ratio of any two doubles' scales.
class Natural {
 public:
  Natural(uint64_t value, int shift) {
    words_[0] = static_cast<uint32_t>(value);
    words_[1] = static_cast<uint32_t>(value >> 32);
    for (; shift > 0; shift -= 16) MultiplyBy(uint32_t{1} << (shift < 16 ? shift : 16));
  }

  void MultiplyBy(uint32_t factor) {
    uint64_t carry = 0;
    for (uint32_t& word : words_) {
      carry = (carry >> 32) + uint64_t{word} * factor;
      word = static_cast<uint32_t>(carry);
    }
  }

  void Subtract(const Natural& other) {
    uint64_t difference = 0;
    for (int i = 0; i < kWords; ++i) {
      difference = uint64_t{words_[i]} - other.words_[i] - (difference >> 63);
      words_[i] = static_cast<uint32_t>(difference);
    }
  }

  // The sign of this + times * added - other.
  int Compare(const Natural& other, const Natural& added, int times) const {
    int64_t sum = 0;
    bool is_zero = true;
    for (int i = 0; i < kWords; ++i) {
      sum = (sum >> 32) + words_[i] + int64_t{times} * added.words_[i] - other.words_[i];
      is_zero &= static_cast<uint32_t>(sum) == 0;
    }
    return sum < 0 ? -1 : is_zero && !sum ? 0 : 1;
  }
  int Compare(const Natural& other) const { return Compare(other, other, 0); }

 private:
  static constexpr int kWords = 37;
  uint32_t words_[kWords] = {};
};

// mantissa * 2^exponent.
struct Binary {
  uint64_t mantissa;
  int exponent;
  // At a power of two, the next float down is half as far away as the next one up.
  bool is_nearer_below = false;
};

// 0.DIGITS * 10^point, without final zeros.
struct Decimal {
  char At(int index) const { return index >= 0 && index < count ? digits[index] : '0'; }

  void RoundUp() {
    while (count && digits[count - 1] == '9') --count;
    if (count) {
      ++digits[count - 1];
    } else {
      digits[count++] = '1', ++point;
    }
  }

  char digits[kMaxDigits] = {};
  int count = 0;
  int point = 1;
};

enum class Cut { kShortest, kSignificant, kAfterPoint };

// Steele and White's algorithm. The shortest digits are the fewest that read back as `value`.
Decimal ToDecimal(Binary value, Cut cut, int places = 0) {
  Decimal result;
  if (!value.mantissa) return result;
  // The value is rest / unit. Up to `margin` / unit below it, all numbers round to it.
  const int up = value.exponent > 0 ? value.exponent : 0, down = up - value.exponent;
  Natural rest(value.mantissa, up + 2), unit(4, down), margin(value.is_nearer_below ? 1 : 2, up);
  for (result.point = 0; rest.Compare(unit) >= 0; ++result.point) unit.MultiplyBy(10);
  for (; rest.Compare(unit, rest, 9) < 0; --result.point) {
    rest.MultiplyBy(10), margin.MultiplyBy(10);
  }

  int wanted = cut == Cut::kShortest ? kMaxDigits : places;
  if (cut == Cut::kAfterPoint) wanted += result.point;
  if (wanted < 0) return Decimal();
  const int ties = value.mantissa % 2 ? 0 : 1;
  bool may_round_down = false, may_round_up = false;
  while (result.count < wanted && result.count < kMaxDigits && !may_round_down && !may_round_up) {
    char& digit = result.digits[result.count++];
    rest.MultiplyBy(10);
    for (digit = '0'; rest.Compare(unit) >= 0; ++digit) rest.Subtract(unit);
    if (cut != Cut::kShortest) continue;
    margin.MultiplyBy(10);
    may_round_down = rest.Compare(margin) < ties;
    may_round_up = rest.Compare(unit, margin, value.is_nearer_below ? 2 : 1) > -ties;
  }
  const bool is_nearer_up = rest.Compare(unit, rest, 1) + result.At(result.count - 1) % 2 > 0;
  if (may_round_down == may_round_up ? is_nearer_up : may_round_up) result.RoundUp();
  while (result.count && result.digits[result.count - 1] == '0') --result.count;
  return result;
}

void AddDigits(Message& message, const Decimal& number, int first, int end) {
  for (int i = first; i < end; ++i) {
    const char digit[] = {number.At(i), 0};
    message.Add(digit);
  }
}

// Each prints all the digits, and at least `places` after the point.
void AddPositional(Message& message, const Decimal& number, int places, bool always_a_point) {
  AddDigits(message, number, number.point > 0 ? 0 : -1, number.point > 0 ? number.point : 0);
  const int end = number.count > number.point + places ? number.count : number.point + places;
  if (end > number.point || always_a_point) message.Add(".");
  AddDigits(message, number, number.point, end);
}

void AddScientific(Message& message, Decimal number, int places, bool always_a_point) {
  const int exponent = number.point - 1, magnitude = exponent < 0 ? -exponent : exponent;
  number.point = 1;
  AddPositional(message, number, places, always_a_point);
  message.Add(exponent < 0 ? "e-" : "e+").Add(magnitude < 10 ? "0" : "");
  message.AddNumber(static_cast<uint64_t>(magnitude));
}

void AddInNotation(Message& message, Binary value, char notation, int precision) {
  if (notation == 'f') {
    const Decimal number = ToDecimal(value, Cut::kAfterPoint, precision);
    if (number.point + precision <= kMaxDigits) {
      return AddPositional(message, number, precision, false);
    }
  }
  if (precision >= kMaxDigits) precision = kMaxDigits - 1;
  if (notation != 'g') {
    return AddScientific(message, ToDecimal(value, Cut::kSignificant, precision + 1), precision,
                         false);
  }
  if (!precision) precision = 1;
  const Decimal number = ToDecimal(value, Cut::kSignificant, precision);
  if (number.point <= -4 || number.point > precision) {
    return AddScientific(message, number, 0, false);
  }
  AddPositional(message, number, 0, false);
}

// Prints the sign. For an infinity or a NaN it prints the rest too, and returns false.
bool Begin(Message& message, FloatBits value, Binary& magnitude) {
  const uint64_t one = uint64_t{1} << value.fraction_bits, fraction = value.bits & (one - 1);
  const int highest = (1 << value.exponent_bits) - 1;
  const int exponent = static_cast<int>(value.bits >> value.fraction_bits) & highest;
  const bool is_nan = exponent == highest && fraction;
  if (!is_nan && value.bits >> (value.exponent_bits + value.fraction_bits) & 1) message.Add("-");
  if (exponent == highest) message.Add(is_nan ? "nan" : "inf");
  magnitude = {exponent ? fraction + one : fraction,
               (exponent ? exponent : 1) - highest / 2 - value.fraction_bits,
               !fraction && exponent > 1};
  return exponent != highest;
}

// The same number, among doubles.
Binary Widened(Binary value) {
  constexpr uint64_t kOne = uint64_t{1} << 52;
  while (value.mantissa && value.mantissa < kOne) value.mantissa *= 2, --value.exponent;
  return {value.mantissa, value.exponent, value.mantissa == kOne};
}

}  // namespace

void AddFloat(Message& message, FloatBits value, FloatStyle style) {
  Binary magnitude = {};
  if (!Begin(message, value, magnitude)) return;
  const bool in_array = style == FloatStyle::kArrayElement;
  if (!in_array && value.fraction_bits < 52) magnitude = Widened(magnitude);
  Decimal number = ToDecimal(magnitude, Cut::kShortest);
  const bool is_positional = number.point > -4 && number.point <= (in_array ? 8 : 16);
  // NumPy prints at most 8 digits after the point.
  if (in_array && number.count - (is_positional ? number.point : 1) > 8) {
    number = is_positional ? ToDecimal(magnitude, Cut::kAfterPoint, 8)
                           : ToDecimal(magnitude, Cut::kSignificant, 9);
  }
  if (is_positional) {
    AddPositional(message, number, style == FloatStyle::kScalar ? 1 : 0, in_array);
  } else {
    AddScientific(message, number, 0, in_array);
  }
}

void AddFloat(Message& message, FloatBits value, char notation, int precision) {
  Binary magnitude = {};
  if (Begin(message, value, magnitude)) AddInNotation(message, magnitude, notation, precision);
}

void AddIntegerAsFloat(Message& message, bool is_negative, uint64_t magnitude, char notation,
                       int precision) {
  AddInNotation(message.Add(is_negative ? "-" : ""), {magnitude, 0}, notation, precision);
}

}  // namespace rules_jax::native
