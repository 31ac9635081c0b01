#include "cc_consumer/xla/execute/thread_pools.h"

#include <pthread.h>

#include <atomic>
#include <map>
#include <mutex>
#include <new>

#define EIGEN_USE_THREADS
#include "absl/synchronization/notification.h"
#include "cc_consumer/xla/undeclared.h"
#include "tsl/platform/cpu_info.h"
#include "unsupported/Eigen/CXX11/Tensor"
#include "xla/service/slow_operation_alarm.h"
#include "xla/tsl/platform/env.h"
#include "xla/tsl/platform/threadpool.h"

namespace rules_jax::xla_library {
namespace {

std::mutex pools_mutex;
int fork_count = 0;

// XLA has a thread that logs slow compilations. A child would crash when it tries to wake that one,
// and the only way to end it is from the function that gives it a message.
void EndAlarmThread() {
  static absl::Notification is_ending;
  if (is_ending.HasBeenNotified()) return;
  const auto end_thread = []() -> std::string { is_ending.Notify(), pthread_exit(nullptr); };
  [[maybe_unused]] static const auto* const last =
      new xla::SlowOperationAlarm(absl::ZeroDuration(), end_thread);
  is_ending.WaitForNotification();
  const xla::SlowOperationAlarm waits_for_its_lock(absl::InfiniteDuration(), "");
}

[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { pools_mutex.lock(), EndAlarmThread(); }, [] { pools_mutex.unlock(); },
                   [] { ++fork_count, pools_mutex.unlock(); });

// Some of XLA's operations insist on a pool.
class CallingThread : public Eigen::ThreadPoolInterface {
 public:
  void Schedule(std::function<void()> task) override { task(); }
  int NumThreads() const override { return 1; }
  int CurrentThreadId() const override { return -1; }
};

// Executables keep its address. It never destroys its threads, which a child could not join.
class RestartingPool : public Eigen::ThreadPoolInterface {
 public:
  explicit RestartingPool(int threads) : threads_(threads) {}

  void Schedule(std::function<void()> task) override { Running()->Schedule(std::move(task)); }
  int NumThreads() const override { return threads_; }
  int CurrentThreadId() const override { return Running()->CurrentThreadId(); }

 private:
  tsl::thread::ThreadPool* Running() const {
    if (started_in_ == fork_count) return pool_;
    const std::lock_guard lock(pools_mutex);
    if (started_in_ != fork_count) {
      pool_ = new tsl::thread::ThreadPool(tsl::Env::Default(), "rules_jax", threads_);
      started_in_ = fork_count;
    }
    return pool_;
  }

  const int threads_;
  mutable tsl::thread::ThreadPool* pool_ = nullptr;
  mutable std::atomic<int> started_in_ = -1;
};

}  // namespace

const Eigen::ThreadPoolDevice* ThreadPool(int threads) {
  static auto& pools = *new std::map<int, const Eigen::ThreadPoolDevice*>;
  if (!threads) threads = tsl::port::MaxParallelism();
  const std::lock_guard lock(pools_mutex);
  const Eigen::ThreadPoolDevice*& device = pools[threads];
  if (device) return device;
  if (threads == 1) return device = new Eigen::ThreadPoolDevice(new CallingThread, 1);
  return device = new Eigen::ThreadPoolDevice(new RestartingPool(threads), threads);
}

// XLA cannot be given another pool, and hands out only a member of its own. So this builds a new
// pool where that one is.
void EnsureCompilationThreads() {
  using tsl::thread::ThreadPool;
  const std::lock_guard lock(pools_mutex);
  static char* const executor = reinterpret_cast<char*>(xla::cpu::GetCpuCompilationThreadPool());
  static int started_in = fork_count;
  if (started_in == fork_count) return;
  started_in = fork_count;
  ThreadPool sample(tsl::Env::Default(), "sample", 1);
  const ptrdiff_t offset =
      reinterpret_cast<char*>(sample.AsExecutor()) - reinterpret_cast<char*>(&sample);
  tsl::ThreadOptions options;
  options.stack_size = 4 << 20;
  new (executor - offset)
      ThreadPool(tsl::Env::Default(), options, "xla-cpu-codegen", tsl::port::MaxParallelism());
}

int ForkCount() { return fork_count; }

}  // namespace rules_jax::xla_library
