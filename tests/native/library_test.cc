// Generated libraries, as a user calls them.
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <atomic>
#include <cmath>
#include <cstring>
#include <thread>
#include <vector>

#include "cc_consumer/runfiles.h"
#include "tests/native/accumulate.h"
#include "tests/native/accumulate_v2.h"
#include "tests/native/accumulate_v4.h"
#include "tests/native/accumulate_xla.h"
#include "tests/native/affine.h"
#include "tests/native/everything.h"
#include "tests/native/everything_threaded.h"
#include "tests/native/normalize.h"
#include "tests/support/check.h"

// These replace the C library's, to count.
static std::atomic<int> allocations_and_locks = 0;
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_memalign(size_t, size_t);
void* malloc(size_t size) { return ++allocations_and_locks, __libc_malloc(size); }
void* calloc(size_t count, size_t size) {
  return ++allocations_and_locks, __libc_calloc(count, size);
}
void* aligned_alloc(size_t alignment, size_t size) {
  return ++allocations_and_locks, __libc_memalign(alignment, size);
}
int pthread_mutex_lock(pthread_mutex_t* mutex) {
  ++allocations_and_locks;
  while (const int error = pthread_mutex_trylock(mutex)) {
    if (error != EBUSY) return error;
    sched_yield();
  }
  return 0;
}
}

namespace {

using rules_jax::Array;
using Vector = Array<float, 3>;

template <typename T>
bool Equals(const T& a, const T& b) {
  return std::equal(a.begin(), a.end(), b.begin());
}

// The parity test holds the outputs of a plain call to jax.jit's.
bool Equals(const Everything::Outputs& a, const Everything::Outputs& b) {
  return Equals(a.out_draw, b.out_draw) && Equals(a.out_solved, b.out_solved) &&
         Equals(a.out_spectrum, b.out_spectrum) && Equals(a.out_top, b.out_top);
}

bool Says(rules_jax::Status status, const char* text) { return std::strstr(status.error(), text); }

std::unique_ptr<Everything::Inputs> EverythingInputs() {
  auto inputs = std::make_unique<Everything::Inputs>();
  for (size_t i = 0; i < inputs->a.size(); ++i) inputs->a[i] = std::sin(1.0 + i * i);
  inputs->key = {1, 2};
  return inputs;
}

// In strict mode the kernel kills a process that makes any system call but read, write and exit.
void TestACallIsFitForAControlLoop() {
  const auto inputs = EverythingInputs();
  auto& outputs = *new (mmap(nullptr, sizeof(Everything::Outputs), PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Everything::Outputs{};
  const int before_construction = allocations_and_locks;
  Everything everything;
  CHECK(allocations_and_locks > before_construction);
  const pid_t child = fork();
  if (!child) {
    const int before = allocations_and_locks;
    const bool ran =
        !prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) && everything.Run(*inputs, outputs).ok();
    syscall(SYS_exit, !ran ? 1 : allocations_and_locks != before ? 2 : 0);
  }
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  // Only now, so that the child's call was the first.
  Everything::Outputs expected;
  CHECK(everything.Run(*inputs, expected).ok() && Equals(outputs, expected));
}

void TestInstancesRunInParallel() {
  const auto inputs = EverythingInputs();
  Everything::Outputs expected;
  CHECK(Everything().Run(*inputs, expected).ok());
  const auto work = [&] {
    Everything everything;
    for (int call = 0; call < 10; ++call) {
      Everything::Outputs outputs = {};
      CHECK(everything.Run(*inputs, outputs).ok() && Equals(outputs, expected));
    }
  };
  std::thread other(work);
  work();
  other.join();
}

// The same C++ serves each backend and CPU, and all of them are in this one binary.
template <typename Class>
void TestAccumulate() {
  alignas(64) static char scratch[Class::kScratchBytes + 1];
  Class accumulate(scratch);
  Vector step = {1, 2, 3}, state = {10, 20, 30}, out;
  CHECK(accumulate.Run(step, state, out).ok() && Equals(out, {11, 24, 39}));
  CHECK(Equals(state, {10, 20, 30}));
  CHECK(accumulate.Run(step, state, state).ok() && Equals(state, {11, 24, 39}));
  CHECK(Says(accumulate.Run(step, state, step), "overlaps an input") && Equals(step, {1, 2, 3}));

  // JAX flushes denormals and rounds to nearest, whatever mode the caller is in.
  const unsigned usual = _mm_getcsr(), rounding_up = 0x5f80;
  step = {1e-20f, 1e-5f, 0};
  state = {0, 1, 0};
  _mm_setcsr(rounding_up);
  const bool ran = accumulate.Run(step, state, out).ok();
  const unsigned after = _mm_getcsr();
  _mm_setcsr(usual);
  CHECK(ran && (after & ~0x3f) == rounding_up && Equals(out, {0, 1, 0}));
}

void TestACpuThatIsLacking() {
  if (__builtin_cpu_supports("avx512vl")) return TestAccumulate<v4::Accumulate>();
  Vector x = {}, out;
  CHECK(Says(v4::Accumulate::status(), "lacks x86-64-v4"));
  CHECK(Says(v4::Accumulate().Run(x, x, out), "cpu = \"x86-64-v3\""));
}

void TestTheCEntryPointChecksItsBuffers() {
  Array<float, 20> memory = {};
  const void* misaligned[] = {memory.data() + 1, memory.data()};
  void* outputs[] = {memory.data() + 16};
  CHECK(std::strstr(Accumulate_run(misaligned, outputs, nullptr), "aligned to 64"));
}

void TestWeights() {
  Affine::Weights weights = {};
  CHECK(Says(weights.Load({"absent.npz"}), "absent.npz") &&
        Says(weights.Load({}), "no file fills"));
  CHECK(weights.Load({rules_jax::FindRunfile("tests/native/affine.safetensors")->c_str()}).ok());
  Vector out;
  CHECK(Affine(&weights).Run({1, 2, 3}, out).ok() && Equals(out, {9, 11, 13}));
}

void TestACustomCallAndItsError() {
  Array<float, 2, 2> x = {1, 7, -3, 3}, out;
  Normalize normalize;
  CHECK(normalize.Run(x, out).ok() && std::abs(out(0, 1) - 2.8) < 1e-6);
  x(1, 0) = INFINITY;
  CHECK(Says(normalize.Run(x, out), "a row is not finite"));
}

// The results are those of one thread.
void ThreadsComeFromTheCallersPoolOrTheInstances() {
  const auto inputs = EverythingInputs();
  Everything::Outputs expected;
  CHECK(Everything().Run(*inputs, expected).ok());
  int batches = 0;
  const RulesJaxPool backwards{
      &batches, [](void* batches, int count, void (*task)(void*, int), void* argument) {
        ++*static_cast<int*>(batches);
        while (count--) std::thread(task, argument, count).join();
      }};
  for (const RulesJaxPool* pool : {&backwards, static_cast<const RulesJaxPool*>(nullptr)}) {
    EverythingThreaded threaded(nullptr, pool);
    Everything::Outputs got = {};
    const int before = allocations_and_locks;
    CHECK(threaded
              .Run(inputs->a, inputs->key, got.out_draw, got.out_solved, got.out_spectrum,
                   got.out_top)
              .ok());
    CHECK(pool || allocations_and_locks == before);
    CHECK(Equals(got, expected));
  }
  CHECK(batches > 0);
}

}  // namespace

int main() {
  ThreadsComeFromTheCallersPoolOrTheInstances();
  TestACallIsFitForAControlLoop();
  TestInstancesRunInParallel();
  TestAccumulate<Accumulate>();
  TestAccumulate<v2::Accumulate>();
  TestAccumulate<xla_backend::Accumulate>();
  TestACpuThatIsLacking();
  TestTheCEntryPointChecksItsBuffers();
  TestWeights();
  TestACustomCallAndItsError();
}
