// Makes a message of the arrays of a checkify.Error. docs/formats.md describes them.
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

}  // namespace rules_jax::native
