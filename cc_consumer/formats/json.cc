#include "cc_consumer/formats/json.h"

#include <cstdio>

#include "cc_consumer/formats/scanner.h"
#include "cc_consumer/internal/errors.h"

namespace rules_jax {
namespace {

// The code unit of the \uXXXX that starts `text`.
std::optional<uint32_t> CodeUnit(std::string_view text) {
  uint32_t unit = 0;
  if (text.size() < 6 || text.substr(0, 2) != "\\u" ||
      std::from_chars(&text[2], &text[2] + 4, unit, 16).ptr != &text[2] + 4) {
    return std::nullopt;
  }
  return unit;
}

void AppendUtf8(uint32_t code, std::string& text) {
  const int more = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
  constexpr uint32_t kLead[] = {0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(kLead[more] | code >> 6 * more);
  for (int i = more; i--;) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

// Appends the escape that starts `text`, and returns its length, or 0 if it is none.
size_t AppendEscape(std::string_view text, std::string& string) {
  if (const auto unit = CodeUnit(text)) {
    const auto low = *unit >> 10 == 0x36 ? CodeUnit(text.substr(6)) : std::nullopt;
    const bool is_pair = low && *low >> 10 == 0x37;
    AppendUtf8(is_pair ? 0x10000 + ((*unit & 0x3ff) << 10 | (*low & 0x3ff)) : *unit, string);
    return is_pair ? 12 : 6;
  }
  const size_t found = text.size() > 1 ? std::string_view("\"\\/bfnrt").find(text[1]) : text.npos;
  if (found == text.npos) return 0;
  string += "\"\\/\b\f\n\r\t"[found];
  return 2;
}

Result<std::string> ParseString(Scanner& scanner) {
  const std::string_view rest = scanner.Rest();
  if (!scanner.Take("\"")) return scanner.Expected("a string");
  std::string string;
  for (size_t i = 1, length; i < rest.size(); i += length) {
    if (rest[i] == '"') {
      scanner.Skip(i);
      return string;
    }
    length = rest[i] == '\\' ? AppendEscape(rest.substr(i), string) : (string += rest[i], 1);
    if (!length) break;
  }
  return scanner.Expected("a complete string");
}

Result<Json> ParseValue(Scanner& scanner, int depth) {
  if (depth > Json::kMaxDepth) return Error{"it is nested more than 64 deep"};
  Json json;
  if (scanner.Take("null")) return json;
  if ((json.boolean = scanner.Take("true")) || scanner.Take("false")) {
    json.type = Json::Type::kBool;
    return json;
  }
  if (scanner.Rest().substr(0, 1) == "\"") {
    json.type = Json::Type::kString;
    RJ_ASSIGN_OR_RETURN(json.string, ParseString(scanner));
    return json;
  }
  if (const bool is_object = scanner.Take("{"); is_object || scanner.Take("[")) {
    json.type = is_object ? Json::Type::kObject : Json::Type::kArray;
    const std::string end = is_object ? "}" : "]";
    while (!scanner.Take(end)) {
      if (!json.items.empty() && !scanner.Take(","))
        return scanner.Expected("`,` or `" + end + "`");
      if (is_object) {
        RJ_ASSIGN_OR_RETURN(json.keys.emplace_back(), ParseString(scanner));
        if (!scanner.Take(":")) return scanner.Expected("`:`");
      }
      RJ_ASSIGN_OR_RETURN(json.items.emplace_back(), ParseValue(scanner, depth + 1));
    }
    return json;
  }
  Scanner as_integer = scanner;
  const auto integer = as_integer.TakeInteger<int64_t>();
  if (!scanner.TakeDecimal()) return scanner.Expected("a value");
  json.type = Json::Type::kNumber;
  if (as_integer.Rest().size() == scanner.Rest().size()) json.integer = integer;
  return json;
}

}  // namespace

Result<Json> Json::Parse(std::string_view text) {
  Scanner scanner(text);
  Result<Json> json = ParseValue(scanner, 1);
  if (json.ok() && !scanner.Rest().empty()) return scanner.Expected("the end");
  return json;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json& null = *new Json;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (keys[i] == key) return items[i];
  }
  return null;
}

std::string JsonQuote(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text) {
    char escape[8];
    std::snprintf(escape, sizeof escape, c < ' ' || c == '"' || c == '\\' ? "\\u%04x" : "%c", c);
    quoted += escape;
  }
  return quoted + "\"";
}

}  // namespace rules_jax
