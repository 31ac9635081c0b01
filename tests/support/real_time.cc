#include "tests/support/real_time.h"

#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

// These replace the C library's, to count.
static std::atomic<int> allocations_and_locks = 0;
static thread_local int own_allocations = 0;
static void CountAllocation() { ++allocations_and_locks, ++own_allocations; }
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_memalign(size_t, size_t);
void __libc_free(void*);
void free(void* data) {
  allocations_and_locks += data != nullptr;
  __libc_free(data);
}
void* malloc(size_t size) { return CountAllocation(), __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return CountAllocation(), __libc_calloc(count, size); }
void* aligned_alloc(size_t alignment, size_t size) {
  return CountAllocation(), __libc_memalign(alignment, size);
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

int AllocationsOfThisThread() { return own_allocations; }
int AllocationsAndLocks() { return allocations_and_locks; }

// In strict mode the kernel kills a process that makes any system call but read, write and exit.
testing::AssertionResult RunsInRealTime(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (!child) {
    const int before = allocations_and_locks;
    const bool ran = !prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) && work();
    syscall(SYS_exit, !ran ? 1 : allocations_and_locks != before ? 2 : 0);
  }
  int status = -1;
  if (waitpid(child, &status, 0) == child && !status) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << status << " (9: a system call; 256: it failed; 512: an allocation or a lock)";
}
