// Messages that are put together during a call, without the heap.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace rules_jax::native {

// Writes over this thread's last message, and cuts what does not fit. On bare metal, all callers
// share one buffer.
class Message {
 public:
  Message();
  Message& Add(const char* text);
  Message& AddNumber(uint64_t number);
  void Insert(size_t position, char character, size_t count);
  const char* text() const { return text_; }
  size_t size() const { return size_; }

 private:
  char* text_;
  size_t size_ = 0;
};

// A copy of `text` that lasts until this thread's next message.
const char* KeepMessage(const char* text);

}  // namespace rules_jax::native
