#include "tools/cpp/runfiles/runfiles.h"

#include <errno.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>

#include "cc_consumer/runfiles.h"

namespace rules_jax {
namespace {

using bazel::tools::cpp::runfiles::Runfiles;

// The binary's own runfiles come first: the variables may be those of a program that started it.
std::vector<std::unique_ptr<Runfiles>> Candidates() {
  std::error_code ignored;
  const std::string resolved = std::filesystem::read_symlink("/proc/self/exe", ignored);
  std::vector<std::unique_ptr<Runfiles>> candidates;
  candidates.emplace_back(Runfiles::Create(program_invocation_name, "", "", "", nullptr));
  candidates.emplace_back(Runfiles::Create(resolved, "", "", "", nullptr));
  candidates.emplace_back(Runfiles::Create("", "", nullptr));
  candidates.emplace_back(Runfiles::CreateForTest("", nullptr));
  return candidates;
}

}  // namespace

Result<std::string> FindRunfile(const std::string& path) {
  // $(rootpath) spells a file of another repository ../repository/path.
  const std::string relative = path.substr(path.rfind("../", 0) == 0 ? 3 : 0);
  for (const auto& runfiles : Candidates()) {
    if (!runfiles) continue;
    std::string main_repository = "_main";
    std::ifstream(runfiles->Rlocation("rules_jax_runtime/main_repository")) >> main_repository;
    // Repositories go by the names that the main one gives them, and rules_jax by its own too.
    for (const std::string& found :
         {runfiles->Rlocation(relative), runfiles->Rlocation(main_repository + "/" + relative),
          runfiles->Rlocation(relative, BAZEL_CURRENT_REPOSITORY)}) {
      if (!found.empty() && access(found.c_str(), R_OK) == 0) return found;
    }
  }
  return Error{"there is no runfile " + path +
               ". Put its target in the binary's `data`, and keep the binary's .runfiles directory "
               "beside it"};
}

Result<std::string> FindRuntimeLibrary(const std::string& name) {
  if (const char* directory = std::getenv("RULES_JAX_RUNTIME_DIR")) return directory + ("/" + name);
  std::error_code ignored;
  const std::string packed =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "rules_jax_runtime" /
      name;
  if (access(packed.c_str(), R_OK) == 0) return packed;
  if (auto found = FindRunfile("rules_jax_runtime/" + name); found.ok()) return found;
  return Error{"cannot find " + name +
               ". Keep the binary's .runfiles directory beside it, or the rules_jax_runtime "
               "directory from in there, or set RULES_JAX_RUNTIME_DIR to a copy of that"};
}

}  // namespace rules_jax
