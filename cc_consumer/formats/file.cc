#include "cc_consumer/formats/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace rules_jax {
namespace {

constexpr size_t kMaxPipeBytes = size_t{2} << 30;

Error SystemError(const char* action, const std::string& path) {
  return Error{std::string("cannot ") + action + " " + path + ": " + std::strerror(errno)};
}

}  // namespace

Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

Result<FileContent> FileContent::Open(const std::string& path) {
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status;
  if (file.number < 0 || fstat(file.number, &status)) return SystemError("read", path);
  FileContent content;
  if (const size_t size = status.st_size; S_ISREG(status.st_mode) && size) {
    void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0);
    if (data == MAP_FAILED) return SystemError("map", path);
    content.owner_ = std::shared_ptr<void>(data, [size](void* data) { munmap(data, size); });
    content.bytes_ = {static_cast<const char*>(data), size};
    return content;
  }
  auto text = std::make_shared<std::string>();
  char chunk[1 << 14];
  for (ssize_t count; (count = read(file.number, chunk, sizeof chunk));) {
    if (count < 0 && errno != EINTR) return SystemError("read", path);
    if (count > 0) text->append(chunk, count);
    if (text->size() > kMaxPipeBytes) return Error{path + " is a stream of more than 2 GB"};
  }
  content.bytes_ = *text;
  content.owner_ = std::move(text);
  return content;
}

Result<> WriteFileAtomically(const std::string& path, std::string_view bytes) {
  const std::string temporary = path + ".partial" + std::to_string(getpid());
  std::FILE* file = std::fopen(temporary.c_str(), "wb");
  if (!file) return SystemError("write", path);
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  if (!std::fclose(file) && written && !std::rename(temporary.c_str(), path.c_str())) return {};
  const Error error = SystemError("write", path);
  std::remove(temporary.c_str());
  return error;
}

}  // namespace rules_jax
