#include "cc_consumer/formats/json.h"

// Under another name and hidden, it cannot meet a version that the user links.
#define nlohmann rules_jax_nlohmann
#define JSON_NO_IO
#include <nlohmann/json.hpp>

namespace rules_jax {
namespace {

// Builds our own tree, which keeps the order of keys and any key that appears twice.
class TreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  bool null() override { return Add(Json::Type::kNull); }
  bool boolean(bool value) override { return Add(Json::Type::kBool)->boolean = value, true; }
  bool number_integer(int64_t value) override {
    return Add(Json::Type::kNumber)->integer = value, true;
  }
  bool number_unsigned(uint64_t value) override {
    return value > INT64_MAX ? number_float(0, {}) : number_integer(value);
  }
  bool number_float(double, const std::string&) override { return Add(Json::Type::kNumber); }
  bool string(std::string& value) override {
    return Add(Json::Type::kString)->string.swap(value), true;
  }
  bool binary(binary_t&) override { return false; }
  bool key(std::string& name) override { return open_.back()->keys.push_back(name), true; }
  bool start_object(size_t) override { return Open(Json::Type::kObject); }
  bool start_array(size_t) override { return Open(Json::Type::kArray); }
  bool end_object() override { return open_.pop_back(), true; }
  bool end_array() override { return open_.pop_back(), true; }
  bool parse_error(size_t position, const std::string&, const nlohmann::json::exception&) override {
    error = "it is not valid JSON at character " + std::to_string(position);
    return false;
  }

  Json root;
  std::string error;

 private:
  Json* Add(Json::Type type) {
    Json* added = open_.empty() ? &root : &open_.back()->items.emplace_back();
    added->type = type;
    return added;
  }

  bool Open(Json::Type type) {
    open_.push_back(Add(type));
    if (open_.size() > Json::kMaxDepth) error = "it is nested more than 64 deep";
    return error.empty();
  }

  std::vector<Json*> open_;
};

}  // namespace

Result<Json> Json::Parse(std::string_view text) {
  TreeBuilder builder;
  if (!nlohmann::json::sax_parse(text, &builder)) return Error{builder.error};
  return std::move(builder.root);
}

const Json& Json::operator[](std::string_view key) const {
  static const Json& null = *new Json;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (keys[i] == key) return items[i];
  }
  return null;
}

std::string JsonQuote(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace rules_jax

#undef nlohmann
