// An executable as bytes. XLA copies each constant six times when it loads one, so large constants
// are stored apart, and the stored program takes them as parameters after its own.
#pragma once

#include <vector>

#include "cc_consumer/xla/executable.h"
#include "xla/client/local_client.h"

namespace rules_jax::xla_library {

struct StoredExecutable {
  static absl::StatusOr<std::string> Write(xla::LocalClient& client,
                                           xla::LocalExecutable& executable);
  static absl::StatusOr<StoredExecutable> Read(xla::LocalClient& client, std::string_view bytes);

  std::unique_ptr<xla::LocalExecutable> executable;
  // The values of the last parameters, which lie in `memory`.
  std::vector<void*> constants = {};
  Buffer memory = nullptr;
};

}  // namespace rules_jax::xla_library
