#include "cc_consumer/formats/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/huge_pages.h"

namespace rules_jax {
namespace {

constexpr bool kIs32Bits = sizeof(size_t) < 8;
// A string doubles as it grows, and a 32-bit target has no room for more.
constexpr size_t kMaxPipeMegabytes = kIs32Bits ? 512 : 2048;
constexpr uint64_t kMaxMemoryBytes = PTRDIFF_MAX;
// macOS refuses to read 2 GB at once.
constexpr size_t kMaxReadBytes = 1 << 30;
constexpr char kChanged[] = "it changed while it was being read; load it again once it is saved";

std::atomic<const char*> partial_file = nullptr;

Error SystemError(const char* action, const std::string& path) {
  return Error{std::string("cannot ") + action + " " + path + ": " + std::strerror(errno)};
}

std::pair<int64_t, int64_t> ModificationTime(const struct stat& status) {
#ifdef __APPLE__
  return {status.st_mtimespec.tv_sec, status.st_mtimespec.tv_nsec};
#else
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
#endif
}

// Differs between processes that run at the same time.
std::string ProcessTag() {
#ifdef __wasi__
  return std::to_string(arc4random());
#else
  return std::to_string(getpid());
#endif
}

}  // namespace

Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

struct File::Opened {
  Descriptor descriptor{-1};
  struct stat status;
  std::string stream;
};

Result<File> File::Open(const std::string& path) {
  const auto opened = std::make_shared<Opened>();
  const int number = opened->descriptor.number = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (number < 0 || fstat(number, &opened->status)) return SystemError("read", path);
  // The files of /proc are regular, but have no size.
  const bool has_size = S_ISREG(opened->status.st_mode) && opened->status.st_size;
  char chunk[1 << 14];
  for (ssize_t count; !has_size && (count = read(number, chunk, sizeof chunk));) {
    if (count < 0 && errno != EINTR) return SystemError("read", path);
    if (count > 0) opened->stream.append(chunk, count);
    if (opened->stream.size() > kMaxPipeMegabytes << 20) {
      return Error{path + " is a stream of more than " + (kIs32Bits ? "512 MB" : "2 GB")};
    }
  }
  File file(opened->stream);
  file.opened_ = opened;
  if (has_size) {
    file.bytes_.reset();
    file.size_ = opened->status.st_size;
  }
  return file;
}

Result<> File::ReadInto(void* destination, uint64_t offset, size_t size) const {
  if (!size) return {};
  if (offset > size_ || size > size_ - offset) return Error{"it is cut short"};
  if (bytes_) {
    std::memcpy(destination, bytes_->data() + offset, size);
    return {};
  }
  for (size_t done = 0; done < size;) {
    const ssize_t count = pread(opened_->descriptor.number, static_cast<char*>(destination) + done,
                                std::min(size - done, kMaxReadBytes), offset + done);
    if (!count) return Error{kChanged};
    if (count < 0 && errno != EINTR) return SystemError("read", "it");
    if (count > 0) done += count;
  }
  return {};
}

Result<std::string> File::Read(uint64_t offset, uint64_t size) const {
  std::string bytes;
  size = offset < size_ ? std::min(size, size_ - offset) : 0;
  if (size > bytes.max_size()) return Error{"it does not fit in memory"};
  bytes.resize(static_cast<size_t>(size));
  RJ_RETURN_IF_ERROR(ReadInto(bytes.data(), offset, bytes.size()));
  return bytes;
}

Result<> File::CheckUnchanged() const {
  if (!opened_ || !S_ISREG(opened_->status.st_mode)) return {};
  const struct stat& then = opened_->status;
  struct stat now;
  if (fstat(opened_->descriptor.number, &now)) return SystemError("read", "it");
  // Not ctime, which also moves when a new file is renamed over this one, and leaves it whole.
  if (now.st_size == then.st_size && ModificationTime(now) == ModificationTime(then)) return {};
  return Error{kChanged};
}

bool File::IsSameFileAs(const File& other) const {
  return opened_ && other.opened_ && opened_->status.st_dev == other.opened_->status.st_dev &&
         opened_->status.st_ino == other.opened_->status.st_ino;
}

Result<FileContent> FileContent::Open(const std::string& path) {
  RJ_ASSIGN_OR_RETURN(const File file, File::Open(path));
  FileContent content;
  if (file.bytes_) {
    content.owner_ = file.opened_;
    content.bytes_ = *file.bytes_;
  } else {
    const size_t size = static_cast<size_t>(file.size());
    void* data = file.size() < kMaxMemoryBytes ? AllocateToFill(size + 1, alignof(std::max_align_t))
                                               : nullptr;
    if (!data) return Error{"cannot read " + path + ": it does not fit in memory"};
    content.owner_ = std::shared_ptr<void>(data, std::free);
    static_cast<char*>(data)[size] = 0;
    content.bytes_ = {static_cast<const char*>(data), size};
    RJ_RETURN_IF_ERROR(InContext(path, file.ReadInto(data, 0, size)));
  }
  RJ_RETURN_IF_ERROR(InContext(path, file.CheckUnchanged()));
  return content;
}

Result<> CreateDirectories(const std::string& path) {
  const auto exists = [&] {
    struct stat status;
    return !stat(path.c_str(), &status) && S_ISDIR(status.st_mode);
  };
  if (exists()) return {};
  if (const size_t slash = path.rfind('/'); errno == ENOENT && slash && slash != path.npos) {
    RJ_RETURN_IF_ERROR(CreateDirectories(path.substr(0, slash)));
  }
  if (!mkdir(path.c_str(), 0777)) return {};
  const Error error = SystemError("create", path);
  // Another process may have been faster.
  return exists() ? Result<>() : error;
}

Result<> WriteFileAtomically(const std::string& path, std::string_view bytes) {
  const std::string temporary = path + ".partial" + ProcessTag();
  partial_file = temporary.c_str();
  std::FILE* file = std::fopen(temporary.c_str(), "wb");
  const bool written = file && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  Result<> result;
  if (!file || std::fclose(file) || !written || std::rename(temporary.c_str(), path.c_str())) {
    result = SystemError("write", path);
    unlink(temporary.c_str());
  }
  partial_file = nullptr;
  return result;
}

void RemovePartialFile() {
  if (const char* path = partial_file) unlink(path);
}

}  // namespace rules_jax
