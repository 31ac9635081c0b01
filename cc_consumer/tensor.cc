#include "cc_consumer/tensor.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "cc_consumer/internal/element.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/floating_point.h"
#include "cc_consumer/internal/huge_pages.h"
#include "cc_consumer/internal/tensor_memory.h"

namespace rules_jax {
namespace {

constexpr uint64_t kMaxBytes = std::min<uint64_t>(uint64_t{1} << 47, PTRDIFF_MAX);

Result<Tensor> Uninitialized(DType dtype, Shape shape) {
  RJ_ASSIGN_OR_RETURN(const size_t size, CheckedByteSize(dtype, shape));
  void* data = AllocateToFill(size, Tensor::kAlignment);
  if (!data) {
    return Error{"cannot allocate " + std::to_string(size) + " bytes for " + DTypeName(dtype) +
                 ShapeString(shape)};
  }
  return TensorMemory::Adopt(dtype, std::move(shape), data);
}

void AppendValues(const Tensor& tensor, size_t axis, size_t& next, std::string& text) {
  if (axis == tensor.shape().size()) {
    text += FormatElement(tensor.dtype(), ReadElement(tensor.dtype(), tensor.bytes(), next++));
    return;
  }
  text += '[';
  for (int64_t i = 0; i < tensor.shape()[axis]; ++i) {
    if (i) text += ", ";
    AppendValues(tensor, axis + 1, next, text);
  }
  text += ']';
}

}  // namespace

struct Tensor::Owner {
  explicit Owner(void* data) : data(data) {}
  Owner(const Owner&) = delete;
  ~Owner() { std::free(data); }
  void* data;
};

Result<size_t> CheckedByteSize(DType dtype, const Shape& shape) {
  if (shape.size() > Tensor::kMaxRank) {
    return Error{"an array has at most " + std::to_string(Tensor::kMaxRank) + " dimensions"};
  }
  uint64_t size = ByteSize(dtype);
  for (int64_t dim : shape) {
    if (dim < 0) return Error{"the shape " + ShapeString(shape) + " has a negative size"};
    if (dim && (__builtin_mul_overflow(size, dim, &size) || size > kMaxBytes)) {
      return Error{"the shape " + ShapeString(shape) + " is too large" +
                   (sizeof(size_t) < 8 ? " for a 32-bit target" : "")};
    }
  }
  return std::count(shape.begin(), shape.end(), 0) ? 0 : static_cast<size_t>(size);
}

std::string ShapeString(const Shape& shape) {
  std::vector<std::string> dims;
  for (int64_t dim : shape) dims.push_back(std::to_string(dim));
  return "[" + Join(dims, ",") + "]";
}

std::string IndexString(const Shape& shape, size_t flat) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis--; flat /= shape[axis]) index[axis] = flat % shape[axis];
  return ShapeString(index);
}

Tensor TensorMemory::Adopt(DType dtype, Shape shape, void* data) {
  Tensor tensor = Tensor::View(dtype, data, std::move(shape));
  tensor.owner_ = std::make_shared<Tensor::Owner>(data);
  return tensor;
}

void* TensorMemory::Release(Tensor& tensor) {
  if (tensor.owner_.use_count() != 1) return nullptr;
  // Orders the coming writes after the reads of a thread that has just dropped its copy.
  std::atomic_thread_fence(std::memory_order_acquire);
  return std::exchange(tensor.owner_->data, nullptr);
}

Result<Tensor> Tensor::Zeros(DType dtype, Shape shape) {
  Result<Tensor> tensor = Uninitialized(dtype, std::move(shape));
  if (tensor.ok()) std::memset(tensor->mutable_bytes(), 0, tensor->byte_size());
  return tensor;
}

Result<Tensor> Tensor::ForValues(DType dtype, Shape shape, size_t count) {
  RJ_ASSIGN_OR_RETURN(const size_t size, CheckedByteSize(dtype, shape));
  if (size / ByteSize(dtype) != count) {
    return Error{"the shape " + ShapeString(shape) + " has " +
                 std::to_string(size / ByteSize(dtype)) + " elements, but " +
                 std::to_string(count) + " values were given"};
  }
  return Uninitialized(dtype, std::move(shape));
}

Tensor Tensor::View(DType dtype, const void* data, Shape shape) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.shape_ = std::move(shape);
  tensor.data_ = data;
  return tensor;
}

size_t Tensor::size() const {
  size_t size = 1;
  for (int64_t dim : shape_) size *= dim;
  return size;
}

Result<Tensor> Tensor::ConvertTo(DType dtype) const {
  RJ_ASSIGN_OR_RETURN(Tensor converted, Uninitialized(dtype, shape_));
  const size_t count = size();
  if (count && !data_) return Error{"the tensor views a null pointer"};
  if (dtype == dtype_) {
    if (count) std::memcpy(converted.mutable_bytes(), data_, byte_size());
    return converted;
  }
  const DefaultFloatMode float_mode;
  for (size_t i = 0; i < count; ++i) {
    const Element element = ReadElement(dtype_, data_, i);
    if (!WriteElement(dtype, converted.mutable_bytes(), i, element)) {
      return Error{"the value " + FormatElement(dtype_, element) + " at " + IndexString(shape_, i) +
                   " does not fit in " + DTypeName(dtype)};
    }
  }
  return converted;
}

std::string Tensor::TypeString() const { return DTypeName(dtype_) + ShapeString(shape_); }

std::string Tensor::ToString() const {
  if (!size() || !data_) return "[]";
  const DefaultFloatMode float_mode;
  std::string text;
  size_t next = 0;
  AppendValues(*this, 0, next, text);
  return text;
}

}  // namespace rules_jax
