// The types in the headers that jax_cc_library generates.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <type_traits>

namespace rules_jax {

// A row-major array whose shape is its type. It starts as zeros.
template <typename T, size_t... kDims>
struct alignas(64) Array {
  static constexpr size_t kSize = (size_t{1} * ... * kDims);

  // By an index for each dimension.
  template <typename... Indices>
  T& operator()(Indices... indices) {
    return values[Offset(indices...)];
  }
  template <typename... Indices>
  const T& operator()(Indices... indices) const {
    return values[Offset(indices...)];
  }
  // By position among all the elements.
  T& operator[](size_t index) { return values[index]; }
  const T& operator[](size_t index) const { return values[index]; }

  static constexpr size_t size() { return kSize; }
  T* data() { return values; }
  const T* data() const { return values; }
  T* begin() { return values; }
  const T* begin() const { return values; }
  T* end() { return values + kSize; }
  const T* end() const { return values + kSize; }

  T values[kSize ? kSize : 1] = {};

 private:
  template <typename... Indices>
  static constexpr size_t Offset(Indices... indices) {
    static_assert(sizeof...(Indices) == sizeof...(kDims), "give an index for each dimension");
    size_t offset = 0;
    ((offset = offset * kDims + static_cast<size_t>(indices)), ...);
    return offset;
  }
};

// A scalar, which also converts to and from its element.
template <typename T>
struct alignas(64) Array<T> {
  static constexpr size_t kSize = 1;

  operator T&() { return values[0]; }
  operator const T&() const { return values[0]; }
  // As a template, it leaves a list in braces to the assignment of a whole Array.
  template <typename U, std::enable_if_t<std::is_convertible_v<U, T>, int> = 0>
  Array& operator=(const U& value) {
    values[0] = static_cast<T>(value);
    return *this;
  }
  Array& operator+=(const T& value) { return *this = values[0] + value; }
  Array& operator-=(const T& value) { return *this = values[0] - value; }
  Array& operator*=(const T& value) { return *this = values[0] * value; }
  Array& operator/=(const T& value) { return *this = values[0] / value; }

  T& operator()() { return values[0]; }
  const T& operator()() const { return values[0]; }
  T& operator[](size_t index) { return values[index]; }
  const T& operator[](size_t index) const { return values[index]; }

  static constexpr size_t size() { return kSize; }
  T* data() { return values; }
  const T* data() const { return values; }
  T* begin() { return values; }
  const T* begin() const { return values; }
  T* end() { return values + kSize; }
  const T* end() const { return values + kSize; }

  T values[kSize] = {};
};

// An element of a type that C++17 lacks, as its bits. Those under 8 bits take the low ones.
template <typename Bits, typename Tag>
struct Raw {
  Bits bits;
};
using S2 = Raw<uint8_t, struct S2Tag>;
using S4 = Raw<uint8_t, struct S4Tag>;
using U2 = Raw<uint8_t, struct U2Tag>;
using U4 = Raw<uint8_t, struct U4Tag>;
using F4E2M1FN = Raw<uint8_t, struct F4E2M1FNTag>;
using F8E3M4 = Raw<uint8_t, struct F8E3M4Tag>;
using F8E4M3 = Raw<uint8_t, struct F8E4M3Tag>;
using F8E4M3FN = Raw<uint8_t, struct F8E4M3FNTag>;
using F8E4M3FNUZ = Raw<uint8_t, struct F8E4M3FNUZTag>;
using F8E4M3B11FNUZ = Raw<uint8_t, struct F8E4M3B11FNUZTag>;
using F8E5M2 = Raw<uint8_t, struct F8E5M2Tag>;
using F8E5M2FNUZ = Raw<uint8_t, struct F8E5M2FNUZTag>;
using F8E8M0FNU = Raw<uint8_t, struct F8E8M0FNUTag>;
using BF16 = Raw<uint16_t, struct BF16Tag>;
using F16 = Raw<uint16_t, struct F16Tag>;

// Success, or a message that lasts until this thread's next call of a library. It never allocates.
class [[nodiscard]] Status {
 public:
  explicit Status(const char* error) : error_(error) {}
  bool ok() const { return !error_; }
  const char* error() const { return error_ ? error_ : ""; }

 private:
  const char* error_;
};

namespace native {
struct Bytes {
  const void* data;
  size_t size;
};

// True only if they have bytes, and each of those is 0.
inline bool AreAllZero(std::initializer_list<Bytes> arrays) {
  bool has_bytes = false;
  for (const Bytes& array : arrays) {
    for (size_t i = 0; i < array.size; ++i, has_bytes = true) {
      if (static_cast<const char*>(array.data)[i]) return false;
    }
  }
  return has_bytes;
}

struct Class;
// For `program`. A weight is null among `arguments`. Returns a message, or null for success.
const char* SaveInputs(const Class& model, const char* directory,
                       std::initializer_list<const void*> arguments);
}  // namespace native

// The working memory of one instance of a generated class: its own, or the caller's.
class Scratch {
 public:
  Scratch(void* given, size_t size)
      : owned_(given ? nullptr : ::aligned_alloc(64, size + 64 - size % 64)), given_(given) {}
  void* data() const { return given_ ? given_ : owned_.get(); }

 private:
  struct Free {
    void operator()(void* data) const { std::free(data); }
  };
  std::unique_ptr<void, Free> owned_;
  void* given_;
};

}  // namespace rules_jax
