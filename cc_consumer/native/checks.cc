#include "cc_consumer/native/checks.h"

#include "cc_consumer/native/float_text.h"
#include "cc_consumer/native/message.h"

namespace rules_jax::native {
namespace {

// A larger array shows only the ends of each axis, to leave room for the rest of the message.
constexpr size_t kMostElementsInFull = 24, kElementsAtEachEnd = 3;
constexpr size_t kMostFailuresShown = 8;

struct ElementType {
  explicit ElementType(const char* name) : kind(*name) {
    if (kind == 'b') ++name;
    while (*++name >= '0' && *name <= '9') bits = 10 * bits + (*name - '0');
    if (kind == 'p') bits = 8;
  }
  size_t bytes() const { return static_cast<size_t>(bits + 7) / 8; }

  char kind;  // The first letter of pred, s32, u32, f32, bf16 or c64.
  int bits = 0;
};

size_t CountOf(const CheckArray& array) {
  size_t count = 1;
  for (size_t axis = 0; axis < array.rank; ++axis) count *= static_cast<size_t>(array.shape[axis]);
  return count;
}

// One of the arrays that remain when the first `axes` axes are counted through.
CheckArray Inner(CheckArray array, size_t axes, size_t index) {
  array.rank -= axes, array.shape += axes;
  array.data += index * CountOf(array) * ElementType(array.dtype).bytes();
  return array;
}

// Every target is little-endian.
uint64_t ReadBits(const char* data, int bits) {
  uint64_t value = 0;
  for (int i = (bits + 7) / 8; i--;) value = value << 8 | static_cast<unsigned char>(data[i]);
  return bits < 64 ? value & ((uint64_t{1} << bits) - 1) : value;
}

FloatBits ReadFloat(const char* data, int bits, bool is_bfloat = false) {
  const int exponent_bits = bits == 64 ? 11 : bits == 32 || is_bfloat ? 8 : 5;
  return {ReadBits(data, bits), exponent_bits, bits - 1 - exponent_bits};
}

int64_t ReadSigned(const char* data, int bits) {
  const uint64_t sign = uint64_t{1} << (bits - 1);
  return static_cast<int64_t>((ReadBits(data, bits) ^ sign) - sign);
}

void AddReal(Message& message, FloatBits value, const CheckPart& part, FloatStyle style) {
  if (part.notation) return AddFloat(message, value, part.notation, part.precision);
  AddFloat(message, value, style);
}

void AddComplex(Message& message, const char* data, int bits, const CheckPart& part,
                bool in_array) {
  const FloatBits real = ReadFloat(data, bits), imaginary = ReadFloat(data + bits / 8, bits);
  const FloatStyle style = in_array ? FloatStyle::kArrayElement : FloatStyle::kComplexPart;
  const bool has_parentheses = !in_array && !part.notation;
  AddReal(message.Add(has_parentheses ? "(" : ""), real, part, style);
  const uint64_t sign = uint64_t{1} << (bits - 1);
  message.Add(imaginary.bits & sign ? "-" : "+");
  AddReal(message, {imaginary.bits & ~sign, real.exponent_bits, real.fraction_bits}, part, style);
  message.Add(has_parentheses ? "j)" : "j");
}

void AddElement(Message& message, const CheckArray& element, const CheckPart& part, bool in_array) {
  const ElementType type(element.dtype);
  if (type.kind == 'p') {
    message.Add(*element.data ? "True" : "False");
  } else if (type.kind == 's' || type.kind == 'u') {
    const int64_t with_sign = ReadSigned(element.data, type.bits);
    const bool is_negative = type.kind == 's' && with_sign < 0;
    const uint64_t magnitude =
        is_negative ? 0 - static_cast<uint64_t>(with_sign) : ReadBits(element.data, type.bits);
    if (part.notation) {
      AddIntegerAsFloat(message, is_negative, magnitude, part.notation, part.precision);
    } else {
      message.Add(is_negative ? "-" : "").AddNumber(magnitude);
    }
  } else if (type.kind == 'c') {
    AddComplex(message, element.data, type.bits / 2, part, in_array);
  } else if (type.bits >= 16) {
    AddReal(message, ReadFloat(element.data, type.bits, type.kind == 'b'), part,
            in_array ? FloatStyle::kArrayElement : FloatStyle::kScalar);
  } else {
    message.Add("<").Add(element.dtype).Add(">");
  }
}

void AddArray(Message& message, const CheckArray& array, const CheckPart& part, bool is_cut) {
  const size_t length = static_cast<size_t>(array.shape[0]);
  message.Add("[");
  for (size_t i = 0; i < length; ++i) {
    if (i) message.Add(" ");
    if (is_cut && i == kElementsAtEachEnd && length > 2 * kElementsAtEachEnd) {
      message.Add("... ");
      i = length - kElementsAtEachEnd;
    }
    if (array.rank > 1) {
      AddArray(message, Inner(array, 1, i), part, is_cut);
    } else {
      AddElement(message, Inner(array, 1, i), part, /*in_array=*/true);
    }
  }
  message.Add("]");
}

void AddValue(Message& message, CheckArray value, const CheckPart& part) {
  if (part.index >= 0 && value.rank && part.index < value.shape[0]) {
    value = Inner(value, 1, static_cast<size_t>(part.index));
  }
  const size_t count = CountOf(value), start = message.size();
  if (!count) {
    message.Add("[]");
  } else if (value.rank) {
    AddArray(message, value, part, count > kMostElementsInFull);
  } else {
    AddElement(message, value, part, /*in_array=*/false);
  }
  if (message.size() - start >= part.width) return;
  const size_t missing = part.width - (message.size() - start);
  if (part.padding == '0')
    return message.Insert(start + (message.text()[start] == '-'), '0', missing);
  message.Insert(part.padding == '<' ? message.size() : start, ' ', missing);
}

// Under vmap, each of `values` has `axes` mapped axes in front, along which this takes `position`.
void AddParts(Message& message, const CheckPart* parts, size_t num_parts, const CheckArray* values,
              size_t num_values, size_t axes = 0, size_t position = 0) {
  for (const CheckPart* part = parts; part != parts + num_parts; ++part) {
    if (part->text) {
      message.Add(part->text);
    } else if (part->value < num_values) {
      AddValue(message, Inner(values[part->value], axes, position), *part);
    }
  }
}

int64_t CodeOf(const CheckSlot& slot, size_t position) {
  const CheckArray code = Inner(slot.arrays[1], slot.arrays[1].rank, position);
  return ReadSigned(code.data, ElementType(code.dtype).bits);
}

// JAX reports the failure with the lowest code, which comes first in the program.
const CheckSlot* FirstFailure(const CheckSlot* slots, size_t count, size_t position) {
  const CheckSlot* first = nullptr;
  for (const CheckSlot* slot = slots; slot != slots + count; ++slot) {
    if (!slot->arrays[0].data[position]) continue;
    if (!first || CodeOf(*slot, position) < CodeOf(*first, position)) first = slot;
  }
  return first;
}

void AddFailure(Message& message, const CheckSlot& slot, size_t position,
                const CheckMessage* messages, size_t num_messages) {
  static constexpr CheckPart kUnknownText = {"a check failed", 0, -1, 0, 0, 0, 0};
  static constexpr CheckMessage kUnknown = {0, "", &kUnknownText, 1};
  const CheckMessage* found = &kUnknown;
  const int64_t code = CodeOf(slot, position);
  for (size_t i = 0; i < num_messages; ++i) {
    if (messages[i].code == code) found = &messages[i];
  }

  if (*found->source) message.Add(found->source).Add(": ");
  const CheckArray& mapped = slot.arrays[0];
  for (size_t axis = 0; axis < mapped.rank; ++axis) {
    const size_t index =
        position / CountOf(Inner(mapped, axis + 1, 0)) % static_cast<size_t>(mapped.shape[axis]);
    message.Add(axis ? ", " : "at mapped index ").AddNumber(index);
  }
  if (mapped.rank) message.Add(": ");
  AddParts(message, found->parts, found->count, slot.arrays + 2, slot.count - 2, mapped.rank,
           position);
}

}  // namespace

const char* FormatLine(const CheckPart* parts, size_t num_parts, const CheckArray* values,
                       size_t num_values) {
  Message message;
  AddParts(message, parts, num_parts, values, num_values);
  return message.text();
}

const char* FailedCheck(const CheckSlot* slots, size_t num_slots, const CheckMessage* messages,
                        size_t num_messages) {
  const size_t positions = num_slots ? CountOf(slots->arrays[0]) : 0;
  size_t position = 0;
  while (position < positions && !FirstFailure(slots, num_slots, position)) ++position;
  if (position == positions) return nullptr;

  Message message;
  size_t failures = 0;
  for (; position < positions; ++position) {
    const CheckSlot* slot = FirstFailure(slots, num_slots, position);
    if (!slot || failures++ >= kMostFailuresShown) continue;
    AddFailure(message.Add(failures > 1 ? "\n" : ""), *slot, position, messages, num_messages);
  }
  if (failures > kMostFailuresShown) {
    message.Add("\nand at ").AddNumber(failures - kMostFailuresShown).Add(" more");
  }
  return message.text();
}

}  // namespace rules_jax::native
