#include "cc_consumer/loader/cache_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <tuple>
#include <vector>

#include "cc_consumer/formats/file.h"

namespace rules_jax::cache_directory {
namespace {

constexpr std::string_view kEntry = ".rules_jax_cache";
constexpr std::string_view kPartial = ".rules_jax_partial";

bool WriteAll(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

// A writer holds a lock on its file for as long as it lives.
void RemoveIfAbandoned(const std::string& path) {
  const Descriptor file{open(path.c_str(), O_RDWR | O_CLOEXEC)};
  if (file.number >= 0 && flock(file.number, LOCK_EX | LOCK_NB) == 0) unlink(path.c_str());
}

}  // namespace

Result<> Prepare(const std::string& directory) {
  std::filesystem::path partial;
  for (const auto& part : std::filesystem::path(directory)) mkdir((partial /= part).c_str(), 0700);
  struct stat status;
  if (stat(directory.c_str(), &status) || !S_ISDIR(status.st_mode) || !(status.st_mode & S_IWOTH))
    return {};
  return Error{"anyone may write to the cache directory " + directory +
               ", and its entries are machine code. Run `chmod o-w` on it, or choose another"};
}

std::string EntryPath(const std::string& directory, const std::string& key) {
  return directory + "/" + key + std::string(kEntry);
}

void MarkUsed(const std::string& path) {
  // The file system's own clock ticks too slowly to order quick uses.
  timespec now[2];
  clock_gettime(CLOCK_REALTIME, &now[0]);
  now[1] = now[0];
  if (utimensat(AT_FDCWD, path.c_str(), now, 0)) utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

Result<> Write(const std::string& path, std::string_view header, std::string_view executable) {
  std::string partial = path + ".XXXXXX" + std::string(kPartial);
  const Descriptor file{mkostemps(partial.data(), kPartial.size(), O_CLOEXEC)};
  if (file.number < 0) return Error{std::strerror(errno)};
  flock(file.number, LOCK_EX);
  fchmod(file.number, 0644);  // The directory decides who reads it.
  // No fsync: after a power cut, the checksum tells.
  if (WriteAll(file.number, header) && WriteAll(file.number, executable) &&
      rename(partial.c_str(), path.c_str()) == 0) {
    MarkUsed(path);
    return {};
  }
  const Error error{std::strerror(errno)};
  unlink(partial.c_str());
  return error;
}

void Trim(const std::string& directory, uint64_t max_bytes) {
  // When it was used, its size and its path.
  std::vector<std::tuple<std::pair<time_t, long>, uint64_t, std::string>> entries;
  uint64_t total = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator file(directory, error), end; !error && file != end;
       file.increment(error)) {
    const std::filesystem::path& path = file->path();
    struct stat status;
    if (path.extension() == kPartial) {
      RemoveIfAbandoned(path);
    } else if (path.extension() == kEntry && stat(path.c_str(), &status) == 0) {
      const auto size = static_cast<uint64_t>(status.st_size);
      entries.emplace_back(std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec), size,
                           path.string());
      total += size;
    }
  }
  std::sort(entries.begin(), entries.end());
  for (const auto& [used, size, path] : entries) {
    if (total <= max_bytes) break;
    unlink(path.c_str());
    total -= size;
  }
}

}  // namespace rules_jax::cache_directory
