#pragma once

namespace rules_jax::native {

// A copy of `text`, perhaps cut, that lasts until this thread's next.
const char* KeepMessage(const char* text);

}  // namespace rules_jax::native
