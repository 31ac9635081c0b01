#include "cc_consumer/signature.h"

#include "cc_consumer/internal/errors.h"

namespace rules_jax {
namespace {

std::optional<size_t> Find(const std::vector<TensorSpec>& specs, std::string_view name) {
  for (size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].name == name) return i;
  }
  return std::nullopt;
}

}  // namespace

bool TensorSpec::has_open_sizes() const { return std::count(shape.begin(), shape.end(), kOpen); }

Shape TensorSpec::ShapeWith(const int64_t*& open_sizes) const {
  Shape actual = shape;
  for (int64_t& size : actual) size = size == kOpen ? *open_sizes++ : size;
  return actual;
}

bool TensorSpec::Accepts(const Shape& actual) const {
  return std::equal(
      shape.begin(), shape.end(), actual.begin(), actual.end(),
      [](int64_t own, int64_t size) { return size >= 0 && (own == kOpen || own == size); });
}

std::string TensorSpec::TypeString() const {
  std::vector<std::string> dims;
  for (size_t i = 0; i < shape.size(); ++i) {
    dims.push_back(shape[i] == kOpen && i < symbols.size() ? symbols[i] : std::to_string(shape[i]));
  }
  return DTypeName(dtype) + ("[" + Join(dims, ",") + "]");
}

std::string Describe(const std::vector<TensorSpec>& specs, size_t limit) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min(limit, specs.size()); ++i) {
    parts.push_back(specs[i].name + ": " + specs[i].TypeString());
  }
  if (specs.size() > limit)
    parts.push_back("and " + std::to_string(specs.size() - limit) + " more");
  return Join(parts);
}

std::optional<size_t> Signature::FindInput(std::string_view name) const {
  return Find(inputs, name);
}

std::optional<size_t> Signature::FindOutput(std::string_view name) const {
  return Find(outputs, name);
}

std::string Signature::ToString() const {
  return "(" + Describe(inputs, inputs.size()) + ") -> (" + Describe(outputs, outputs.size()) + ")";
}

}  // namespace rules_jax
