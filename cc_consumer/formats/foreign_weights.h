// Names the files that people mistake for weights, as the exporter's foreign_formats.py does.
#pragma once

#include <string>
#include <string_view>

#include "cc_consumer/result.h"

namespace rules_jax {

// "it is WHAT", and then the formats that work.
Error NotWeights(std::string_view what);

// Fails for a directory or one of Orbax's own files, and names the command that converts them.
Result<> RefuseOrbax(const std::string& path);

// What a file with these first bytes is, for NotWeights.
std::string_view ForeignFile(const std::string& path, std::string_view start);
// What a zip archive with this entry is, or nothing if it may be a .npz.
std::string_view ForeignArchive(std::string_view entry);

}  // namespace rules_jax
