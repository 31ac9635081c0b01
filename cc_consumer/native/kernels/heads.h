// What the two kernels of attention share.
#pragma once

#include "cc_consumer/native/kernels/attention.h"

namespace rules_jax::native {

inline int64_t HeadCount(const AttentionShape& shape) {
  int64_t count = 1;
  for (const HeadAxis& axis : shape.heads) count *= axis.size;
  return count;
}

struct Head {
  Head(const AttentionShape& shape, const AttentionOperands& all, int64_t index)
      : query(static_cast<const float*>(all.query)),
        key(static_cast<const float*>(all.key)),
        value(static_cast<const float*>(all.value)),
        output(static_cast<float*>(all.output)) {
    for (int axis = 4; axis--; index /= shape.heads[axis].size) {
      const int64_t position = index % shape.heads[axis].size;
      const AttentionStrides& strides = shape.heads[axis].strides;
      query += position * strides.query;
      key += position * strides.key;
      value += position * strides.value;
      output += position * strides.output;
    }
  }

  const float *query, *key, *value;
  float* output;
};

}  // namespace rules_jax::native
