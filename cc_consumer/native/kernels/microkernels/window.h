// The loops over pixels and channels that depthwise convolution and pooling share.
#pragma once

#include "cc_consumer/native/kernels/microkernels/vector.h"

namespace rules_jax::native {
namespace {

// A tile is this many pixels by one vector of channels.
constexpr int kTilePixels = 6;

// Takes the channels of `kPixels` pixels a vector at a time.
template <typename Window, int kPixels>
inline void ForEachChannel(const Block& block, int64_t first) {
  const char* a[kPixels];
#pragma GCC unroll 6
  for (int i = 0; i < kPixels; ++i) a[i] = block.a + block.rows[first + i];
  char* c = block.c + first * block.c_row;
  // The last vector can overlap the one before, unless that would add something twice.
  const int64_t last = block.c_row - kVectorBytes,
                end = block.accumulate || last < 0 ? last + 1 : block.c_row;
  int64_t at = 0;
  for (; at < end; at += kVectorBytes)
    Window::template Tile<Vector<float>>(block, a, c, at < last ? at : last);
  for (; at < block.c_row; at += sizeof(float)) Window::template Tile<float>(block, a, c, at);
}

template <typename Window>
void ForEachPixel(const Block& shared) {
  const Block block = shared;  // Which no store can change.
  int64_t i = 0;
  for (; i + kTilePixels <= block.num_rows; i += kTilePixels)
    ForEachChannel<Window, kTilePixels>(block, i);
  for (; i < block.num_rows; ++i) ForEachChannel<Window, 1>(block, i);
}

}  // namespace
}  // namespace rules_jax::native
