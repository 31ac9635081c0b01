// What can be learnt about an artifact before XLA sees it.
#pragma once

#include <optional>
#include <string_view>

#include "cc_consumer/formats/digest.h"
#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/xla/c_api.h"

namespace rules_jax {

struct Artifact {
  RjFormat format = kRjHloProto;
  std::optional<Manifest> manifest;
  Digest digest;

  bool is_hlo() const { return format == kRjHloProto || format == kRjHloText; }
  bool is_graph() const { return format == kRjGraphDef || format == kRjGraphDefText; }
  bool has_open_sizes() const;
  // "HLO", "StableHLO" or "GraphDef".
  const char* kind() const;
};

// Tells the format by content, reads the stamp, and refuses text that has lost its constants.
Result<Artifact> Inspect(std::string_view bytes);

// Refuses a file that has changed since it was written.
Result<> CheckIntact(const Artifact& artifact);

// Refuses a program that was not exported for `platform`. Otherwise gives the value of its hidden
// first parameter, or -1 if it has none.
Result<int> PlatformIndex(const Artifact& artifact, const std::string& platform);

// Refuses HLO that neither `xla` nor an earlier pin wrote.
Result<> CheckWriter(const Artifact& artifact, const std::string& xla);

}  // namespace rules_jax
