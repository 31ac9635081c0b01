#include <fcntl.h>
#include <spawn.h>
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

Result<int> RunSibling(const std::string& suffix, const std::vector<std::string>& arguments) {
  std::string path = own_path.string() + suffix;
  std::vector<char*> words = {path.data()};
  for (const std::string& word : arguments) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawn(&child, path.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error) return Error{"cannot run " + path + ": " + std::strerror(error)};
  int status = 0;
  if (waitpid(child, &status, 0) < 0 || !WIFEXITED(status)) return Error{path + " was killed"};
  return WEXITSTATUS(status);
}

}  // namespace rules_jax::runner
