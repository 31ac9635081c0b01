// The operations that XLA leaves to a runtime. None allocates, locks or makes a system call,
// but for what a pool does.
// Generated sources include this, so it includes little. Sizes and strides count elements.
#pragma once

#include <string.h>

#include "cc_consumer/native/kernels/bit_packing.h"
#include "cc_consumer/native/kernels/xla_abi.h"
#include "cc_consumer/native/library.h"

namespace rules_jax::native {

// The levels of x86-64 that `cpu` can name.
enum class Cpu { kV2, kV3, kV4 };
const char* CheckCpu(Cpu cpu);

// The inner loops for each level. A binary links only those that it names.
struct Loops;
extern const Loops kLoopsV2, kLoopsV3, kLoopsV4;

struct Threads {
  const RulesJaxPool* pool;  // Null for the calling thread alone.
  int count;
};

// kS16Pairs sums the products of both halves of 32-bit elements, into an s32.
enum class Type { kS32, kS16Pairs, kF32, kF64, kC64, kC128 };

// As statics of an inline function these would be unique symbols, which dlclose cannot unload.
constexpr Workgroup kOneWorkgroup{1, 1, 1}, kFirstWorkgroup{0, 0, 0};

template <size_t kCount>
static inline void Launch(Kernel* kernel, const KernelArgument (&arguments)[kCount]) {
  const KernelFrame frame{&kOneWorkgroup, &kFirstWorkgroup, kCount, arguments};
  kernel(&frame);
}

void LaunchGroups(const Threads& threads, Kernel* kernel, const KernelArgument* arguments,
                  size_t num_arguments, const Workgroup& count);
template <size_t kCount>
inline void Launch(Kernel* kernel, const KernelArgument (&arguments)[kCount],
                   const Threads& threads, const Workgroup& count) {
  LaunchGroups(threads, kernel, arguments, kCount, count);
}

template <typename T>
inline T Read(const void* data) {
  T value;
  memcpy(&value, data, sizeof value);
  return value;
}

// Copies to a dense `to`, whose dimensions are `axes`, outermost first.
struct Axis {
  int64_t size, source_stride;
};
void Rearrange(void* to, const void* from, size_t width, const Axis* axes, int rank);

struct Strides {
  int64_t batch, row, column;
};
// [m, k] times [k, n], `batch` times.
struct Product {
  int64_t batch, m, n, k;
  Strides a, b, c;
};
// How much of the left side is multiplied at a time. With `is_packed`, the right side is already in
// panels two vectors wide: [batch, n / width rounded up, k, width].
struct Tiling {
  int64_t rows, depth;
  bool is_packed;
};
// What follows an f32 product, while its results are still in registers.
struct Epilogue {
  const float* bias;  // One for each column, or null.
  bool rectify;
};
// Here and below, `totals` is null or as large as the result. It keeps long sums of f32 and f64
// accurate.
void Dot(const Threads& threads, const Loops& loops, Type type, const Product& product,
         const Tiling& tiling, const Epilogue& epilogue, const void* a, const void* b, void* c,
         void* totals);

// Makes kS16Pairs of a [rows, columns] matrix of bytes, from neighbours in a row or in a column.
void PairBytes(const Loops& loops, bool is_signed, bool along_rows, int64_t rows, int64_t columns,
               const void* from, void* to);

enum class Reduction { kSum, kSumOfProducts, kMax, kMin };
// Over the middle of [outer, length, inner]. Only kSumOfProducts reads `second`.
void Reduce(const Threads& threads, const Loops& loops, Reduction reduction, int64_t outer,
            int64_t length, int64_t inner, const float* first, const float* second, float* output);
// Only for the two kinds of sum.
void Reduce(const Threads& threads, const Loops& loops, Reduction reduction, int64_t outer,
            int64_t length, int64_t inner, const double* first, const double* second,
            double* output);

struct Window {
  int64_t input, output, size, stride, padding, input_dilation, dilation;
};
// Of [batch, 3 spatial, inputs] with [3 spatial, inputs / groups, outputs].
struct Convolution {
  int64_t batch, inputs, outputs, groups;
  Window windows[3];
};
// Whether padding and the holes of a dilated input are zeros, or are left out of the sum. They
// differ only for a weight that is not finite. A packed kernel needs kZeros.
enum class Padding { kZeros, kSkipped };
// In f32 or f64. The groups are the batch of a packed kernel. If the windows reach outside the
// input, or it is dilated, `padded` must have room for all that they reach. Otherwise it is null.
void Convolve(const Threads& threads, const Loops& loops, Type type, const Convolution& convolution,
              Padding padding, const Tiling& tiling, const Epilogue& epilogue, const void* input,
              const void* kernel, void* output, void* padded, void* totals);

// Reduces each window of each channel. `groups`, `inputs` and `outputs` are all the channels.
void ReduceWindows(const Threads& threads, const Loops& loops, Reduction reduction,
                   const Convolution& windows, const float* input, float* output, void* padded,
                   void* totals);

struct SortOperand {
  char* data;
  size_t width;
};
// Sorts [outer, length, inner] arrays along the middle. `work` holds 16 bytes for each
// operand, and then 32 for each of `length`.
void Sort(int64_t outer, int64_t length, int64_t inner, const SortOperand* operands,
          int num_operands, Comparator* comparator, bool stable, void* work);

void TopK(int64_t batch, int64_t length, int64_t k, const float* input, float* values,
          int32_t* indices);

enum class FftKind { kFft, kIfft, kRfft, kIrfft };
struct FftAxis {
  int64_t length;
  const void* roots;  // exp(-2πik / length) for each k, as pairs of doubles.
};
// `work` holds 16 bytes for each element of one transform, and 48 for each of its longest axis.
void Fft(FftKind kind, bool is_double, int64_t batch, const FftAxis (&axes)[3], const void* input,
         void* output, void* work);

// LAPACK's direct routines, in place on batches of column-major matrices, with its conventions.
void Potrf(Type type, int64_t batch, int64_t n, bool lower, void* a, int32_t* info);
void Getrf(Type type, int64_t batch, int64_t m, int64_t n, void* a, int32_t* pivots, int32_t* info);
struct TrsmOptions {
  bool left, lower, transpose, conjugate, unit_diagonal;
};
void Trsm(Type type, int64_t batch, int64_t m, int64_t n, TrsmOptions options, const void* a,
          void* b);
void Gtsv(Type type, int64_t batch, int64_t n, int64_t columns, void* lower, void* diagonal,
          void* upper, void* b, int32_t* info);
void Geqrf(Type type, int64_t batch, int64_t m, int64_t n, void* a, void* tau);
void Orgqr(Type type, int64_t batch, int64_t m, int64_t n, int64_t k, void* a, const void* tau);

}  // namespace rules_jax::native
