#pragma once

struct RulesJaxPool;

namespace rules_jax::native {

struct Threads {
  const RulesJaxPool* pool;  // Null for the calling thread alone.
  int count;
};

}  // namespace rules_jax::native
