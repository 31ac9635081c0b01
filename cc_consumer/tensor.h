#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cc_consumer/dtype.h"
#include "cc_consumer/result.h"

namespace rules_jax {

using Shape = std::vector<int64_t>;

// A dense row-major array. It owns its memory or views the caller's, and its copies share that
// memory.
class Tensor {
 public:
  // A view that is aligned to this reaches XLA without a copy.
  static constexpr size_t kAlignment = 64;
  static constexpr size_t kMaxRank = 64;

  // An f32[0].
  Tensor() = default;

  static Result<Tensor> Zeros(DType dtype, Shape shape);

  // Copies `values`, which must be as many as `shape` has elements.
  template <typename T>
  static Result<Tensor> FromVector(const std::vector<T>& values, Shape shape) {
    Result<Tensor> tensor = ForValues(DTypeOf<T>(), std::move(shape), values.size());
    if (tensor.ok()) std::copy(values.begin(), values.end(), tensor->mutable_data<T>());
    return tensor;
  }

  // Views memory that must outlive the tensor and its copies. A program never writes to it.
  static Tensor View(DType dtype, const void* data, Shape shape);
  template <typename T>
  static Tensor View(const T* data, Shape shape) {
    return View(DTypeOf<T>(), data, std::move(shape));
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  size_t size() const;
  size_t byte_size() const { return size() * ByteSize(dtype_); }

  const void* bytes() const { return data_; }
  // Null for a view.
  void* mutable_bytes() { return owner_ ? const_cast<void*>(data_) : nullptr; }

  // Null unless T is the tensor's element type.
  template <typename T>
  const T* data() const {
    return dtype_ == DTypeOf<T>() ? static_cast<const T*>(data_) : nullptr;
  }
  template <typename T>
  T* mutable_data() {
    return dtype_ == DTypeOf<T>() ? static_cast<T*>(mutable_bytes()) : nullptr;
  }

  // An owning copy in `dtype`. Floats are rounded; any other value must fit exactly.
  Result<Tensor> ConvertTo(DType dtype) const;

  // The elements, converted to T in the same way.
  template <typename T>
  Result<std::vector<T>> ToVector() const {
    const Result<Tensor> converted = ConvertTo(DTypeOf<T>());
    if (!converted.ok()) return Error{converted.error()};
    return std::vector<T>(converted->data<T>(), converted->data<T>() + size());
  }

  // "f32[2,3]"
  std::string TypeString() const;
  // "[[1, 2, 3], [4, 5, 6]]", with enough digits to read back the same values.
  std::string ToString() const;

 private:
  friend class TensorMemory;
  struct Owner;

  static Result<Tensor> ForValues(DType dtype, Shape shape, size_t count);

  DType dtype_ = DType::kF32;
  Shape shape_ = {0};
  const void* data_ = nullptr;
  std::shared_ptr<Owner> owner_;
};

}  // namespace rules_jax
