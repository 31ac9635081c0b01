#include "cc_consumer/native/message.h"

#include <stddef.h>

namespace rules_jax::native {

const char* KeepMessage(const char* text) {
  static thread_local char message[4096];
  size_t size = 0;
  for (; text[size] && size + 1 < sizeof message; ++size) message[size] = text[size];
  message[size] = 0;
  return message;
}

}  // namespace rules_jax::native
