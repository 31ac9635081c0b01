// The files of a compilation cache. Any number of processes may do any of this at once.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cc_consumer/result.h"

namespace rules_jax::cache_directory {

// Makes it if it can. Fails only if others could put machine code into it.
Result<> Prepare(const std::string& directory);

std::string EntryPath(const std::string& directory, const std::string& key);
void MarkUsed(const std::string& path);

// Replaces the entry in one step.
Result<> Write(const std::string& path, std::string_view header, std::string_view executable);

// Removes what killed writers left, and then the least recently used entries, to fit `max_bytes`.
void Trim(const std::string& directory, uint64_t max_bytes);

}  // namespace rules_jax::cache_directory
