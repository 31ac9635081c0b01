// Bazel's own library for this has a different label and header in each version of Bazel, and
// xla_tool, which no C++ toolchain builds, could not link it.
#include "cc_consumer/runfiles.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <optional>
#include <string_view>
#include <vector>

namespace rules_jax {
namespace {

bool IsReadable(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

std::string ExecutablePath() {
  char path[PATH_MAX];
  const ssize_t size = readlink("/proc/self/exe", path, sizeof path);
  return std::string(path, size < 0 ? 0 : size);
}

std::string UnescapeManifestPath(std::string_view escaped) {
  std::string path;
  for (size_t i = 0; i < escaped.size(); ++i) {
    if (escaped[i] != '\\' || i + 1 == escaped.size()) {
      path += escaped[i];
      continue;
    }
    const char code = escaped[++i];
    path += code == 's' ? ' ' : code == 'n' ? '\n' : '\\';
  }
  return path;
}

// A binary's runfiles: a tree of links, or under --nobuild_runfile_links only a list of them.
struct Runfiles {
  std::string directory;
  std::string manifest;

  std::optional<std::string> Find(const std::string& path) const {
    if (!directory.empty() && IsReadable(directory + "/" + path)) return directory + "/" + path;
    std::ifstream lines(manifest);
    for (std::string line; std::getline(lines, line);) {
      // "RUNFILE TARGET". A space in front means that both are escaped.
      const bool is_escaped = line.rfind(' ', 0) == 0;
      const size_t space = line.find(' ', is_escaped);
      if (space == line.npos || space + 1 == line.size()) continue;
      std::string runfile = line.substr(is_escaped, space - is_escaped);
      std::string target = line.substr(space + 1);
      if (is_escaped) {
        runfile = UnescapeManifestPath(runfile);
        target = UnescapeManifestPath(target);
      }
      if (path != runfile && path.rfind(runfile + "/", 0) != 0) continue;
      target += path.substr(runfile.size());
      if (IsReadable(target)) return target;
    }
    return std::nullopt;
  }

  // The directory of the repository that the main one calls `name`, or else of the module that
  // calls itself so.
  std::string RepositoryDirectory(const std::string& name) const {
    std::string found = name;
    std::ifstream lines(Find("_repo_mapping").value_or(""));
    for (std::string user, apparent, canonical; std::getline(lines, user, ',') &&
                                                std::getline(lines, apparent, ',') &&
                                                std::getline(lines, canonical);) {
      if (apparent != name) continue;
      if (user.empty()) return canonical;
      if (user == canonical) found = canonical;
    }
    return found;
  }

  std::string MainRepositoryDirectory() const {
    std::string name = "_main";
    std::ifstream(Find("rules_jax_runtime/main_repository").value_or("")) >> name;
    return name;
  }
};

// The binary's own runfiles come first: the variables may be those of a program that started it.
std::vector<Runfiles> RunfilesCandidates() {
  std::vector<Runfiles> candidates;
  for (const std::string& binary : {std::string(program_invocation_name), ExecutablePath()}) {
    candidates.push_back({binary + ".runfiles", binary + ".runfiles/MANIFEST"});
    candidates.push_back({"", binary + ".runfiles_manifest"});
  }
  if (const char* manifest = std::getenv("RUNFILES_MANIFEST_FILE")) {
    candidates.push_back({"", manifest});
  }
  for (const char* variable : {"RUNFILES_DIR", "TEST_SRCDIR"}) {
    const char* directory = std::getenv(variable);
    if (directory && *directory) {
      candidates.push_back({directory, directory + std::string("/MANIFEST")});
    }
  }
  return candidates;
}

}  // namespace

Result<std::string> FindRunfile(const std::string& path) {
  // $(rootpath) spells a file of another repository ../repository/path.
  const std::string relative = path.substr(path.rfind("../", 0) == 0 ? 3 : 0);
  if (relative.rfind('/', 0) == 0) {
    if (IsReadable(relative)) return relative;
  } else if (!relative.empty()) {
    const std::string first = relative.substr(0, relative.find('/'));
    const std::string rest = relative.substr(first.size());
    for (const Runfiles& runfiles : RunfilesCandidates()) {
      if (auto found = runfiles.Find(relative)) return *found;
      const std::string repository = runfiles.RepositoryDirectory(first);
      if (auto found = runfiles.Find(repository + rest)) return *found;
      if (auto found = runfiles.Find(runfiles.MainRepositoryDirectory() + "/" + relative)) {
        return *found;
      }
    }
  }
  return Error{"there is no runfile " + path +
               ". Put its target in the binary's `data`, and keep the binary's .runfiles directory "
               "beside it"};
}

Result<std::string> FindRuntimeLibrary(const std::string& name) {
  if (const char* directory = std::getenv("RULES_JAX_RUNTIME_DIR")) return directory + ("/" + name);
  const std::string executable = ExecutablePath();
  const std::string packed =
      executable.substr(0, executable.rfind('/') + 1) + "rules_jax_runtime/" + name;
  if (IsReadable(packed)) return packed;
  if (auto found = FindRunfile("rules_jax_runtime/" + name); found.ok()) return found;
  return Error{"cannot find " + name +
               ". Keep the binary's .runfiles directory beside it, or the rules_jax_runtime "
               "directory from in there, or set RULES_JAX_RUNTIME_DIR to a copy of that"};
}

}  // namespace rules_jax
