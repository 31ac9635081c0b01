// With a group for each channel, a matmul would have one column. These microkernels take a vector
// of channels instead.
#include "cc_consumer/native/kernels/patches.h"

namespace rules_jax::native {

void CombineWindows(const Threads& threads, const WindowMicrokernel& microkernel,
                    const ConvolutionShape& shape, const Epilogue& epilogue, const void* input,
                    const void* kernel, void* output, void* padded, void* totals) {
  if (!Pixels(shape) || !shape.outputs) return;
  Patches patches = PatchesOf(threads, shape, static_cast<const float*>(input), padded,
                              microkernel.padding_value);
  patches.run_length = 1;  // Even with one channel, whose taps are neighbours in memory.
  const int64_t taps = Taps(shape), channels = shape.outputs, pixels = Pixels(shape),
                block_taps = EvenBlock(taps, RunLength(1));
  const LongSums long_sums(microkernel.update_totals, output, totals);
  ParallelFor(threads, pixels, pixels * channels * taps / 4.0, [&](int64_t begin, int64_t end) {
    int64_t offsets[kMaxBlockRows];
    ContiguousRun runs[kMaxRuns];
    Block block{};
    block.a = patches.data;
    block.rows = offsets;
    block.c_row = channels * sizeof(float);
    block.c_column = sizeof(float);
    block.columns = channels;
    for (int64_t first = begin; first < end; first += kMaxBlockRows) {
      block.num_rows = std::min(kMaxBlockRows, end - first);
      block.c = static_cast<char*>(output) + first * block.c_row;
      patches.Rows(first, block.num_rows, offsets);
      for (int64_t tap = 0, index = 0; tap < taps; tap += block.depth, ++index) {
        CutIntoRuns(patches, tap, std::min(block_taps, taps - tap), block_taps, runs, block);
        const bool is_last = tap + block.depth == taps;
        if (kernel) block.panel = static_cast<const char*>(kernel) + tap * block.c_row;
        block.accumulate = tap > 0;
        long_sums.BeforeBlock(block, index, is_last);
        microkernel.combine(block);
      }
      ApplyEpilogue(epilogue, block.c, block.c_row, first, block.num_rows, channels);
    }
  });
}

}  // namespace rules_jax::native
