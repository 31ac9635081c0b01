#pragma once

#include "cc_consumer/native/kernels/microkernels.h"
#include "cc_consumer/native/kernels/threads.h"

namespace rules_jax::native {

// Along the rows of [rows, length], in f32.
void Softmax(const Threads& threads, const SoftmaxMicrokernel& microkernel, int64_t rows,
             int64_t length, const void* input, void* output);

struct AttentionStrides {
  int64_t query, key, value, output;
};

struct HeadAxis {
  int64_t size;
  AttentionStrides strides;
};

// Each head has [queries, depth], [keys, depth], [keys, value_depth] and [queries, value_depth].
struct AttentionShape {
  HeadAxis heads[4];
  int64_t queries, keys, depth, value_depth;
  AttentionStrides rows, columns;
};

struct AttentionOperands {
  const void *query, *key, *value;
  void* output;
  // Of the keys and the values. With 16 bits, they are as `shares_blocks` below needs them.
  KeyType key_type;
};

struct AttentionMicrokernels {
  const GemmMicrokernel& gemm;
  const SoftmaxMicrokernel& softmax;
  const AttentionMicrokernel& attention;
};

// With it, the keys that come before or after all that any query of a head sees are not read,
// unless they turn out to have a weight.
struct KeyMask {
  // Null, or a function like that of the scores that gives 0 for a hidden key and otherwise 1.
  EpilogueFunction* visible;
  bool varies_by_head, varies_by_query;
  // No hidden key has a larger score.
  float hidden_score;
};

// How many queries and keys are taken at a time. `queries` is a multiple of a tile's width.
struct AttentionBlocks {
  int64_t queries, keys;
  // Whether the score function keeps a NaN, except where the score does not depend on its input.
  // The kernel can then find the blocks that are masked out without multiplying them.
  bool can_probe;
};

// softmax(scores(query keyᵀ)) value, without ever holding more than a block of the scores. The
// tiles that `scores` gets have a row for each key, and their `batch` is the head.
//
// For each thread, `workspace` holds blocks.queries * (depth + blocks.keys + 3 * value_depth + 6)
// + keys * value_depth floats, and keys * depth more for 16-bit keys, rounded up to kAlignment.
void Attend(const Threads& threads, const AttentionMicrokernels& microkernels,
            const AttentionShape& shape, const AttentionBlocks& blocks, const Epilogue& scores,
            const KeyMask& mask, const AttentionOperands& operands, void* workspace);

// The same for too few queries to fill a vector. The tiles that `scores` gets have a row for each
// query. With `shares_blocks`, it reads each key and value once for all of them. That needs
// contiguous features, in a multiple of 8 for a key and of 16 for a value.
//
// For each thread, `workspace` holds queries * (keys + depth + 2 * value_depth) + kSharedKeys *
// max(depth, value_depth) floats, rounded up to kAlignment.
void AttendByRows(const Threads& threads, const AttentionMicrokernels& microkernels,
                  const AttentionShape& shape, bool shares_blocks, const Epilogue& scores,
                  const KeyMask& mask, const AttentionOperands& operands, void* workspace);

}  // namespace rules_jax::native
