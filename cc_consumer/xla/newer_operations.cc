#include "cc_consumer/xla/newer_operations.h"

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace rules_jax::xla_library {
namespace {

// Writes operations on f64 arrays of one shape.
class WideArithmetic {
 public:
  WideArithmetic(std::string_view type, size_t line)
      : type_(type),
        shape_(type.substr(0, type.find_last_of("<x") + 1)),
        wide_(shape_ + "f64>"),
        prefix_(absl::StrCat("%rules_jax.", line, ".")) {}

  bool is_wide() const { return type_ == wide_; }

  std::string Widened(std::string_view value) {
    return Define(absl::StrCat("convert ", value, " : (", type_, ") -> ", wide_));
  }
  std::string Constant(const char* number) {
    return Define(absl::StrCat("constant dense<", number, "> : ", wide_));
  }
  std::string Apply(const char* name, const std::vector<std::string>& operands) {
    return Define(absl::StrCat(name, " ", absl::StrJoin(operands, ", "), " : ", wide_));
  }
  std::string HighHalf(const std::string& x) {
    return Define(absl::StrCat("reduce_precision ", x, ", format = e11m25 : ", wide_));
  }
  std::string IfFinite(const std::string& x, const std::string& otherwise) {
    const std::string flags = shape_ + "i1>";
    const std::string test = Define(absl::StrCat("is_finite ", x, " : (", wide_, ") -> ", flags));
    return Define(
        absl::StrCat("select ", test, ", ", x, ", ", otherwise, " : ", flags, ", ", wide_));
  }
  std::string Finish(std::string_view result, const std::string& value) const {
    return absl::StrCat(text_, result, " = stablehlo.convert ", value, " : (", wide_, ") -> ",
                        type_);
  }

 private:
  std::string Define(const std::string& operation) {
    const std::string name = absl::StrCat(prefix_, text_.size());
    absl::StrAppend(&text_, name, " = stablehlo.", operation, " ");
    return name;
  }

  const std::string type_, shape_, wide_, prefix_;
  std::string text_;
};

// The products of halves are exact, and what adding each one loses is added at the end.
std::string Fma(WideArithmetic& math, const std::string& a, const std::string& b,
                const std::string& c) {
  const auto add = [&](auto x, auto y) { return math.Apply("add", {x, y}); };
  const auto subtract = [&](auto x, auto y) { return math.Apply("subtract", {x, y}); };
  const auto halves = [&](const std::string& x) {
    const std::string high = math.HighHalf(x);
    return std::vector{high, subtract(x, high)};
  };
  const std::string plain = add(math.Apply("multiply", {a, b}), c);
  if (!math.is_wide()) return plain;
  std::string total = c, lost = math.Constant("0.0");
  for (const std::string& x : halves(a)) {
    for (const std::string& y : halves(b)) {
      const std::string term = math.Apply("multiply", {x, y}), sum = add(total, term);
      const std::string taken = subtract(sum, total);
      lost = add(lost, add(subtract(total, subtract(sum, taken)), subtract(term, taken)));
      total = sum;
    }
  }
  return math.IfFinite(add(total, lost), plain);
}

// JAX prints `%0 = stablehlo.fma %a, %b, %c : tensor<3xf32>`, and perhaps a location.
std::optional<std::string> Respelled(std::string_view line, size_t number) {
  const std::vector<std::string_view> words =
      absl::StrSplit(line, absl::ByAnyChar(" ,"), absl::SkipEmpty());
  if (words.size() < 6 || words[1] != "=") return std::nullopt;
  const bool is_fma = words[2] == "stablehlo.fma", is_exp2 = words[2] == "stablehlo.exp2";
  const size_t colon = is_fma ? 6 : 4;
  if ((!is_fma && !is_exp2 && words[2] != "stablehlo.log2") || words.size() < colon + 2 ||
      words[colon] != ":" || absl::StrContains(words[colon + 1], "complex")) {
    return std::nullopt;
  }
  const std::string_view type = words[colon + 1];
  WideArithmetic math(type, number);
  const std::string x = math.Widened(words[3]);
  std::string value;
  if (is_fma) {
    const std::string b = math.Widened(words[4]);
    value = Fma(math, x, b, math.Widened(words[5]));
  } else if (is_exp2) {
    value = math.Apply("power", {math.Constant("2.0"), x});
  } else {
    value = math.Apply("multiply", {math.Apply("log", {x}), math.Constant("1.4426950408889634")});
  }
  const std::string_view location = line.substr(type.data() + type.size() - line.data());
  return absl::StrCat(math.Finish(words[0], value), location);
}

}  // namespace

std::optional<std::string> InOlderOperations(std::string_view module) {
  if (absl::StartsWith(module, "ML\xefR")) return std::nullopt;  // Bytecode.
  std::string text;
  size_t number = 0, copied = 0;
  for (const std::string_view line : absl::StrSplit(module, absl::ByAnyChar("\r\n"))) {
    const std::optional<std::string> respelled = Respelled(line, ++number);
    if (!respelled) continue;
    const size_t start = line.data() - module.data();
    absl::StrAppend(&text, module.substr(copied, start - copied), *respelled);
    copied = start + line.size();
  }
  if (!copied) return std::nullopt;
  return text.append(module.substr(copied));
}

}  // namespace rules_jax::xla_library
