#pragma once

#include <cerrno>
#include <fstream>
#include <string>

#include "absl/status/status.h"

namespace rules_jax::xla_library {

// A later call may have reset errno, and Abseil would make a success of 0.
inline absl::Status FileError(const std::string& what) {
  return absl::ErrnoToStatus(errno ? errno : EIO, what);
}

// Fails if any write to any of them has. `where` completes "cannot write".
template <typename... Files>
absl::Status Close(const std::string& where, Files&... files) {
  (files.close(), ...);
  return (files.good() && ...) ? absl::OkStatus() : FileError("cannot write " + where);
}

}  // namespace rules_jax::xla_library
