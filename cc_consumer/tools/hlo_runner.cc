#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "cc_consumer/runner/runner.h"

namespace {

// XLA asserts on some malformed programs, and a handler of the user's may fault.
void ReportCrash(int) {
  constexpr char kMessage[] =
      "hlo_runner: XLA or a custom call crashed. The program may be damaged, so build or copy it "
      "again; TF_CPP_MIN_LOG_LEVEL=0 shows XLA's log\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage, sizeof kMessage - 1);
  _exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  for (int signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV}) std::signal(signal, ReportCrash);
  std::signal(SIGPIPE, SIG_IGN);

  // `bazel run` starts in the runfiles, but paths are meant from where the user typed them. A
  // script under `bazel run` passes the variable on too, and means its own directory.
  const char* typed_in = std::getenv("BUILD_WORKING_DIRECTORY");
  std::error_code error;
  if (typed_in &&
      std::filesystem::current_path(error).parent_path().filename() == "hlo_runner.runfiles") {
    std::filesystem::current_path(typed_in, error);
  }
  if (error) {
    std::cerr << "hlo_runner: cannot enter the working directory: " << error.message() << "\n";
    return 1;
  }
  return rules_jax::runner::Main({argv + 1, argv + argc}, std::cout, std::cerr);
}
