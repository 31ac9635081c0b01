#include "cc_consumer/native/pool.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <vector>

#include "cc_consumer/native/arch/arch.h"
#include "cc_consumer/native/os/os.h"

namespace rules_jax::native {
namespace {

using Task = void(void*, int);

// Waking a thread takes longer than most tasks, so it stays awake between those of one call.
constexpr std::chrono::milliseconds kSpin{1};

class SpinningPool : public RulesJaxPool {
 public:
  explicit SpinningPool(int threads) {
    context = this;
    parallel_for = [](void* self, int count, Task* task, void* argument) {
      static_cast<SpinningPool*>(self)->Run(count, task, argument);
    };
    const auto start = [](void* self) -> void* {
      return static_cast<SpinningPool*>(self)->Serve(), nullptr;
    };
    // If one cannot start, the others do its share.
    for (pthread_t thread; --threads > 0 && !pthread_create(&thread, nullptr, start, this);) {
      threads_.push_back(thread);
    }
  }

  ~SpinningPool() {
    // A forked process has none of the threads, and may have given their handles to others.
    if (getpid() != process_) return;
    unclaimed_ = kStop;
    Wake(unclaimed_, INT_MAX);
    for (const pthread_t thread : threads_) pthread_join(thread, nullptr);
  }

 private:
  static constexpr int kStop = -1;

  void Run(int count, Task* task, void* argument) {
    if (count < 2 || is_busy_.exchange(true, std::memory_order_acquire)) {
      for (int i = 0; i < count; ++i) task(argument, i);
      return;
    }
    task_ = task;
    argument_ = argument;
    unfinished_.store(count - 1, std::memory_order_relaxed);
    unclaimed_ = count - 1;
    if (sleepers_) Wake(unclaimed_, count - 1);
    task(argument, 0);
    while (RunOne()) {
    }
    for (int spins = 1; unfinished_.load(std::memory_order_acquire); ++spins) Pause(spins);
    is_busy_.store(false, std::memory_order_release);
  }

  // A claimed task keeps Run from returning, so `task_` cannot change under it.
  bool RunOne() {
    for (int index = unclaimed_.load(std::memory_order_relaxed); index > 0;) {
      if (!unclaimed_.compare_exchange_weak(index, index - 1, std::memory_order_acquire)) continue;
      task_(argument_, index);
      unfinished_.fetch_sub(1, std::memory_order_release);
      return true;
    }
    return false;
  }

  void Serve() {
    while (unclaimed_ != kStop) {
      if (RunOne()) continue;
      const auto deadline = std::chrono::steady_clock::now() + kSpin;
      for (int spins = 1; !unclaimed_.load(std::memory_order_relaxed); ++spins) {
        if (!Pause(spins) || std::chrono::steady_clock::now() < deadline) continue;
        ++sleepers_;
        SleepWhile(unclaimed_, 0);
        --sleepers_;
        break;
      }
    }
  }

  // Now and then it yields, in case there are more threads than cores, and says so.
  static bool Pause(int spins) {
    if (spins % 1024) return SpinHint(), false;
    return Yield(), true;
  }

  const pid_t process_ = getpid();
  std::vector<pthread_t> threads_;
  std::atomic<bool> is_busy_ = false;
  alignas(64) std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
  std::atomic<int> sleepers_ = 0;
  Task* task_ = nullptr;
  void* argument_ = nullptr;
};

}  // namespace
}  // namespace rules_jax::native

using rules_jax::native::SpinningPool;

RulesJaxPool* rules_jax_pool_create(int threads) { return new SpinningPool(threads); }

void rules_jax_pool_destroy(RulesJaxPool* pool) { delete static_cast<SpinningPool*>(pool); }
