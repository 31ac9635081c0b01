// The threads of a jax_cc_library that has `threads`. This header is C as well as C++.
#ifndef RULES_JAX_POOL_H
#define RULES_JAX_POOL_H

#ifdef __cplusplus
extern "C" {
#endif

// Fill one in to run a library on threads of your own.
typedef struct RulesJaxPool {
  void* context;
  // Calls task(argument, i) once for each i below `count`, on any threads and in any order, and
  // returns when all have finished.
  void (*parallel_for)(void* context, int count, void (*task)(void* argument, int i),
                       void* argument);
} RulesJaxPool;

// Starts `threads` - 1 threads; the caller is the last. They spin for a millisecond after each
// task, and then sleep. While one call uses the pool, another runs on its own thread.
RulesJaxPool* rules_jax_pool_create(int threads);
void rules_jax_pool_destroy(RulesJaxPool* pool);

#ifdef __cplusplus
}  // extern "C"

#include <memory>

namespace rules_jax {

// The pool of one instance of a generated class: its own, or the caller's.
class Pool {
 public:
  Pool(const RulesJaxPool* given, int threads)
      : owned_(given ? nullptr : rules_jax_pool_create(threads), rules_jax_pool_destroy),
        given_(given) {}
  const RulesJaxPool* get() const { return given_ ? given_ : owned_.get(); }

 private:
  std::unique_ptr<RulesJaxPool, void (*)(RulesJaxPool*)> owned_;
  const RulesJaxPool* given_;
};

}  // namespace rules_jax
#endif  // __cplusplus
#endif  // RULES_JAX_POOL_H
