// The manifest, which travels inside each artifact as a stamp. docs/formats.md defines both.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cc_consumer/formats/json.h"
#include "cc_consumer/signature.h"

namespace rules_jax {

// The checkify.Error that the export added to the outputs. native/checks.h explains the fields.
struct HiddenChecks {
  struct Part {
    std::string text;
    std::optional<size_t> value;
    int64_t index = -1;
    char notation = 0;
    int precision = 0;
    char padding = 0;
    size_t width = 0;
  };
  struct Message {
    std::vector<int64_t> codes;
    std::string source;
    std::vector<Part> parts;
  };

  // They are the last ones.
  size_t num_outputs = 0;
  // For each slot, the indices of its outputs.
  std::vector<std::vector<size_t>> slots;
  std::vector<Message> messages;
};

struct Manifest {
  static constexpr int kFormatVersion = 1;

  std::string format;
  std::string xla;
  std::string jax;
  std::vector<std::string> platforms;
  // With the hidden outputs.
  Signature signature;
  HiddenChecks checks;
  // The conditions on open sizes, and the fixed sizes that they name.
  std::vector<std::string> constraints;
  std::map<std::string, int64_t> dims;
  // In a GraphDef, the node that yields each output.
  std::vector<std::string> output_nodes;
  bool has_digest = false;
  bool needs_lapack = false;
  bool prints = false;
  // The user's handlers: the C symbol for each target.
  std::map<std::string, std::string> custom_calls;
};

// Of a check's message, or of a print's line.
std::vector<HiddenChecks::Part> ParseMessageParts(const Json& parts);

// Finds the stamp without parsing the artifact, so it works on one that this XLA can't parse.
Result<std::optional<Manifest>> ReadStamp(std::string_view artifact);

}  // namespace rules_jax
