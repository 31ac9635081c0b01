// What the thread pool needs of an operating system. Each has one file in this directory.
#pragma once

#include <atomic>

namespace rules_jax::native {

// Sleeps unless `word` has changed from `value`. It may also return for no reason.
void SleepWhile(std::atomic<int>& word, int value);

// Wakes up to `threads` of the threads that sleep on `word`.
void Wake(std::atomic<int>& word, int threads);

// Lets another thread use this core.
void Yield();

}  // namespace rules_jax::native
