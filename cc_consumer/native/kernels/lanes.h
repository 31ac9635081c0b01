// Runs straight-line code on a batch, of which each lane of its vectors takes one.
#pragma once

#include <stdint.h>

#include "cc_consumer/native/kernels/threads.h"

namespace rules_jax::native {

// [outer, batch, inner] elements of `width` bytes, which the code has at `offset` in its tile as
// [outer, inner, tile_lanes]. An array that is not batched is there as it is.
struct BatchedArray {
  char* data;
  int64_t outer, inner, width, offset;
  bool is_batched;
};

struct LaneSizes {
  int64_t batch, lanes, tile_lanes, tile_bytes, nanoseconds;
};

// `arrays` has the operands and then the results. `code` takes the tile as its one buffer, and says
// whether its guards held. So does the byte at `guards_held`, unless that is null. For each thread,
// `workspace` holds a tile, rounded up to kAlignment.
void RunInLanes(const Threads& threads, bool (*code)(void* const* buffers), const LaneSizes& sizes,
                const BatchedArray* arrays, int num_operands, int num_results, void* guards_held,
                void* workspace);

}  // namespace rules_jax::native
