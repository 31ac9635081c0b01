// Winograd's F(2x2, 3x3) takes 16 products for each tile of 2 by 2 pixels, where the definition
// takes 36. The kernel is transformed in each call, a block at a time, so that it is stored and
// read from memory at its own size.
#include <string.h>

#include <atomic>

#include "cc_consumer/native/kernels/blocking.h"
#include "cc_consumer/native/kernels/convolution.h"
#include "cc_consumer/native/kernels/parallel_for.h"

namespace rules_jax::native {
namespace {

constexpr int64_t kMatrices = 16;
// In floats. Without it, the same element of all the matrices could fall in one set of the cache.
constexpr int64_t kGap = 16;

struct Problem {
  int64_t tiles_down() const { return (down.output + 1) / 2; }
  int64_t tiles_across() const { return (across.output + 1) / 2; }
  // From one transformed matrix to the next.
  int64_t kernel_step() const { return blocks.depth * blocks.columns + kGap; }
  int64_t product_step() const { return blocks.tiles * blocks.columns + kGap; }
  int64_t input_step() const { return blocks.tiles * channels + kGap; }
  int64_t workspace_floats() const {
    return kMatrices * (kernel_step() + product_step() + input_step()) + channels;
  }

  const GemmMicrokernel& gemm;
  const WinogradMicrokernel& transforms;
  WinogradBlocks blocks;
  Epilogue epilogue;
  Window down, across;
  int64_t channels, filters;
  const float *input, *kernel;
  float* output;
};

// The top left output pixel of each tile in turn.
struct TilePosition {
  TilePosition(const Problem& p, int64_t tile)
      : image(tile / p.tiles_across() / p.tiles_down()),
        y(tile / p.tiles_across() % p.tiles_down() * 2),
        x(tile % p.tiles_across() * 2) {}

  void Advance(const Problem& p) {
    if ((x += 2) >= p.across.output) x = 0, y += 2;
    if (y >= p.down.output) y = 0, ++image;
  }

  int64_t image, y, x;
};

// One thread's share of the work.
class Worker : Problem {
 public:
  Worker(const Problem& problem, float* workspace) : Problem(problem), kernels_(workspace) {
    products_ = kernels_ + kMatrices * kernel_step();
    inputs_ = products_ + kMatrices * product_step();
    zeros_ = inputs_ + kMatrices * input_step();
    memset(zeros_, 0, channels * sizeof(float));
  }

  bool Convolve(Range tiles, Range columns) {
    const int64_t block_tiles = EvenBlock(tiles.end - tiles.begin, blocks.tiles);
    for (int64_t first = tiles.begin; first < tiles.end; first += block_tiles) {
      const int64_t count = std::min(block_tiles, tiles.end - first);
      TransformInputs(first, count);
      for (int64_t column = columns.begin; column < columns.end; column += blocks.columns) {
        const int64_t width = std::min(blocks.columns, columns.end - column);
        for (int64_t channel = 0; channel < channels; channel += blocks.depth)
          Multiply(count, column, width, channel);
        if (!TransformOutputs(first, count, column, width)) return false;
      }
    }
    return true;
  }

 private:
  void TransformInputs(int64_t first, int64_t count) {
    TilePosition at(*this, first);
    for (int64_t i = 0; i < count; ++i, at.Advance(*this)) {
      const float* pixels[16];
      for (int row = 0; row < 4; ++row) {
        const int64_t y = at.y + row - down.padding;
        const uint64_t width = y >= 0 && y < down.input ? across.input : 0;
        for (int64_t j = 0, x = at.x - across.padding; j < 4; ++j, ++x) {
          pixels[4 * row + j] =
              static_cast<uint64_t>(x) < width
                  ? input + ((at.image * down.input + y) * across.input + x) * channels
                  : zeros_;
        }
      }
      transforms.transform_input(pixels, channels, inputs_ + i * channels, input_step());
    }
  }

  void Multiply(int64_t tiles, int64_t column, int64_t width, int64_t channel) {
    const int64_t lanes = gemm.panel_bytes / sizeof(float), at_once = gemm.tile_panels * lanes,
                  depth = std::min(blocks.depth, channels - channel);
    for (int64_t j = 0; j < width; j += lanes) {
      transforms.transform_kernel(kernel + (column + j) * 9 * channels + channel * lanes,
                                  channels * lanes, depth, kernels_ + j * depth, kernel_step());
    }
    int64_t offsets[kMaxBlockRows];
    for (int64_t i = 0; i < tiles; ++i) offsets[i] = i * channels * sizeof(float);
    const ContiguousRun run{0, depth, false};
    Block block{};
    block.rows = offsets;
    block.num_rows = tiles;
    block.runs = &run;
    block.num_runs = 1;
    block.a_step = block.c_column = sizeof(float);
    block.panel_step = depth * gemm.panel_bytes;
    block.depth = depth;
    block.c_row = blocks.columns * sizeof(float);
    block.c_panel = gemm.panel_bytes;
    block.accumulate = channel > 0;
    // The multiplications prefetch the kernel's next block of columns.
    const float* ahead = kernel + ((column + blocks.columns) * channels + channel * width) * 9;
    for (int64_t matrix = 0; matrix < kMatrices; ++matrix) {
      block.a = reinterpret_cast<const char*>(inputs_ + matrix * input_step() + channel);
      for (int64_t j = 0; j < width; j += at_once) {
        block.columns = std::min(at_once, (width - j + lanes - 1) / lanes * lanes);
        block.panel = reinterpret_cast<const char*>(kernels_ + matrix * kernel_step() + j * depth);
        block.next_panel = reinterpret_cast<const char*>(ahead);
        ahead += 9 * depth * block.columns / kMatrices;
        block.c = reinterpret_cast<char*>(products_ + matrix * product_step() + j);
        gemm.multiply(block);
      }
    }
  }

  bool TransformOutputs(int64_t first, int64_t count, int64_t column, int64_t width) {
    const Epilogue part = MovedBy(epilogue, 0, column);
    TilePosition at(*this, first);
    for (int64_t i = 0, unfinished = 0; i < count; ++i, at.Advance(*this)) {
      const int64_t pixel = (at.image * down.output + at.y) * across.output + at.x;
      const int64_t rows = std::min<int64_t>(2, down.output - at.y),
                    columns = std::min<int64_t>(2, across.output - at.x);
      const auto address = [&](int64_t index) { return output + index * filters + column; };
      float* pixels[4] = {};
      for (int y = 0; y < rows; ++y) {
        for (int x = 0; x < columns; ++x)
          pixels[2 * y + x] = address(pixel + y * across.output + x);
      }
      if (!transforms.transform_output(products_ + i * blocks.columns, product_step(), width,
                                       pixels))
        return false;
      // The epilogue takes a few tiles of one row at a time.
      unfinished += columns;
      if (unfinished < 8 && at.x + 2 < across.output && i + 1 < count) continue;
      for (int y = 0; y < rows; ++y) {
        const int64_t start = pixel + y * across.output + columns - unfinished;
        ApplyEpilogue(part, address(start), filters * sizeof(float), start, unfinished, width);
      }
      unfinished = 0;
    }
    return true;
  }

  float *kernels_, *products_, *inputs_, *zeros_;
};

}  // namespace

bool ConvolveByWinograd(const Threads& threads, const GemmMicrokernelOf<float>& gemm,
                        const WinogradMicrokernel& transforms, const ConvolutionShape& shape,
                        const WinogradBlocks& blocks, const Epilogue& epilogue, const void* input,
                        const void* kernel, void* output, void* workspace) {
  const Problem problem{gemm,
                        transforms,
                        blocks,
                        epilogue,
                        shape.windows[1],
                        shape.windows[2],
                        shape.inputs,
                        shape.outputs,
                        static_cast<const float*>(input),
                        static_cast<const float*>(kernel),
                        static_cast<float*>(output)};
  const int64_t tiles = shape.batch * problem.tiles_down() * problem.tiles_across(),
                column_blocks = (shape.outputs + blocks.columns - 1) / blocks.columns;
  // Each thread transforms all of one side, which had better be the smaller.
  const bool by_columns = shape.outputs > tiles && column_blocks >= threads.count;
  std::atomic<bool> is_finite = true;
  ParallelForWithWorkspace(
      threads, by_columns ? column_blocks : tiles, tiles * shape.inputs * shape.outputs / 3.0,
      workspace, problem.workspace_floats(), [&](int64_t begin, int64_t end, float* part) {
        Worker worker(problem, part);
        const Range columns{begin * blocks.columns, std::min(end * blocks.columns, shape.outputs)};
        if (by_columns ? !worker.Convolve({0, tiles}, columns)
                       : !worker.Convolve({begin, end}, {0, shape.outputs})) {
          is_finite.store(false, std::memory_order_relaxed);
        }
      });
  return is_finite.load(std::memory_order_relaxed);
}

}  // namespace rules_jax::native
