#pragma once

namespace Eigen {
struct ThreadPoolDevice;
}

namespace rules_jax::xla_library {

// The process's one pool of this size. That of size 1 is the calling thread itself.
const Eigen::ThreadPoolDevice* ThreadPool(int threads);

}  // namespace rules_jax::xla_library
