#include "cc_consumer/loader/xla_library.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/floating_point.h"
#include "cc_consumer/loader/hidden_checks.h"
#include "cc_consumer/loader/scoped_variable.h"
#include "cc_consumer/runfiles.h"

namespace rules_jax {
namespace {

// Linking reads over 100 MB of symbol tables, which nothing needs afterwards.
int ReleaseReadOnlyPages(dl_phdr_info* library, size_t, void*) {
  if (!std::strstr(library->dlpi_name, "/libtensorflow_")) return 0;
  const uintptr_t page = sysconf(_SC_PAGESIZE);
  for (int i = 0; i < library->dlpi_phnum; ++i) {
    const auto& segment = library->dlpi_phdr[i];
    if (segment.p_type != PT_LOAD || segment.p_flags != PF_R) continue;
    const uintptr_t start = library->dlpi_addr + segment.p_vaddr;
    const uintptr_t first = (start + page - 1) / page, last = (start + segment.p_memsz) / page;
    if (first < last)
      madvise(reinterpret_cast<void*>(first * page), (last - first) * page, MADV_DONTNEED);
  }
  return 0;
}

Result<const RjXlaApi*> Load() {
  // TensorFlow prints a banner as it loads, and ends the process on a flag that it doesn't know.
  const ScopedVariable variables[] = {QuietLog(),
                                      {"TF_ENABLE_ONEDNN_OPTS", "0"},
                                      {"XLA_FLAGS", kJaxFlags},
                                      {"TF_XLA_FLAGS", nullptr}};
  void* library = nullptr;
  for (const char* name :
       {"libtensorflow_framework.so.2", "libtensorflow_cc.so.2", "librules_jax_xla.so"}) {
    RJ_ASSIGN_OR_RETURN(const std::string path, FindRuntimeLibrary(name));
    library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (!library) return Error{std::string("cannot load XLA: ") + dlerror()};
  }
  auto* get_api = reinterpret_cast<decltype(RulesJaxXlaApi)*>(dlsym(library, "RulesJaxXlaApi"));
  if (!get_api) return Error{std::string("cannot load XLA: ") + dlerror()};
  RJ_RETURN_IF_ERROR(ToResult(get_api()->initialize(PrintLine)));
  dl_iterate_phdr(ReleaseReadOnlyPages, nullptr);
  return get_api();
}

Result<> LoadLapack() {
  const DefaultFloatMode float_mode;  // OpenBLAS's threads inherit it.
  RJ_ASSIGN_OR_RETURN(const RjXlaApi* xla, XlaLibrary());
  RJ_ASSIGN_OR_RETURN(const std::string path, FindRuntimeLibrary("libscipy_openblas.so"));
  return InContext("cannot load LAPACK", ToResult(xla->register_lapack(path.c_str())));
}

struct Handlers {
  std::mutex mutex;
  std::map<std::string, void*> by_target;
};

Handlers& RegisteredHandlers() {
  static Handlers& handlers = *new Handlers;
  return handlers;
}

}  // namespace

Result<const RjXlaApi*> XlaLibrary() {
  static const auto& library = *new Result<const RjXlaApi*>(Load());
  return library;
}

Result<> ToResult(RjError error) {
  if (!error) return {};
  Error copy{error};
  std::free(error);
  return copy;
}

Result<> RegisterHandler(const std::string& target, void* handler) {
  if (!handler) return Error{"the handler for " + target + " is null"};
  RJ_ASSIGN_OR_RETURN(const RjXlaApi* xla, XlaLibrary());
  Handlers& handlers = RegisteredHandlers();
  const std::lock_guard lock(handlers.mutex);
  if (const auto found = handlers.by_target.find(target); found != handlers.by_target.end()) {
    if (found->second == handler) return {};
    return Error{"the custom call " + target + " has another handler already; rename one of them"};
  }
  RJ_RETURN_IF_ERROR(ToResult(xla->register_custom_call(target.c_str(), handler)));
  handlers.by_target[target] = handler;
  return {};
}

Result<> ProvideCustomCalls(const std::optional<Manifest>& manifest) {
  // Without a manifest there is no telling what a program calls.
  if (!manifest || manifest->needs_lapack) {
    static const auto& lapack = *new Result<>(LoadLapack());
    if (!lapack.ok() || !manifest) return lapack;
  }
  Handlers& handlers = RegisteredHandlers();
  const std::lock_guard lock(handlers.mutex);
  for (const auto& [target, symbol] : manifest->custom_calls) {
    if (handlers.by_target.count(target)) continue;
    return Error{"it needs the custom call " + target +
                 ". Before loading it, call Program::RegisterCustomCall(\"" + target + "\", " +
                 symbol + "); for hlo_runner, pass --custom_calls=LIBRARY.so"};
  }
  return {};
}

}  // namespace rules_jax
