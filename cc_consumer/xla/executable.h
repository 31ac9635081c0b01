// What the two engines inside the XLA library, XLA's own client and TensorFlow, have in common.
#pragma once

#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cc_consumer/xla/c_api.h"

namespace xla {
class HloModule;
}

struct RjExecutable {
  virtual ~RjExecutable() = default;
  virtual void Describe(RjOnShape on_shape, void* context) const = 0;
  virtual absl::Status Execute(const RjArgument* arguments, RjOnResult on_result,
                               void* context) const = 0;
  virtual absl::StatusOr<std::string> Serialize() const {
    return absl::UnimplementedError("TensorFlow keeps its executables to itself");
  }
  // As optimized. Null for a GraphDef.
  virtual const xla::HloModule* module() const { return nullptr; }
};

namespace rules_jax::xla_library {

using Compiled = absl::StatusOr<std::unique_ptr<RjExecutable>>;

Compiled CompileWithXla(const RjSource& source);
Compiled LoadGraphDef(const RjSource& source);
Compiled Deserialize(RjBytes bytes, int threads);
absl::StatusOr<std::string> RewriteStablehlo(const RjSource& source, const char* version);
absl::Status DescribeStablehlo(RjBytes module, RjOnShape on_shape, void* context, bool& is_dynamic);
absl::Status Trace(const RjExecutable& executable, const RjArgument* arguments,
                   RjOnKernel on_kernel, void* context);
absl::Status Interpret(const RjSource& source, const RjArgument* arguments, RjOnValue on_value,
                       void* context, int64_t* results, size_t num_results);
absl::Status WriteHlo(const char* stablehlo_path, const char* constants_path,
                      const char* proto_path);
absl::Status WriteHloText(const RjSource& source, const char* path);

inline std::string_view View(RjBytes bytes) { return {bytes.data, bytes.size}; }

struct Free {
  void operator()(void* data) const { std::free(data); }
};
using Buffer = std::unique_ptr<void, Free>;

// Null when memory is short.
inline Buffer AllocateBuffer(size_t size) {
  return Buffer(std::aligned_alloc(kRjAlignment, (size / kRjAlignment + 1) * kRjAlignment));
}

}  // namespace rules_jax::xla_library
