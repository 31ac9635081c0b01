#include "cc_consumer/formats/literal.h"

#include <cmath>

#include "cc_consumer/formats/scanner.h"
#include "cc_consumer/internal/element.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/floating_point.h"
#include "cc_consumer/internal/tensor_memory.h"

namespace rules_jax {
namespace {

class LiteralParser {
 public:
  LiteralParser(std::string_view text, DType dtype) : scanner_(text), dtype_(dtype) {}

  Result<Tensor> Parse() {
    RJ_ASSIGN_OR_RETURN(Shape shape, ParseValue(0));
    if (!scanner_.Rest().empty()) return scanner_.Expected("the end (an array is written [1, 2])");
    return Tensor::View(dtype_, bytes_.data(), std::move(shape)).ConvertTo(dtype_);
  }

 private:
  Result<Shape> ParseValue(size_t depth) {
    if (!scanner_.Take("[")) {
      RJ_RETURN_IF_ERROR(ParseElement());
      return Shape();
    }
    if (depth == Tensor::kMaxRank) return Error{"it is nested more than 64 deep"};
    Shape row;
    int64_t count = 0;
    for (; !scanner_.Take("]"); ++count) {
      RJ_ASSIGN_OR_RETURN(const Shape next, ParseValue(depth + 1));
      if (count && next != row) {
        return Error{"its rows differ in shape: " + ShapeString(row) + " and " + ShapeString(next)};
      }
      row = next;
      if (!scanner_.Take(",") && scanner_.Rest().substr(0, 1) != "]") {
        return scanner_.Expected("`,` or `]`");
      }
    }
    row.insert(row.begin(), count);
    return row;
  }

  Result<> ParseElement() {
    const std::string_view start = scanner_.Rest();
    Element element{0, 0, IsInexact(dtype_)};
    if (scanner_.Take("true") || scanner_.Take("True")) {
      element.real = 1;
    } else if (!scanner_.Take("false") && !scanner_.Take("False")) {
      const bool in_parentheses = scanner_.Take("(");
      RJ_ASSIGN_OR_RETURN(element, ParseNumber());
      if (scanner_.Take("j")) {
        element = {0, element.real, element.is_inexact};
      } else if (scanner_.Rest().substr(0, 1).find_first_of("+-") == 0) {
        RJ_ASSIGN_OR_RETURN(const Element imaginary, ParseNumber());
        element.imaginary = imaginary.real;
        element.is_inexact &= imaginary.is_inexact;
        if (!scanner_.Take("j")) return scanner_.Expected("`j`");
      }
      if (in_parentheses && !scanner_.Take(")")) return scanner_.Expected("`)`");
    }
    bytes_.resize(bytes_.size() + ByteSize(dtype_));
    if (WriteElement(dtype_, bytes_.data(), bytes_.size() / ByteSize(dtype_) - 1, element))
      return {};
    return Error{"the value " +
                 std::string(start.substr(0, start.size() - scanner_.Rest().size())) +
                 " does not fit in " + DTypeName(dtype_)};
  }

  Result<Element> ParseNumber() {
    scanner_.Take("+");
    const std::optional<Decimal> number = scanner_.TakeDecimal();
    if (!number) return scanner_.Expected("a number");
    if (IsInexact(dtype_)) {
      if (const auto value = number->ToDouble()) return Element{*value, 0, true};
    } else if (const auto magnitude = number->Magnitude()) {
      return Element::Integer(number->is_negative(), *magnitude);
    }
    return Element{NAN};  // As an exact value, it fits in no type.
  }

  Scanner scanner_;
  DType dtype_;
  std::string bytes_;
};

}  // namespace

Result<Tensor> ParseLiteral(std::string_view text, DType dtype) {
  const DefaultFloatMode float_mode;
  return LiteralParser(text, dtype).Parse();
}

}  // namespace rules_jax
