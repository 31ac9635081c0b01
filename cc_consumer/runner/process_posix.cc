#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/runner/process.h"

extern char** environ;

namespace rules_jax::runner {
namespace {

// As it was started, from before the working directory changed.
std::filesystem::path own_path;

// XLA asserts on some malformed programs, and a handler of the user's may fault.
void ReportCrash(int) {
  constexpr char kMessage[] =
      "XLA or a custom call crashed. The program may be damaged, so build or copy it again; "
      "TF_CPP_MIN_LOG_LEVEL=0 shows XLA's log\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage, sizeof kMessage - 1);
  _exit(1);
}

void LeaveNoPartialFile(int signal) {
  RemovePartialFile();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void HandleSignals() {
  for (int signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV}) std::signal(signal, ReportCrash);
  for (int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  for (int signal : {SIGHUP, SIGINT, SIGTERM}) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(signal, LeaveNoPartialFile) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

Result<> EnterWorkingDirectory(const std::string& binary) {
  // `bazel run` starts in the runfiles, but paths are meant from where the user typed them. A
  // script under `bazel run` passes the variable on too, and means its own directory.
  const char* typed_in = std::getenv("BUILD_WORKING_DIRECTORY");
  std::error_code error;
  own_path = std::filesystem::current_path(error) / binary;
  const std::string name = own_path.filename();
  error.clear();  // A binary can run in a directory that is gone.
  if (typed_in &&
      std::filesystem::current_path(error).parent_path().filename() == name + ".runfiles") {
    std::filesystem::current_path(typed_in, error);
  }
  if (error) return Error{"cannot enter the working directory: " + error.message()};
  return {};
}

void Sibling::Send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = send(fileno(output.get()), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) return;
    bytes.remove_prefix(sent);
  }
}

Result<Sibling> StartSibling(const std::string& suffix, std::string argument) {
  std::string path = own_path.string() + suffix;
  char* const words[] = {path.data(), argument.data(), nullptr};
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) return Error{std::strerror(errno)};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO})
    posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
  posix_spawn_file_actions_addclose(&actions, ends[0]);
  pid_t child = 0;
  const int error = posix_spawn(&child, path.c_str(), &actions, nullptr, words, environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  const auto end = [child, error](FILE* output) {
    if (!error && !kill(child, SIGTERM)) waitpid(child, nullptr, 0);
    std::fclose(output);
  };
  const Sibling sibling{{fdopen(ends[0], "rb"), end}};
  if (error) return Error{"cannot run " + path + ": " + std::strerror(error)};
  return sibling;
}

}  // namespace rules_jax::runner
