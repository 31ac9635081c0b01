#include "cc_consumer/formats/manifest.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/tensor_memory.h"

namespace rules_jax {
namespace {

constexpr std::string_view kStampStart = "rules_jax.stamp:{";
constexpr size_t kMaxStampBytes = 64 << 20;

std::string Unescape(std::string_view stamp) {
  std::string json;
  for (size_t i = 0; i < stamp.size(); ++i) {
    unsigned char c = stamp[i] == '`' ? '"' : stamp[i];
    if (c == '%' && i + 2 < stamp.size()) {
      std::from_chars(&stamp[i + 1], &stamp[i + 1] + 2, c, 16);
      i += 2;
    }
    json += c;
  }
  return json;
}

Result<std::vector<TensorSpec>> ParseSpecs(const Json& list) {
  if (list.type != Json::Type::kArray) return Error{"it lacks inputs or outputs"};
  std::vector<TensorSpec> specs;
  for (const Json& item : list.items) {
    TensorSpec& spec = specs.emplace_back();
    spec.index = specs.size() - 1;
    spec.name = item["name"].string;
    spec.donated = item["donated"].boolean;
    spec.weights_argument = item["weight"]["argument"].string;
    spec.weights_key = item["weight"]["key"].string;
    const auto dtype = DTypeFromName(item["dtype"].string);
    if (!dtype || spec.name.empty() || item["shape"].type != Json::Type::kArray) {
      return Error{"an input or output lacks its name, dtype or shape"};
    }
    spec.dtype = *dtype;
    Shape smallest;
    for (const Json& size : item["shape"].items) {
      spec.shape.push_back(size.integer.value_or(TensorSpec::kOpen));
      spec.symbols.push_back(size.string);
      smallest.push_back(size.string.empty() ? spec.shape.back() : 1);
    }
    RJ_RETURN_IF_ERROR(CheckedByteSize(spec.dtype, smallest));
  }
  return specs;
}

HiddenChecks::Message ParseCheckMessage(const Json& json) {
  HiddenChecks::Message message;
  message.source = json["source"].string;
  for (const Json& code : json["codes"].items) message.codes.push_back(code.integer.value_or(-1));
  message.parts = ParseMessageParts(json["parts"]);
  return message;
}

Result<HiddenChecks> ParseHiddenChecks(const Json& json, const std::vector<TensorSpec>& outputs) {
  HiddenChecks checks;
  size_t first = outputs.size();
  while (first && json["outputs"].items[first - 1]["check"].string == "hidden") --first;
  checks.num_outputs = outputs.size() - first;
  if (!checks.num_outputs) return checks;

  const Error damaged{"its checks do not fit its outputs"};
  if (json["checks"].items.empty()) return damaged;
  const Json& error = json["checks"].items[0];
  for (const Json& slot : error["slots"].items) {
    std::vector<const Json*> numbers = {&slot["failed"], &slot["code"]};
    for (const Json& value : slot["values"].items) numbers.push_back(&value);
    std::vector<size_t>& indices = checks.slots.emplace_back();
    for (const Json* number : numbers) {
      const auto index = static_cast<uint64_t>(number->integer.value_or(-1));
      if (index < first || index >= outputs.size()) return damaged;
      indices.push_back(static_cast<size_t>(index));
    }
    const std::string code = outputs[indices[1]].TypeString();
    if (outputs[indices[0]].TypeString() != "pred[]" || (code != "s32[]" && code != "s64[]")) {
      return damaged;
    }
  }
  if (checks.slots.empty()) return damaged;
  for (const Json& message : error["messages"].items) {
    checks.messages.push_back(ParseCheckMessage(message));
  }
  return checks;
}

Result<Manifest> ParseManifest(const Json& json) {
  Manifest manifest;
  manifest.format = json["format"].string;
  manifest.xla = json["xla"].string;
  manifest.jax = json["jax"].string;
  for (const Json& platform : json["platforms"].items)
    manifest.platforms.push_back(platform.string);
  RJ_ASSIGN_OR_RETURN(manifest.signature.inputs, ParseSpecs(json["inputs"]));
  RJ_ASSIGN_OR_RETURN(manifest.signature.outputs, ParseSpecs(json["outputs"]));
  RJ_ASSIGN_OR_RETURN(manifest.checks, ParseHiddenChecks(json, manifest.signature.outputs));
  for (const Json& output : json["outputs"].items) {
    manifest.output_nodes.push_back(output["node"].string);
  }
  for (const Json& text : json["constraints"].items) manifest.constraints.push_back(text.string);
  const Json& dims = json["dims"];
  for (size_t i = 0; i < dims.keys.size(); ++i)
    manifest.dims[dims.keys[i]] = dims.items[i].integer.value_or(0);
  manifest.has_digest = !json["digest"].string.empty();
  manifest.needs_lapack = !json["needs"]["lapack"].items.empty();
  manifest.prints = json["needs"]["prints"].boolean;
  const Json& custom_calls = json["needs"]["custom_calls"];
  for (size_t i = 0; i < custom_calls.keys.size(); ++i) {
    manifest.custom_calls[custom_calls.keys[i]] = custom_calls.items[i].string;
  }
  return manifest;
}

}  // namespace

std::vector<HiddenChecks::Part> ParseMessageParts(const Json& json) {
  constexpr int64_t kMaxPrecision = 30, kMaxWidth = 100;
  std::vector<HiddenChecks::Part> parts;
  for (const Json& item : json.items) {
    HiddenChecks::Part& part = parts.emplace_back();
    part.text = item.string;
    if (const auto value = item["value"].integer) part.value = static_cast<size_t>(*value);
    part.index = item["index"].integer.value_or(-1);
    part.notation = *item["notation"].string.c_str();
    part.precision = static_cast<int>(
        std::clamp<int64_t>(item["precision"].integer.value_or(0), 0, kMaxPrecision));
    part.padding = *item["padding"].string.c_str();
    part.width =
        static_cast<size_t>(std::clamp<int64_t>(item["width"].integer.value_or(0), 0, kMaxWidth));
  }
  return parts;
}

Result<std::optional<Manifest>> ReadStamp(std::string_view artifact) {
  const auto* found = static_cast<const char*>(
      memmem(artifact.data(), artifact.size(), kStampStart.data(), kStampStart.size()));
  if (!found) return std::optional<Manifest>();
  const std::string_view rest =
      artifact.substr(found - artifact.data() + kStampStart.size() - 1, kMaxStampBytes);
  const std::string damaged = "its stamp is cut short or damaged, so build or copy it again";
  const size_t end = rest.find(';');
  if (end == rest.npos) return Error{damaged};
  RJ_ASSIGN_OR_RETURN(const Json json,
                      InContext(damaged, Json::Parse(Unescape(rest.substr(0, end)))));

  const int64_t version = json["format_version"].integer.value_or(0);
  if (version < 1) return Error{damaged + ": it has no format version"};
  if (version > Manifest::kFormatVersion) {
    return Error{"it has format version " + std::to_string(version) +
                 ", but this rules_jax reads up to " + std::to_string(Manifest::kFormatVersion) +
                 ". Update rules_jax, or build the program again with this one"};
  }
  RJ_ASSIGN_OR_RETURN(Manifest manifest, InContext(damaged, ParseManifest(json)));
  return std::optional<Manifest>(std::move(manifest));
}

}  // namespace rules_jax
