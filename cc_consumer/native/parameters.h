// The array parameters of generated methods, which take the caller's own containers.
#pragma once

#include <array>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include "cc_consumer/native/array.h"
#include "cc_consumer/native/c_interface.h"

namespace rules_jax {

// In the type of a view, a size that each call chooses.
constexpr size_t kSymbolic = SIZE_MAX;

// The value of a symbolic dimension. Any integer gives one, even in braces.
class Size {
 public:
  constexpr Size() = default;
  template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  constexpr Size(T value) : value_(static_cast<int64_t>(value)) {}
  constexpr operator int64_t() const { return value_; }

 private:
  int64_t value_ = 0;
};

// The shape of a result.
template <size_t kRank>
struct Extents {
  int64_t operator[](size_t axis) const { return axes[axis]; }
  // The number of elements.
  size_t size() const {
    size_t product = 1;
    for (const int64_t length : axes) product *= static_cast<size_t>(length);
    return product;
  }

  std::array<int64_t, kRank> axes;
};

namespace native {

// In place of a buffer's size, these say what else is wrong with it.
constexpr size_t kNotContiguous = SIZE_MAX, kOtherShape = SIZE_MAX - 1;
// In place of it too, for a bare pointer to an array of symbolic size.
constexpr size_t kWholeArray = SIZE_MAX - 2;

template <template <typename> class Expression, typename C, typename = void>
constexpr bool kHas = false;
template <template <typename> class Expression, typename C>
constexpr bool kHas<Expression, C, std::void_t<Expression<C>>> = true;

template <typename C>
using DataAndSize = decltype((std::declval<C&>().size(), std::declval<C&>().data()));
template <typename C>
using EigenMatrix = decltype((std::declval<C&>().outerStride(), C::IsRowMajor));
template <typename C>
using EigenTensor = decltype((std::declval<C&>().dimension(0), C::NumIndices + C::Layout));

template <typename C>
constexpr bool IsColumnMajor() {
  if constexpr (kHas<EigenMatrix, C>) return !C::IsRowMajor && !C::IsVectorAtCompileTime;
  if constexpr (kHas<EigenTensor, C>) return C::NumIndices > 1 && int{C::Layout} == 0;
  return false;
}

template <typename C, typename T>
constexpr bool HasElements() {
  if constexpr (kHas<DataAndSize, C>) return std::is_convertible_v<DataAndSize<C>, T*>;
  return false;
}

// Whether rows of `length` elements are made of whole trailing axes. A flat array always fits.
constexpr bool HasRowsOf(const int64_t* shape, size_t rank, size_t length) {
  size_t product = 1, long_axes = 0;
  while (rank--) {
    long_axes += shape[rank] > 1;
    if (product < length) product *= static_cast<size_t>(shape[rank]);
  }
  return product == length || long_axes <= 1;
}

// A parameter of a method with symbolic dimensions, whose shape only the call can check.
struct SizedBuffer {
  RulesJaxBuffer buffer;
  size_t row_length;
};

}  // namespace native

// A view of the caller's memory for one row-major array. The method checks its size.
template <typename T, size_t... kDims>
class View {
  using Element = std::remove_const_t<T>;
  static constexpr bool kIsSymbolic = ((kDims == kSymbolic) || ...);
  template <typename C>
  static constexpr bool kIsUsable = native::HasElements<C, T>() && !native::IsColumnMajor<C>();
  // {pointer, size} must not be taken for two bools.
  using Listed = std::conditional_t<std::is_const_v<T> && !std::is_same_v<Element, bool>, Element,
                                    struct NoList*>;

 public:
  // For a member of a struct of views. A call refuses it until it is given memory.
  View() = default;

  View(T* data, size_t size) : buffer_{const_cast<Element*>(data), size * sizeof(T)} {}

  // Anything contiguous that has data() and size().
  template <typename C, std::enable_if_t<kIsUsable<std::remove_reference_t<C>>, int> = 0>
  View(C&& container) : View(container.data(), static_cast<size_t>(container.size())) {
    CheckLayout(container);
  }

  template <typename C, std::enable_if_t<native::IsColumnMajor<C>(), int> = 0>
  View(const C& column_major) = delete;  // JAX's arrays are row-major: use Eigen::RowMajor.

  // A pointer has no size to check, so it must point to the whole array.
  template <typename P, std::enable_if_t<std::is_pointer_v<std::remove_reference_t<P>> &&
                                             std::is_convertible_v<P, T*>,
                                         int> = 0>
  View(P&& pointer) : View(pointer, (size_t{1} * ... * kDims)) {
    if (kIsSymbolic) buffer_.bytes = native::kWholeArray;
  }

  // For a scalar in a struct of views.
  template <typename S,
            std::enable_if_t<sizeof...(kDims) == 0 && std::is_convertible_v<S*, T*>, int> = 0>
  View(S& scalar) : View(&scalar, 1) {}

  template <size_t kSize>
  View(T (&array)[kSize]) : View(array, kSize) {}

  template <size_t kRows, size_t kColumns>
  View(T (&matrix)[kRows][kColumns]) : View(matrix[0], kRows * kColumns) {
    CheckRows(kColumns);
  }

  View(std::initializer_list<Listed> values) : View(values.begin(), values.size()) {}

  RulesJaxBuffer buffer() const { return buffer_; }
  size_t row_length() const { return row_length_; }

 private:
  void CheckRows(size_t length) {
    constexpr int64_t kShape[] = {static_cast<int64_t>(kDims)..., 1};
    const bool has_the_size = !kIsSymbolic && buffer_.bytes == (sizeof(T) * ... * kDims);
    if (has_the_size && !native::HasRowsOf(kShape, sizeof...(kDims), length))
      buffer_.bytes = native::kOtherShape;
    row_length_ = length;
  }

  template <size_t... kOtherDims>
  void CheckLayout(const Array<Element, kOtherDims...>&) {
    size_t length = 1;
    for (const size_t dim : {size_t{1}, kOtherDims...}) length = dim > 1 ? dim : length;
    CheckRows(length);
  }

  template <typename C>
  void CheckLayout([[maybe_unused]] const C& container) {
    if constexpr (native::kHas<native::EigenMatrix, C>) {
      CheckRows(static_cast<size_t>(container.cols()));
      if ((container.innerSize() > 1 && container.innerStride() != 1) ||
          (container.outerSize() > 1 && container.outerStride() != container.innerSize())) {
        buffer_.bytes = native::kNotContiguous;
      }
    } else if constexpr (native::kHas<native::EigenTensor, C>) {
      if constexpr (C::NumIndices > 1)
        CheckRows(static_cast<size_t>(container.dimension(C::NumIndices - 1)));
    }
  }

  RulesJaxBuffer buffer_{};
  size_t row_length_ = 1;
};

template <typename T, size_t... kDims>
using In = View<const T, kDims...>;
template <typename T, size_t... kDims>
using Out = View<T, kDims...>;

namespace native {

// A scalar, or a generated struct.
template <typename T>
RulesJaxBuffer BufferOf(const T& value) {
  return {const_cast<T*>(&value), sizeof value};
}

template <typename T, size_t... kDims>
RulesJaxBuffer BufferOf(const View<T, kDims...>& view) {
  return view.buffer();
}

template <typename T>
SizedBuffer SizedBufferOf(const T& value) {
  return {BufferOf(value), 1};
}

template <typename T, size_t... kDims>
SizedBuffer SizedBufferOf(const View<T, kDims...>& view) {
  return {view.buffer(), view.row_length()};
}

}  // namespace native
}  // namespace rules_jax
