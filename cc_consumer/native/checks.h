// Makes a message of arrays, for a failed check or a print. docs/formats.md describes both.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace rules_jax::native {

// Dense and row-major, with at least a byte for each element.
struct CheckArray {
  const char* data;
  const char* dtype;  // As XLA spells it.
  size_t rank;
  const int64_t* shape;
};

// The first failure among the checks whose values have the same types. Its arrays are whether one
// failed, that check's code, and its values. Under vmap, each has the mapped axes in front.
struct CheckSlot {
  const CheckArray* arrays;
  size_t count;
};

// Text, or if that is null, one of the values.
struct CheckPart {
  const char* text;
  size_t value;
  int64_t index;  // Along the value's first axis, or -1 for all of it.
  char notation;  // 'e', 'f', 'g', or 0 for the default.
  int precision;
  char padding;  // '>' or '<' to align it with spaces, '0' for leading zeros, or 0.
  size_t width;
};

struct CheckMessage {
  int64_t code;
  const char* source;  // The user's file and line, or "".
  const CheckPart* parts;
  size_t count;
};

// Null unless a check failed. The text lasts until this thread's next message.
const char* FailedCheck(const CheckSlot* slots, size_t num_slots, const CheckMessage* messages,
                        size_t num_messages);

// It lasts as long.
const char* FormatLine(const CheckPart* parts, size_t num_parts, const CheckArray* values,
                       size_t num_values);

// Gives that line to the function of print.h.
void Print(const CheckPart* parts, size_t num_parts, const CheckArray* values, size_t num_values);

}  // namespace rules_jax::native
