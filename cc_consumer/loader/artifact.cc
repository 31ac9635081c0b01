#include "cc_consumer/loader/artifact.h"

#include <algorithm>

#include "cc_consumer/errors.h"
#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/scanner.h"

namespace rules_jax {
namespace {

constexpr char kExpected[] =
    "; expected HLO (proto or text), StableHLO (bytecode or text) or a GraphDef";

std::optional<RjFormat> TextFormat(std::string_view bytes) {
  Scanner scanner(bytes);
  while (scanner.Take("//"))
    scanner.Skip(std::min(scanner.Rest().find('\n'), scanner.Rest().size()));
  if (scanner.Take("HloModule")) return kRjHloText;
  if (scanner.Take("node {")) return kRjGraphDefText;
  for (const char* start : {"module ", "#loc", "func.func", "\"builtin.module\""}) {
    if (scanner.Take(start)) return kRjStablehlo;
  }
  return std::nullopt;
}

// Printers shorten large constants by default, and parsers then invent their values.
bool HasElidedConstant(std::string_view text) {
  if (text.find("{...}") == text.npos && text.find("<__elided__>") == text.npos) return false;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') quoted = !quoted;
    if (quoted && text[i] == '\\') ++i;
    if (!quoted &&
        (StartsWith(text.substr(i), "{...}") || StartsWith(text.substr(i), "<__elided__>"))) {
      return true;
    }
  }
  return false;
}

// An HloModuleProto starts with two strings: its own name and that of its entry computation.
bool StartsLikeHloProto(std::string_view bytes) {
  if (!StartsWith(bytes, "\x0a")) return false;
  const uint64_t low = ReadLittleEndian(bytes, 1, 1);
  const uint64_t next =
      low < 0x80 ? 2 + low : 3 + (low & 0x7f) + (ReadLittleEndian(bytes, 2, 1) << 7);
  return ReadLittleEndian(bytes, next, 1) == 0x12;
}

}  // namespace

bool Artifact::has_open_sizes() const {
  return manifest &&
         std::any_of(manifest->signature.inputs.begin(), manifest->signature.inputs.end(),
                     [](const TensorSpec& spec) { return spec.has_open_sizes(); });
}

const char* Artifact::kind() const {
  if (format == kRjHloProto || format == kRjHloText) return "HLO";
  return format == kRjStablehlo ? "StableHLO" : "GraphDef";
}

Result<Artifact> Inspect(std::string_view bytes) {
  if (bytes.empty()) return Error{std::string("it is empty") + kExpected};
  Artifact artifact;
  RJ_ASSIGN_OR_RETURN(artifact.manifest, ReadStamp(bytes));
  const std::string stamped = artifact.manifest ? artifact.manifest->format : "";

  if (StartsWith(bytes, "ML\xefR")) {
    artifact.format = kRjStablehlo;
  } else if (const auto text = TextFormat(bytes)) {
    artifact.format = *text;
    if (HasElidedConstant(bytes)) {
      return Error{
          "its large constants were left out when it was printed, so it would compute "
          "wrong numbers. Use the binary file, or text that rules_jax wrote"};
    }
  } else if (stamped == "HLO" || (stamped.empty() && StartsLikeHloProto(bytes))) {
    artifact.format = kRjHloProto;
  } else if (stamped == "TF" || bytes.find("XlaCallModule") != bytes.npos) {
    artifact.format = kRjGraphDef;
  } else if (StartsWith(bytes, "{") && bytes.find("\"format_version\"") != bytes.npos) {
    return Error{"it is a manifest; the program is the .pb or .mlirbc file beside it"};
  } else {
    return Error{std::string("it is not a program, or is cut short") + kExpected};
  }
  return artifact;
}

Result<> CheckRunnable(const Artifact& artifact, const std::string& xla, bool allow_xla_mismatch) {
  const std::optional<Manifest>& manifest = artifact.manifest;
  const std::string_view kind = artifact.kind();
  if (kind == "GraphDef" && !manifest) {
    return Error{
        "this GraphDef has no rules_jax stamp, so its inputs and outputs are unknown. It "
        "is cut short, or another tool wrote it; build it with jax_to_tf"};
  }
  if (manifest && !std::count(manifest->platforms.begin(), manifest->platforms.end(), "cpu")) {
    return Error{"it was exported for " + Join(manifest->platforms) +
                 " but would run on the CPU; add \"cpu\" to its `platforms`"};
  }
  if (kind != "HLO" || allow_xla_mismatch || (manifest && manifest->xla == xla)) return {};
  return Error{"this HLO was written by " +
               (manifest ? "the XLA of " + manifest->xla
                         : "an unknown XLA (it has no rules_jax stamp, or is cut short)") +
               ", but would run on the XLA of " + xla +
               ", and HLO is not portable between them. Build it again with jax_to_hlo, or ship "
               "StableHLO (jax_to_stablehlo), or take the risk with --allow_xla_mismatch "
               "(ProgramOptions::allow_xla_mismatch)"};
}

}  // namespace rules_jax
