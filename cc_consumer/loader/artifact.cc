#include "cc_consumer/loader/artifact.h"

#include <algorithm>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/loader/jax_export.h"
#include "cc_consumer/loader/program_text.h"

namespace rules_jax {
namespace {

constexpr char kExpected[] =
    "; expected HLO (proto or text), StableHLO (bytecode or text), a serialized jax.export or a "
    "GraphDef, with any text in UTF-8";

Result<> CheckRunnable(std::string_view text) {
  if (HasInCode(text, "is_scheduled=true")) return Error{kRjAlreadyOptimized};
  // Printers shorten large constants by default, and parsers then invent their values.
  if (HasInCode(text, "...") || HasInCode(text, "<__elided__>")) {
    return Error{
        "its large constants were left out when it was printed, so it would compute "
        "wrong numbers. Use the binary file, or text that rules_jax wrote"};
  }
  return {};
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

bool HasOpenSizes(const std::vector<TensorSpec>& specs) {
  return std::any_of(specs.begin(), specs.end(),
                     [](const TensorSpec& spec) { return spec.has_open_sizes(); });
}

bool Artifact::has_open_sizes() const {
  return manifest && HasOpenSizes(manifest->signature.inputs);
}

const char* Artifact::kind() const {
  return is_hlo() ? "HLO" : is_graph() ? "GraphDef" : "StableHLO";
}

Result<Artifact> Inspect(std::string_view bytes) {
  if (bytes.empty()) return Error{std::string("it is empty") + kExpected};
  if (IsJaxExport(bytes)) {
    RJ_ASSIGN_OR_RETURN(Artifact artifact, InspectJaxExport(bytes));
    artifact.digest.actual = Digest::Of(bytes, /*is_text=*/false).actual;
    return artifact;
  }
  const std::optional<RjFormat> text = TextFormat(bytes);
  if (text) bytes = WithoutLeadingComments(bytes);
  Artifact artifact;
  RJ_ASSIGN_OR_RETURN(artifact.manifest, ReadStamp(bytes));
  const std::string stamped = artifact.manifest ? artifact.manifest->format : "";

  if (StartsWith(bytes, kMlirMagic)) {
    artifact.format = kRjStablehlo;
  } else if (text) {
    artifact.format = *text;
    RJ_RETURN_IF_ERROR(CheckRunnable(bytes));
  } else if (stamped == "HLO" || (stamped.empty() && StartsLikeHloProto(bytes))) {
    artifact.format = kRjHloProto;
  } else if (stamped == "TF" || bytes.find("XlaCallModule") != bytes.npos) {
    artifact.format = kRjGraphDef;
  } else if (StartsWith(bytes, "{") && bytes.find("\"format_version\"") != bytes.npos) {
    return Error{"it is a manifest; the program is the .pb or .mlirbc file beside it"};
  } else {
    return Error{std::string("it is not a program, or is cut short") + kExpected};
  }
  if (artifact.is_graph() && !artifact.manifest) {
    return Error{
        "this GraphDef has no rules_jax stamp, so its inputs and outputs are unknown. It "
        "is cut short, or another tool wrote it; build it with jax_to_tf"};
  }
  artifact.digest = Digest::Of(bytes, text.has_value());
  return artifact;
}

Result<> CheckIntact(const Artifact& artifact) {
  const Digest& digest = artifact.digest;
  const bool has_digest =
      digest.is_recorded || (artifact.manifest && artifact.manifest->has_digest);
  if (!has_digest || digest.matches) return {};
  return Error{
      "it is damaged, cut short or edited: its digest does not match. Build or copy it again. If "
      "you edited it on purpose, pass --allow_edited (ProgramOptions::allow_edited)"};
}

Result<int> PlatformIndex(const Artifact& artifact, const std::string& platform) {
  if (!artifact.manifest) return -1;
  const std::vector<std::string>& all = artifact.manifest->platforms;
  const auto found = std::find(all.begin(), all.end(), platform);
  if (found != all.end()) return all.size() > 1 ? static_cast<int>(found - all.begin()) : -1;
  return Error{"it was exported for " + Join(all) + " but would run on " + platform + "; add \"" +
               platform + "\" to its `platforms`, or choose the device with --plugin"};
}

Result<> CheckWriter(const Artifact& artifact, const std::string& xla) {
  const std::optional<Manifest>& manifest = artifact.manifest;
  if (!artifact.is_hlo()) return {};
  const std::string accepted[] = {
      xla,
#include "cc_consumer/loader/earlier_xlas.inc"
  };
  if (manifest && std::count(std::begin(accepted), std::end(accepted), manifest->xla)) return {};
  return Error{"this HLO was written by " +
               (manifest ? "the XLA of " + manifest->xla
                         : "an unknown XLA (it has no rules_jax stamp, or is cut short)") +
               ", but would run on the XLA of " + xla +
               ", and HLO is not portable between them. Build it again with jax_to_hlo, or ship "
               "StableHLO (jax_to_stablehlo), or take the risk with --allow_xla_mismatch "
               "(ProgramOptions::allow_xla_mismatch)"};
}

}  // namespace rules_jax
