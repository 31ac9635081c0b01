// Views of an FFI call's buffers and attributes, and the way to call Fortran.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "xla/ffi/api/c_api.h"

namespace rules_jax::lapack {

template <typename T>
using Real = decltype(std::real(T()));

template <typename T>
constexpr bool kIsComplex = !std::is_same_v<T, Real<T>>;

template <typename T>
constexpr char kPrefix =
    sizeof(Real<T>) == 4 ? (kIsComplex<T> ? 'c' : 's') : (kIsComplex<T> ? 'z' : 'd');

// A batch of column-major matrices, of vectors (one column) or of scalars.
template <typename T>
struct Batch {
  Batch(const XLA_FFI_Buffer& buffer, int rank) : data(static_cast<T*>(buffer.data)) {
    if (buffer.rank < rank) throw std::invalid_argument("a buffer has too few dimensions");
    const int64_t* dims = buffer.dims + buffer.rank - rank;
    if (rank && *std::max_element(dims, dims + rank) > std::numeric_limits<int>::max()) {
      throw std::invalid_argument("a matrix is too large for LAPACK");
    }
    if (rank > 0) rows = dims[0];
    if (rank > 1) columns = dims[1];
    stride = std::max(rows, 1);
    for (const int64_t* dim = buffer.dims; dim != dims; ++dim) count *= *dim;
  }
  int64_t size() const { return int64_t{rows} * columns; }
  T* operator[](int64_t index) const { return data + index * size(); }

  T* data;
  int64_t count = 1;
  int rows = 1;
  int columns = 1;
  int stride;
};

enum Rank { kScalar, kVector, kMatrix };

class Call {
 public:
  explicit Call(const XLA_FFI_CallFrame& frame) : frame_(frame) {}

  template <typename T>
  Batch<T> In(int index, Rank rank = kMatrix) const {
    return {Buffer(frame_.args.args, frame_.args.size, index), rank};
  }
  template <typename T>
  Batch<T> Out(int index, Rank rank = kMatrix) const {
    return {Buffer(frame_.rets.rets, frame_.rets.size, index), rank};
  }
  // A result that starts as a copy of an argument, for routines that work in place.
  template <typename T>
  Batch<T> InOut(int argument, int result, Rank rank = kMatrix) const {
    const Batch<T> from = In<T>(argument, rank), to = Out<T>(result, rank);
    if (from.data != to.data) std::copy_n(from.data, from.count * from.size(), to.data);
    return to;
  }
  template <typename T = char>
  T Attribute(std::string_view name) const {
    for (int64_t i = 0; i < frame_.attrs.size; ++i) {
      if (name == std::string_view(frame_.attrs.names[i]->ptr, frame_.attrs.names[i]->len)) {
        return *static_cast<T*>(static_cast<XLA_FFI_Scalar*>(frame_.attrs.attrs[i])->value);
      }
    }
    throw std::invalid_argument("the attribute " + std::string(name) + " is missing");
  }

 private:
  static const XLA_FFI_Buffer& Buffer(void** buffers, int64_t size, int index) {
    if (index >= size) throw std::invalid_argument("a buffer is missing");
    return *static_cast<XLA_FFI_Buffer*>(buffers[index]);
  }
  const XLA_FFI_CallFrame& frame_;
};

void* FindRoutine(char prefix, const char* name);

// A LAPACK routine for elements of type T. Fortran takes every argument by address, and then the
// length of each character argument.
template <typename T>
class Routine {
 public:
  explicit Routine(const char* name, const char* complex_name = nullptr)
      : address_(FindRoutine(kPrefix<T>, kIsComplex<T> && complex_name ? complex_name : name)) {}

  template <typename... Arguments>
  void operator()(Arguments... arguments) const {
    using Function = void(decltype(Address(arguments))..., size_t, size_t, size_t, size_t);
    reinterpret_cast<Function*>(address_)(Address(arguments)..., 1, 1, 1, 1);
  }

 private:
  template <typename Argument>
  static void* Address(Argument& argument) {
    if constexpr (std::is_pointer_v<Argument>) {
      return argument;
    } else {
      return &argument;
    }
  }
  void* address_;
};

// Calls `run(index, work, size)` for each matrix, with as much workspace as it asks for when its
// size is -1.
template <typename T, typename Run>
void ForEachWithWorkspace(int64_t count, Run run) {
  if (!count) return;
  T wanted = 0;
  run(0, &wanted, -1);
  // A float can round a large size down.
  const double size = std::real(wanted) * (1 + double{std::numeric_limits<float>::epsilon()});
  if (size > std::numeric_limits<int>::max()) throw std::invalid_argument("too large for LAPACK");
  std::vector<T> work(std::max(1, static_cast<int>(size)));
  for (int64_t i = 0; i < count; ++i) run(i, work.data(), static_cast<int>(work.size()));
}

// The iterative routines may never return from an infinity or a NaN.
template <typename T>
bool AllFinite(const T* data, int64_t size) {
  return std::all_of(data, data + size, [](T value) {
    return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
  });
}
constexpr int kNotFinite = -4;

}  // namespace rules_jax::lapack
