#include "cc_consumer/runner/nan_watch.h"

#include <cmath>

#include "cc_consumer/element.h"
#include "cc_consumer/tensor_memory.h"

namespace rules_jax::runner {
namespace {

Error Found(const Intermediate& value, size_t index, const Element& element) {
  const std::string what = FormatElement(value.tensor.dtype(), element) + " at " + IndexString(value.tensor.shape(), index);
  if (value.is_input()) return Error{"the input " + value.name + " has " + what};
  std::string message = value.source.empty() ? "" : value.source + ": ";
  message += (value.primitive.empty() ? value.opcode : value.primitive) + " gives " + what +
             " of its " + value.tensor.TypeString();
  if (!value.iterations.empty()) message += ", in iteration " + ShapeString(value.iterations);
  return Error{message + " (" + value.name + (value.scope.empty() ? "" : " in " + value.scope) + ")"};
}

}  // namespace

Result<> NanWatch::Check(const Intermediate& value) {
  const Tensor& tensor = value.tensor;
  if (!IsInexact(tensor.dtype())) return {};
  const auto any_operand_in = [&](const std::unordered_set<int64_t>& numbers) {
    return std::any_of(value.operands.begin(), value.operands.end(), [&](int64_t n) { return numbers.count(n); });
  };
  const bool copies = value.opcode == "broadcast" || value.opcode == "reshape" || value.opcode == "convert";
  const bool is_constant = value.opcode == "constant" || (copies && any_operand_in(constants_));
  const bool may_be_infinite = is_constant || any_operand_in(infinite_);
  for (size_t i = 0, size = tensor.size(); i < size; ++i) {
    if (const float* floats = tensor.data<float>(); floats && std::isfinite(floats[i])) continue;
    const Element element = ReadElement(tensor.dtype(), tensor.bytes(), i);
    const bool is_nan = std::isnan(element.real) || std::isnan(element.imaginary);
    if (!is_nan && std::isfinite(element.real) && std::isfinite(element.imaginary)) continue;
    if (is_nan ? !is_constant : !may_be_infinite) return Found(value, i, element);
    if (is_constant) constants_.insert(value.number);
    if (!is_nan) infinite_.insert(value.number);
  }
  return {};
}

}  // namespace rules_jax::runner
