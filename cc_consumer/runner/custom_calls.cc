#include "cc_consumer/runner/custom_calls.h"

#include <dlfcn.h>

#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/program.h"

namespace rules_jax::runner {

Result<> RegisterCustomCalls(std::string_view artifact, const std::vector<std::string>& libraries) {
  if (libraries.empty()) return {};
  RJ_ASSIGN_OR_RETURN(const std::optional<Manifest> manifest, ReadStamp(artifact));
  if (!manifest) return Error{"it has no stamp that names its custom calls"};
  std::vector<void*> handles;
  for (const std::string& library : libraries) {
    // Without a slash, dlopen would search the system's directories.
    const std::string path = library.find('/') == library.npos ? "./" + library : library;
    handles.push_back(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
    if (!handles.back()) return Error{std::string("cannot load custom calls: ") + dlerror()};
  }
  for (const auto& [target, symbol] : manifest->custom_calls) {
    void* handler = nullptr;
    for (size_t i = 0; i < handles.size() && !handler; ++i)
      handler = dlsym(handles[i], symbol.c_str());
    if (!handler) {
      return Error{"the custom call " + target + " needs the symbol " + symbol + ", which " +
                   Join(libraries) + " lacks. Define it with XLA_FFI_DEFINE_HANDLER_SYMBOL in a " +
                   "library of the target's `cc_deps`"};
    }
    RJ_RETURN_IF_ERROR(
        Program::RegisterCustomCall(target, reinterpret_cast<CustomCallHandler*>(handler)));
  }
  return {};
}

}  // namespace rules_jax::runner
