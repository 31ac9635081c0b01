#include "cc_consumer/native/message.h"

#include <string.h>

#include "cc_consumer/native/arch/arch.h"

namespace rules_jax::native {
namespace {

#ifdef RJ_BARE_METAL
char buffer[256];
#else
thread_local char buffer[4096];
#endif

}  // namespace

Message::Message() : text_(buffer) { *text_ = 0; }

Message& Message::Add(const char* text) {
  while (*text && size_ + 1 < sizeof buffer) text_[size_++] = *text++;
  text_[size_] = 0;
  return *this;
}

Message& Message::AddNumber(uint64_t number) {
  if (number >= 10) AddNumber(number / 10);
  const char digit[] = {static_cast<char>('0' + number % 10), 0};
  return Add(digit);
}

void Message::Insert(size_t position, char character, size_t count) {
  if (size_ + count >= sizeof buffer) return;
  memmove(text_ + position + count, text_ + position, size_ + 1 - position);
  memset(text_ + position, character, count);
  size_ += count;
}

const char* KeepMessage(const char* text) { return Message().Add(text).text(); }

}  // namespace rules_jax::native
