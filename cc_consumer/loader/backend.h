// What compiles and runs a program: the pinned XLA, or a PJRT plugin.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cc_consumer/device_tensor.h"
#include "cc_consumer/loader/artifact.h"

namespace rules_jax {

// What to compile.
struct Source {
  const Artifact& artifact;
  std::string_view content;
  // Of each parameter, if the artifact has open sizes.
  std::vector<Shape> shapes;
};

// A source compiled for one backend.
class Executable {
 public:
  virtual ~Executable() = default;
  // As the backend sees it. Its names may be made up.
  virtual const Signature& signature() const = 0;
  // `parameters` must match the signature.
  virtual Result<std::vector<DeviceTensor>> Run(std::vector<DeviceTensor> parameters) const = 0;
  virtual Result<std::string> Serialize() const = 0;
};

using Compiled = Result<std::shared_ptr<const Executable>>;

class Backend {
 public:
  virtual ~Backend() = default;
  // Refuses what it cannot run, and readies what the artifact needs.
  virtual Result<> Admit(const Artifact& artifact) const = 0;
  virtual Compiled Compile(const Source& source) const = 0;
  virtual Result<DeviceTensor> Upload(Tensor tensor) const = 0;

  virtual bool CanSerialize(const Artifact& artifact) const = 0;
  virtual Compiled Deserialize(const Source& source, std::string_view bytes) const = 0;

  // Everything but the source that an executable depends on.
  struct Fingerprint {
    std::string compiler, options, hardware;
  };
  virtual Fingerprint fingerprint() const = 0;
};

class DeviceBuffer {
 public:
  virtual ~DeviceBuffer() = default;
  virtual const Backend& backend() const = 0;
  virtual Result<> CopyTo(Tensor& tensor) const = 0;
};

// The inside of a DeviceTensor, for backends.
struct DeviceMemory {
  static Tensor& Host(DeviceTensor& tensor) { return tensor.tensor_; }
  static std::shared_ptr<const DeviceBuffer>& Buffer(DeviceTensor& tensor) {
    return tensor.buffer_;
  }
};

}  // namespace rules_jax
