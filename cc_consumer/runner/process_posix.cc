#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/runner/process.h"

namespace rules_jax::runner {
namespace {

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

Result<> EnterWorkingDirectory(const std::string& name) {
  // `bazel run` starts in the runfiles, but paths are meant from where the user typed them. A
  // script under `bazel run` passes the variable on too, and means its own directory.
  const char* typed_in = std::getenv("BUILD_WORKING_DIRECTORY");
  std::error_code error;
  if (typed_in &&
      std::filesystem::current_path(error).parent_path().filename() == name + ".runfiles") {
    std::filesystem::current_path(typed_in, error);
  }
  if (error) return Error{"cannot enter the working directory: " + error.message()};
  return {};
}

}  // namespace rules_jax::runner
