#pragma once

namespace rules_jax::native {

// For the kernels that have no microkernel, which would tell the type.
enum class Type { kF32, kF64, kC64, kC128 };

}  // namespace rules_jax::native
