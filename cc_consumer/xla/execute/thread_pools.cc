#include "cc_consumer/xla/execute/thread_pools.h"

#include <map>
#include <mutex>

#define EIGEN_USE_THREADS
#include "unsupported/Eigen/CXX11/Tensor"
#include "xla/tsl/platform/env.h"
#include "xla/tsl/platform/threadpool.h"

namespace rules_jax::xla_library {
namespace {

// Some of XLA's operations insist on a pool.
class CallingThread : public Eigen::ThreadPoolInterface {
 public:
  void Schedule(std::function<void()> task) override { task(); }
  int NumThreads() const override { return 1; }
  int CurrentThreadId() const override { return -1; }
};

}  // namespace

const Eigen::ThreadPoolDevice* ThreadPool(int threads) {
  static std::mutex mutex;
  static auto& pools = *new std::map<int, const Eigen::ThreadPoolDevice*>;
  const std::lock_guard lock(mutex);
  const Eigen::ThreadPoolDevice*& device = pools[threads];
  if (device) return device;
  if (threads == 1) return device = new Eigen::ThreadPoolDevice(new CallingThread, 1);
  static auto& owners = *new std::vector<tsl::thread::ThreadPool*>;
  owners.push_back(new tsl::thread::ThreadPool(tsl::Env::Default(), "rules_jax", threads));
  return device = new Eigen::ThreadPoolDevice(owners.back()->AsEigenThreadPool(), threads);
}

}  // namespace rules_jax::xla_library
