// What can be learnt about an artifact before XLA sees it.
#pragma once

#include <optional>
#include <string_view>

#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/xla/c_api.h"

namespace rules_jax {

struct Artifact {
  RjFormat format = kRjHloProto;
  std::optional<Manifest> manifest;

  bool has_open_sizes() const;
  // "HLO", "StableHLO" or "GraphDef".
  const char* kind() const;
};

// Tells the format by content, reads the stamp, and refuses text that has lost its constants.
Result<Artifact> Inspect(std::string_view bytes);

// Refuses a program for another platform, and HLO that `xla` did not write.
Result<> CheckRunnable(const Artifact& artifact, const std::string& xla, bool allow_xla_mismatch);

}  // namespace rules_jax
