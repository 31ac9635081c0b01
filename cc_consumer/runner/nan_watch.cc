#include "cc_consumer/runner/nan_watch.h"

#include "cc_consumer/internal/element.h"
#include "cc_consumer/internal/floating_point.h"
#include "cc_consumer/internal/tensor_memory.h"

namespace rules_jax::runner {
namespace {

Error Found(const Intermediate& value, size_t index, const Element& element) {
  const std::string what = FormatElement(value.tensor.dtype(), element) + " at " +
                           IndexString(value.tensor.shape(), index);
  if (value.is_input()) return Error{"the input " + value.name + " has " + what};
  std::string message =
      value.source.empty() ? "" : BothLines(value.source, value.library_source) + ": ";
  message += (value.primitive.empty() ? value.opcode : value.primitive) + " gives " + what +
             " of its " + value.tensor.TypeString();
  if (!value.iterations.empty()) message += ", in iteration " + ShapeString(value.iterations);
  return Error{message + " (" + value.name + (value.scope.empty() ? "" : " in " + value.scope) +
               ")"};
}

}  // namespace

Result<> NanWatch::Check(const Intermediate& value) {
  const std::string primitive =
      value.source + value.library_source + " " + value.scope + "/" + value.primitive;
  for (const int64_t operand : value.operands) {
    const auto suspect = suspects_.find(operand);
    if (suspect != suspects_.end() && suspect->second.primitive != primitive)
      return suspect->second.error;
  }
  const Tensor& tensor = value.tensor;
  if (!IsInexact(tensor.dtype())) return {};
  const auto any_operand_in = [&](const std::unordered_set<int64_t>& numbers) {
    return std::any_of(value.operands.begin(), value.operands.end(),
                       [&](int64_t n) { return numbers.count(n); });
  };
  const bool copies =
      value.opcode == "broadcast" || value.opcode == "reshape" || value.opcode == "convert";
  const bool is_constant = value.opcode == "constant" || (copies && any_operand_in(constants_));
  const bool may_be_infinite = is_constant || any_operand_in(infinite_);
  for (size_t i = 0, size = tensor.size(); i < size; ++i) {
    if (const float* floats = tensor.data<float>(); floats && IsFinite(floats[i])) continue;
    const Element element = ReadElement(tensor.dtype(), tensor.bytes(), i);
    const bool is_nan = IsNan(element.real) || IsNan(element.imaginary);
    if (!is_nan && IsFinite(element.real) && IsFinite(element.imaginary)) continue;
    if (is_nan ? !is_constant : !may_be_infinite) {
      if (value.is_input()) return Found(value, i, element);
      suspects_[value.number] = {primitive, Found(value, i, element)};
      break;
    }
    if (is_constant) constants_.insert(value.number);
    if (!is_nan) infinite_.insert(value.number);
  }
  return {};
}

Result<> NanWatch::CheckResults(const std::vector<int64_t>& numbers) const {
  for (const auto& [number, suspect] : suspects_) {
    if (std::count(numbers.begin(), numbers.end(), number)) return suspect.error;
  }
  return {};
}

}  // namespace rules_jax::runner
