// Views of an FFI call's buffers and attributes, and the way to call Fortran.
#pragma once

#include <algorithm>
#include <atomic>
#include <complex>
#include <cstdlib>
#include <limits>
#include <memory>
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
  int64_t size() const { return int64_t{rows} * columns; }
  T* operator[](int64_t index) const { return data + index * size(); }

  T* data = nullptr;
  int64_t count = 1;
  int rows = 1;
  int columns = 1;
  int stride = 1;
};

enum Rank { kScalar, kVector, kMatrix };

constexpr char kTooLarge[] = "a matrix is too large for LAPACK";

// It keeps its first error. After one, what it returns is not to be used: a handler gathers all
// that it needs, and then asks its routine whether it IsReady.
class Call {
 public:
  explicit Call(const XLA_FFI_CallFrame& frame) : frame_(frame) {}

  bool ok() const { return error_.empty(); }
  const std::string& error() const { return error_; }
  void Fail(std::string_view message) {
    if (ok()) error_ = message;
  }

  template <typename T>
  Batch<T> In(int index, Rank rank = kMatrix) {
    return View<T>(frame_.args.args, frame_.args.size, index, rank);
  }
  template <typename T>
  Batch<T> Out(int index, Rank rank = kMatrix) {
    return View<T>(frame_.rets.rets, frame_.rets.size, index, rank);
  }
  // A result that starts as a copy of an argument, for routines that work in place.
  template <typename T>
  Batch<T> InOut(int argument, int result, Rank rank = kMatrix) {
    const Batch<T> from = In<T>(argument, rank), to = Out<T>(result, rank);
    if (ok() && from.data != to.data) std::copy_n(from.data, from.count * from.size(), to.data);
    return to;
  }
  template <typename T = char>
  T Attribute(std::string_view name) {
    for (int64_t i = 0; i < frame_.attrs.size; ++i) {
      if (name == std::string_view(frame_.attrs.names[i]->ptr, frame_.attrs.names[i]->len)) {
        return *static_cast<T*>(static_cast<XLA_FFI_Scalar*>(frame_.attrs.attrs[i])->value);
      }
    }
    Fail("the attribute " + std::string(name) + " is missing");
    return T();
  }
  // `count` zeros, which last as long as the call.
  template <typename T>
  T* Workspace(int64_t count) {
    if (!ok() || !count) return nullptr;
    void* memory = workspaces_.emplace_back(std::calloc(count, sizeof(T))).get();
    if (!memory) Fail("there is not enough memory for LAPACK's workspace");
    return static_cast<T*>(memory);
  }

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  template <typename T>
  Batch<T> View(void** buffers, int64_t num_buffers, int index, int rank) {
    if (index >= num_buffers) return Fail("a buffer is missing"), Batch<T>();
    const auto& buffer = *static_cast<XLA_FFI_Buffer*>(buffers[index]);
    if (buffer.rank < rank) return Fail("a buffer has too few dimensions"), Batch<T>();
    const int64_t* dims = buffer.dims + buffer.rank - rank;
    if (rank && *std::max_element(dims, dims + rank) > std::numeric_limits<int>::max()) {
      return Fail(kTooLarge), Batch<T>();
    }
    Batch<T> batch{static_cast<T*>(buffer.data)};
    if (rank > 0) batch.rows = dims[0];
    if (rank > 1) batch.columns = dims[1];
    batch.stride = std::max(batch.rows, 1);
    for (const int64_t* dim = buffer.dims; dim != dims; ++dim) batch.count *= *dim;
    return batch;
  }

  const XLA_FFI_CallFrame& frame_;
  std::string error_;
  std::vector<std::unique_ptr<void, Free>> workspaces_;
};

// Fails the call if there is none.
void* FindRoutine(Call& call, char prefix, const char* name);

// A LAPACK routine for elements of type T. Fortran takes every argument by address, and then the
// length of each character argument.
template <typename T>
class Routine {
 public:
  explicit constexpr Routine(const char* name, const char* complex_name = nullptr)
      : name_(kIsComplex<T> && complex_name ? complex_name : name) {}

  // Whether OpenBLAS has this routine, and `call` has not failed.
  bool IsReady(Call& call) {
    if (!address_) {
      if (void* found = FindRoutine(call, kPrefix<T>, name_)) address_ = found;
    }
    return call.ok();
  }

  template <typename... Arguments>
  void operator()(Arguments... arguments) const {
    using Function = void(decltype(Address(arguments))..., size_t, size_t, size_t, size_t);
    reinterpret_cast<Function*>(address_.load())(Address(arguments)..., 1, 1, 1, 1);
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
  const char* name_;
  std::atomic<void*> address_ = nullptr;
};

// Calls `run(index, work, size)` for each matrix, with as much workspace as it asks for when its
// size is -1.
template <typename T, typename Run>
void ForEachWithWorkspace(Call& call, int64_t count, Run run) {
  if (!count) return;
  T wanted = 0;
  run(0, &wanted, -1);
  // A float can round a large size down.
  const double size = std::real(wanted) * (1 + double{std::numeric_limits<float>::epsilon()});
  if (size > std::numeric_limits<int>::max()) return call.Fail(kTooLarge);
  const int elements = std::max(1, static_cast<int>(size));
  T* work = call.Workspace<T>(elements);
  for (int64_t i = 0; work && i < count; ++i) run(i, work, elements);
}

// The iterative routines may never return from an infinity or a NaN.
template <typename T>
bool AllFinite(const T* data, int64_t size) {
  return std::all_of(data, data + size, [](T value) {
    return __builtin_isfinite(std::real(value)) && __builtin_isfinite(std::imag(value));
  });
}
constexpr int kNotFinite = -4;

}  // namespace rules_jax::lapack
