// Loads a function that rules_jax exported, and runs it. Nothing here throws.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cc_consumer/compilation_cache.h"
#include "cc_consumer/device_tensor.h"
#include "cc_consumer/native/print.h"
#include "cc_consumer/plugin_options.h"
#include "cc_consumer/result.h"
#include "cc_consumer/runfiles.h"
#include "cc_consumer/signature.h"
#include "cc_consumer/tensor.h"

struct XLA_FFI_CallFrame;
struct XLA_FFI_Error;

namespace rules_jax {

class LoadedProgram;

using NamedTensors = std::map<std::string, Tensor>;

// What XLA_FFI_DEFINE_HANDLER_SYMBOL defines.
using CustomCallHandler = XLA_FFI_Error*(XLA_FFI_CallFrame*);

struct ProgramOptions {
  // Run HLO that another XLA, or an unknown one, wrote. It may fail or compute other numbers.
  bool allow_xla_mismatch = false;
  // For a program built with embed_weights = False: .safetensors or .npz files, read once while
  // loading. Each is "PATH" or "ARGUMENT=PATH"; the second form says which argument a file fills.
  std::vector<std::string> weights;
  // For a program with open sizes: how many compiled sizes to keep.
  size_t max_specializations = 16;
  // Run a file whose digest no longer matches, such as a text that was edited by hand.
  bool allow_edited = false;
  // Where compiled programs are kept between processes, and who counts them.
  std::shared_ptr<CompilationCache> cache;
  // How many threads work on one call of HLO or StableHLO: 1 is the calling thread alone, and 0 is
  // one for each core. Programs that ask for the same number share a pool.
  int threads = 0;
  // The path of a PJRT plugin, which then runs the program. It must be StableHLO.
  std::string plugin;
  // For its client, such as {"memory_fraction", 0.25}. Programs with equal options share a client.
  // A GPU plugin gets preallocate = false and visible_devices = {0} unless these set them.
  PluginOptions plugin_options;
};

// A compiled program. It is immutable: copies are cheap, and any thread may call it at any time.
class Program {
 public:
  // Each takes HLO, StableHLO or a GraphDef, binary or text, or a serialized jax.export, and tells
  // them apart by content.
  static Result<Program> FromFile(const std::string& path, const ProgramOptions& options = {});
  static Result<Program> FromBytes(std::string_view bytes, const ProgramOptions& options = {});
  // A file in this binary's `data`: "models/fn_hlo.pb", or with its repository's name in front.
  static Result<Program> FromRunfile(const std::string& path, const ProgramOptions& options = {});

  // Supplies the handler of a jax.ffi call, for every program that this process loads afterwards.
  static Result<> RegisterCustomCall(const std::string& target, CustomCallHandler* handler);

  // The XLA that runs programs, such as "tensorflow-cpu 2.22.0".
  static Result<std::string> XlaIdentity();

  const Signature& signature() const;

  // Takes one tensor for each of signature().inputs and returns one for each of its outputs.
  // A donated input's memory is reused only if the tensor owns it and the caller kept no copy, as
  // in `Run(std::move(state))`. No other input is ever written to.
  // If a checkify.check or an equinox.error_if in the function fails, its message is the error.
  Result<std::vector<Tensor>> Run(std::vector<Tensor> inputs) const;
  // The same, by name.
  Result<NamedTensors> RunNamed(NamedTensors inputs) const;

  // For state that stays on a plugin's device: a copy there, and a Run that leaves its results
  // there.
  Result<DeviceTensor> ToDevice(const Tensor& tensor) const;
  Result<std::vector<DeviceTensor>> RunOnDevice(std::vector<DeviceTensor> inputs) const;

  // Compiles a program with open sizes for these input shapes now, rather than in the first Run.
  Result<> Prepare(const std::vector<Shape>& input_shapes) const;
  // How many sizes are compiled at the moment.
  size_t num_specializations() const;

 private:
  friend class LoadedProgram;
  explicit Program(std::shared_ptr<const LoadedProgram> loaded) : loaded_(std::move(loaded)) {}
  std::shared_ptr<const LoadedProgram> loaded_;
};

}  // namespace rules_jax
