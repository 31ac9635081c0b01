// For macOS, whose futex is public only from version 14.4.
#include <pthread.h>
#include <sched.h>

#include "cc_consumer/native/os/os.h"

namespace rules_jax::native {
namespace {

// All pools share these. A thread that another pool's task wakes finds nothing, and sleeps again.
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

}  // namespace

void SleepWhile(std::atomic<int>& word, int value) {
  pthread_mutex_lock(&mutex);
  if (word == value) pthread_cond_wait(&changed, &mutex);
  pthread_mutex_unlock(&mutex);
}

void Wake(std::atomic<int>&, int) {
  pthread_mutex_lock(&mutex);
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&mutex);
}

void Yield() { sched_yield(); }

}  // namespace rules_jax::native
