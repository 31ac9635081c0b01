#include "cc_consumer/loader/constraints.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <utility>

#include "cc_consumer/formats/scanner.h"
#include "cc_consumer/internal/errors.h"

namespace rules_jax {
namespace {

using NamedSizes = std::map<std::string, int64_t>;

// Evaluates what jax_to_ir/signature/constraints.py accepts. Doubles cannot overflow here, and are
// exact for any real size. What it cannot read or does not know is NaN.
class SizeExpression {
 public:
  SizeExpression(std::string_view text, const NamedSizes& sizes) : scanner_(text), sizes_(sizes) {}

  double Sum() {
    for (double value = Product();;) {
      if (scanner_.Take("+")) {
        value += Product();
      } else if (scanner_.Take("-")) {
        value -= Product();
      } else {
        return value;
      }
    }
  }

  bool IsBrokenComparison() {
    const double left = Sum();
    if (scanner_.Take(">=")) return left < Sum();
    if (scanner_.Take("<=")) return left > Sum();
    if (scanner_.Take(">")) return left <= Sum();
    if (scanner_.Take("<")) return left >= Sum();
    return scanner_.Take("==") && std::fabs(left - Sum()) > 0;
  }

  // The names that it has used, and the last that it lacked.
  NamedSizes used;
  std::string unknown;

 private:
  static constexpr int kMaxDepth = 100;

  static double Apply(std::string_view function, double a, double b) {
    if (std::isnan(a) || std::isnan(b)) return NAN;
    if (function == "floordiv") return std::floor(a / b);
    if (function == "mod") return a - b * std::floor(a / b);
    return function == "max" ? std::max(a, b) : function == "min" ? std::min(a, b) : NAN;
  }

  double Product() {
    for (double value = Factor();;) {
      if (scanner_.Take("*")) {
        value *= Factor();
      } else if (scanner_.Take("//")) {
        value = Apply("floordiv", value, Factor());
      } else if (scanner_.Take("%")) {
        value = Apply("mod", value, Factor());
      } else {
        return value;
      }
    }
  }

  double Factor() {
    if (const auto number = scanner_.TakeInteger<uint32_t>()) return *number;
    std::string name;
    for (const unsigned char c : scanner_.Rest()) {
      if (!std::isalnum(c) && c != '_') break;
      name += static_cast<char>(c);
    }
    scanner_.Skip(name.size());
    if (scanner_.Take("(")) return ++brackets_ > kMaxDepth ? NAN : InBrackets(name);
    const auto found = sizes_.find(name);
    if (found != sizes_.end()) return static_cast<double>(used[name] = found->second);
    unknown = name;
    return NAN;
  }

  double InBrackets(const std::string& function) {
    double value = Sum();
    if (!function.empty()) value = Apply(function, value, scanner_.Take(",") ? Sum() : NAN);
    return scanner_.Take(")") ? value : NAN;
  }

  Scanner scanner_;
  const NamedSizes& sizes_;
  int brackets_ = 0;
};

// As JAX does, it takes each name from a dimension that is linear in it.
bool SolveFor(const std::string& dimension, int64_t size, NamedSizes& sizes) {
  SizeExpression probe(dimension, sizes);
  probe.Sum();
  if (probe.unknown.empty()) return false;
  NamedSizes trial = sizes;
  const auto at = [&](int64_t value) {
    trial[probe.unknown] = value;
    return SizeExpression(dimension, trial).Sum();
  };
  const double value = (static_cast<double>(size) - at(0)) / (at(1) - at(0));
  if (!(value >= 1 && value < 1e15) || at(static_cast<int64_t>(value)) != size) return false;
  sizes = trial;
  return true;
}

}  // namespace

Result<> CheckConstraints(const Manifest& manifest, const std::vector<Shape>& shapes) {
  NamedSizes sizes = manifest.dims;
  for (bool has_found_more = !manifest.constraints.empty(); std::exchange(has_found_more, false);) {
    for (const TensorSpec& spec : manifest.signature.inputs) {
      for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
        if (spec.shape[axis] == TensorSpec::kOpen)
          has_found_more |= SolveFor(spec.symbols[axis], shapes[spec.index][axis], sizes);
      }
    }
  }
  for (const std::string& constraint : manifest.constraints) {
    SizeExpression expression(constraint, sizes);
    if (!expression.IsBrokenComparison()) continue;
    std::vector<std::string> values;
    for (const auto& [name, size] : expression.used)
      values.push_back(name + " = " + std::to_string(size));
    return Error{"the sizes break the constraint " + constraint + ", since " + Join(values)};
  }
  return {};
}

}  // namespace rules_jax
