#include <string.h>

#include "cc_consumer/native/kernels/matmul.h"

namespace rules_jax::native {

void LookUpRows(const void* table, int64_t row_bytes, int64_t panel_columns, const int32_t* indices,
                int64_t count, void* rows) {
  constexpr int64_t kWord = sizeof(uint32_t);
  const int64_t words = (row_bytes + kWord - 1) / kWord;
  const char* const from = static_cast<const char*>(table);
  for (int64_t i = 0; i < count; ++i) {
    char* const to = static_cast<char*>(rows) + i * row_bytes;
    if (!panel_columns) {
      memcpy(to, from + indices[i] * row_bytes, row_bytes);
      continue;
    }
    const int64_t lane = indices[i] % panel_columns;
    const char* const column = from + ((indices[i] - lane) * words + lane) * kWord;
    int64_t at = 0;
    for (; at + kWord <= row_bytes; at += kWord)
      memcpy(to + at, column + at * panel_columns, kWord);
    if (at < row_bytes) memcpy(to + at, column + at * panel_columns, row_bytes - at);
  }
}

}  // namespace rules_jax::native
