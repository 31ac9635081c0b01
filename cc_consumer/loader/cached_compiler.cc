#include "cc_consumer/loader/cached_compiler.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <memory>

#include "cc_consumer/formats/cache_entry.h"
#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/sha256.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/floating_point.h"
#include "cc_consumer/internal/huge_pages.h"
#include "cc_consumer/internal/tensor_memory.h"
#include "cc_consumer/loader/cache_directory.h"

namespace rules_jax {
namespace {

// Raise it when this library comes to compile the same source, with the same XLA, differently.
constexpr char kRevision[] = "1";

using Clock = std::chrono::steady_clock;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

std::string CachedCompiler::Key(const Source& source, const Backend::Fingerprint& fingerprint) {
  std::string shapes;
  for (const Shape& shape : source.shapes) shapes += ShapeString(shape);
  Sha256 hash;
  for (const std::string& part :
       {std::string(kRevision), source.artifact.digest.actual, shapes, fingerprint.compiler,
        fingerprint.options, fingerprint.hardware}) {
    hash.Add(std::to_string(part.size()) + ":").Add(part);
  }
  return hash.Finish();
}

Compiled CachedCompiler::Compile(const Source& source) const {
  // XLA parses and folds constants on this thread.
  const DefaultFloatMode float_mode;
  if (!cache_) return backend_->Compile(source);
  Record(&CacheStats::compile_requests, std::string("asked for ") + source.artifact.kind());
  const std::string& directory = cache_->options().directory;
  if (directory.empty()) return backend_->Compile(source);
  if (!backend_->CanSerialize(source.artifact)) {
    Record(nullptr, "not used: this backend cannot serialize the executable");
    return backend_->Compile(source);
  }

  RJ_RETURN_IF_ERROR(cache_directory::Prepare(directory));
  const std::string key = Key(source, backend_->fingerprint());
  const Compiled loaded = Load(source, key);
  if (loaded.ok()) return loaded;
  Record(nullptr, "no usable entry: " + loaded.error());

  const Clock::time_point start = Clock::now();
  const Compiled compiled = backend_->Compile(source);
  if (compiled.ok()) Store(**compiled, key, SecondsSince(start));
  return compiled;
}

Compiled CachedCompiler::Load(const Source& source, const std::string& key) const {
  const Clock::time_point start = Clock::now();
  const std::string path = cache_directory::EntryPath(cache_->options().directory, key);
  // Not FileContent, which refuses a file whose time changes during the read. Every other reader
  // of this entry changes that time, and the checksum already shows whether the bytes are whole.
  RJ_ASSIGN_OR_RETURN(const File file, File::Open(path));
  const std::unique_ptr<char, void (*)(void*)> bytes(
      static_cast<char*>(
          AllocateToFill(std::max<size_t>(file.size(), 1), alignof(std::max_align_t))),
      std::free);
  if (!bytes) return Error{"cannot read " + path + ": it does not fit in memory"};
  RJ_RETURN_IF_ERROR(InContext(path, file.ReadInto(bytes.get(), 0, file.size())));
  RJ_ASSIGN_OR_RETURN(const CacheEntry entry,
                      InContext(path, CacheEntry::Parse({bytes.get(), file.size()}, key)));
  RJ_ASSIGN_OR_RETURN(auto executable,
                      InContext(path, backend_->Deserialize(source, entry.executable)));
  cache_directory::MarkUsed(path);
  Record(&CacheStats::cache_hits, "loaded " + path,
         std::max(0.0, entry.compile_microseconds / 1e6 - SecondsSince(start)));
  return executable;
}

void CachedCompiler::Store(const Executable& executable, const std::string& key,
                           double seconds) const {
  const CacheOptions& options = cache_->options();
  if (seconds < options.min_compile_seconds) {
    return Record(&CacheStats::cache_skipped,
                  "not stored: it compiled in " + std::to_string(seconds) + " s");
  }
  const Result<std::string> bytes = executable.Serialize();
  if (!bytes.ok()) return Record(&CacheStats::cache_errors, "cannot serialize: " + bytes.error());
  const std::string header = CacheEntry{static_cast<uint64_t>(seconds * 1e6), *bytes}.Header(key);
  const uint64_t size = header.size() + bytes->size();
  if (size < options.min_entry_bytes || size > options.max_bytes) {
    return Record(&CacheStats::cache_skipped,
                  "not stored: it has " + std::to_string(size) + " bytes");
  }

  const std::string path = cache_directory::EntryPath(options.directory, key);
  cache_directory::Trim(options.directory, options.max_bytes - size);
  const Result<> written = cache_directory::Write(path, header, *bytes);
  if (!written.ok())
    return Record(&CacheStats::cache_errors, "cannot write " + path + ": " + written.error());
  Record(&CacheStats::cache_misses, "stored " + path);
}

void CachedCompiler::Record(uint64_t CacheStats::* counter, const std::string& line,
                            double seconds_saved) const {
  if (cache_->options().log) cache_->options().log(line);
  const std::lock_guard lock(cache_->mutex_);
  if (counter) ++(cache_->stats_.*counter);
  cache_->stats_.compile_time_saved_sec += seconds_saved;
}

}  // namespace rules_jax
