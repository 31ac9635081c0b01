// A forked process inherits each pool but none of its threads, so the pools here start them again.
#pragma once

namespace Eigen {
struct ThreadPoolDevice;
}

namespace rules_jax::xla_library {

// The process's one pool of this size, where 0 is a thread for each core. That of size 1 is the
// calling thread itself.
const Eigen::ThreadPoolDevice* ThreadPool(int threads);

// Call it before XLA compiles or loads an executable, for which XLA has a pool of its own.
void EnsureCompilationThreads();

// It is one more in a child than in its parent.
int ForkCount();

}  // namespace rules_jax::xla_library
