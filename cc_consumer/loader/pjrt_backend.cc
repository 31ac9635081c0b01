#include "cc_consumer/loader/pjrt_backend.h"

#include <filesystem>
#include <map>
#include <mutex>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/scanner.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/loader/pjrt_buffer.h"
#include "cc_consumer/loader/xla_library.h"
#include "cc_consumer/loader/xla_source.h"

namespace rules_jax {
namespace {

// A field of a protocol buffer that holds under 128 bytes.
std::string Field(int number, const std::string& content) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(content.size())} +
         content;
}

// A CompileOptionsProto.
std::string CompileOptions(const std::string& platform) {
  // executable_build_options { device_ordinal: -1 num_replicas: 1 num_partitions: 1 }
  // An ordinal that is left out would be 0, where -1 is the client's first visible device.
  const std::string any_device = "\x08" + std::string(9, '\xff') + "\x01";
  std::string options = Field(3, any_device + "\x20\x01\x28\x01");
  // env_option_overrides, with bool_field: false, so that min and max propagate NaN as in JAX.
  if (platform == "cpu") {
    options += Field(7, Field(1, "xla_cpu_enable_fast_min_max") + Field(2, {'\x10', '\0'}));
  }
  return options;
}

// Portable bytecode starts by naming its version. Text has none.
std::vector<int64_t> StablehloVersionOf(std::string_view content) {
  std::vector<int64_t> version;
  Scanner scanner(StartsWith(content, kMlirMagic)
                      ? content.substr(std::min<size_t>(5, content.size()), 32)
                      : "");
  for (bool more = scanner.Take("StableHLO_v"); more; more = scanner.Take(".")) {
    version.push_back(scanner.TakeInteger<int64_t>().value_or(0));
  }
  return version;
}

std::string Dotted(const std::vector<int64_t>& version) {
  std::vector<std::string> parts;
  for (const int64_t part : version) parts.push_back(std::to_string(part));
  return Join(parts, ".");
}

class PjrtExecutable : public Executable {
 public:
  PjrtExecutable(const Backend& backend, const PjrtClient& plugin, PJRT_LoadedExecutable* loaded,
                 Signature signature)
      : backend_(backend), plugin_(plugin), loaded_(loaded), signature_(std::move(signature)) {}
  PjrtExecutable(const PjrtExecutable&) = delete;

  ~PjrtExecutable() override {
    RJ_PJRT_ARGUMENTS(Executable_Destroy, destroy);
    RJ_PJRT_ARGUMENTS(LoadedExecutable_Destroy, unload);
    destroy.executable = executable_;
    unload.executable = loaded_;
    if (executable_) (void)plugin_.Check(plugin_.api->PJRT_Executable_Destroy(&destroy));
    (void)plugin_.Check(plugin_.api->PJRT_LoadedExecutable_Destroy(&unload));
  }

  // The plugin writes as many results as the program has, wherever it is told to.
  Result<> CheckResultCount() {
    RJ_PJRT_ARGUMENTS(LoadedExecutable_GetExecutable, get);
    get.loaded_executable = loaded_;
    RJ_RETURN_IF_ERROR(plugin_.Check(plugin_.api->PJRT_LoadedExecutable_GetExecutable(&get)));
    RJ_PJRT_ARGUMENTS(Executable_NumOutputs, count);
    count.executable = executable_ = get.executable;
    RJ_RETURN_IF_ERROR(plugin_.Check(plugin_.api->PJRT_Executable_NumOutputs(&count)));
    if (count.num_outputs == signature_.outputs.size()) return {};
    return Error{"it was edited: it has " + std::to_string(count.num_outputs) +
                 " results, but its stamp says " + signature_.ToString()};
  }

  const Signature& signature() const override { return signature_; }

  Result<std::vector<DeviceTensor>> Run(std::vector<DeviceTensor> parameters) const override {
    std::vector<PJRT_Buffer*> arguments;
    std::vector<int64_t> kept;
    for (const TensorSpec& spec : signature_.inputs) {
      DeviceTensor& parameter = parameters[spec.index];
      const auto& buffer = DeviceMemory::Buffer(parameter);
      if (!buffer) {
        RJ_ASSIGN_OR_RETURN(
            parameter,
            PjrtBuffer::Upload(backend_, plugin_, DeviceMemory::Host(parameter), !spec.donated));
      }
      if (!spec.donated || buffer.use_count() > 1) kept.push_back(spec.index);
      arguments.push_back(static_cast<const PjrtBuffer&>(*buffer).get());
    }

    PJRT_ExecuteOptions options{};
    options.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE;
    options.non_donatable_input_indices = kept.data();
    options.num_non_donatable_input_indices = kept.size();
    std::vector<PJRT_Buffer*> outputs(signature_.outputs.size());
    PJRT_Buffer* const* argument_list = arguments.data();
    PJRT_Buffer** output_list = outputs.data();
    PJRT_Event* done = nullptr;
    RJ_PJRT_ARGUMENTS(LoadedExecutable_Execute, execute);
    execute.executable = loaded_;
    execute.options = &options;
    execute.argument_lists = &argument_list;
    execute.num_devices = 1;
    execute.num_args = arguments.size();
    execute.output_lists = &output_list;
    execute.device_complete_events = &done;
    RJ_RETURN_IF_ERROR(plugin_.Check(plugin_.api->PJRT_LoadedExecutable_Execute(&execute)));

    std::vector<std::shared_ptr<const PjrtBuffer>> owned;
    for (PJRT_Buffer* output : outputs)
      owned.push_back(std::make_shared<PjrtBuffer>(backend_, plugin_, output));
    RJ_RETURN_IF_ERROR(plugin_.Await(done));
    std::vector<DeviceTensor> results;
    for (const TensorSpec& spec : signature_.outputs) {
      RJ_ASSIGN_OR_RETURN(results.emplace_back(),
                          PjrtBuffer::AsResult(std::move(owned[spec.index]), spec));
    }
    return results;
  }

  Result<std::string> Serialize() const override {
    RJ_PJRT_ARGUMENTS(Executable_Serialize, serialize);
    serialize.executable = executable_;
    RJ_RETURN_IF_ERROR(plugin_.Check(plugin_.api->PJRT_Executable_Serialize(&serialize)));
    std::string bytes(serialize.serialized_bytes, serialize.serialized_bytes_size);
    serialize.serialized_executable_deleter(serialize.serialized_executable);
    return bytes;
  }

 private:
  const Backend& backend_;
  const PjrtClient& plugin_;
  PJRT_LoadedExecutable* loaded_;
  PJRT_Executable* executable_ = nullptr;
  Signature signature_;
};

class PjrtBackend : public Backend {
 public:
  explicit PjrtBackend(PjrtClient plugin) : plugin_(std::move(plugin)) {}

  Result<> Admit(const Artifact& artifact) const override {
    if (artifact.format != kRjStablehlo || !artifact.manifest) {
      return Error{std::string("a plugin runs what jax_to_stablehlo writes, but this is ") +
                   artifact.kind() + (artifact.manifest ? "" : " without a rules_jax stamp")};
    }
    RJ_RETURN_IF_ERROR(PlatformIndex(artifact, plugin_.platform));
    if (artifact.manifest->prints)
      return Error{"it calls jax.debug.print, which a plugin cannot run. Remove that call"};
    if (artifact.manifest->needs_lapack && plugin_.platform == "cpu") {
      return Error{"it calls LAPACK, which a plugin lacks. Build it with lapack = \"never\""};
    }
    return {};
  }

  Compiled Compile(const Source& source) const override {
    std::string rewritten;
    RJ_ASSIGN_OR_RETURN(const std::string_view code, Readable(source, rewritten));
    PJRT_Program program{};
    program.struct_size = PJRT_Program_STRUCT_SIZE;
    program.code = const_cast<char*>(code.data());
    program.code_size = code.size();
    program.format = "mlir";
    program.format_size = 4;
    const std::string options = CompileOptions(plugin_.platform);
    RJ_PJRT_ARGUMENTS(Client_Compile, compile);
    compile.client = plugin_.client;
    compile.program = &program;
    compile.compile_options = options.data();
    compile.compile_options_size = options.size();
    RJ_RETURN_IF_ERROR(InContext("the plugin cannot compile this StableHLO",
                                 plugin_.Check(plugin_.api->PJRT_Client_Compile(&compile))));
    return Adopt(source, compile.executable);
  }

  Result<DeviceTensor> Upload(Tensor tensor) const override {
    return PjrtBuffer::Upload(*this, plugin_, std::move(tensor), /*borrow=*/false);
  }

  bool CanSerialize(const Artifact&) const override {
    return RJ_PJRT_HAS(plugin_.api, Executable_Serialize) &&
           RJ_PJRT_HAS(plugin_.api, Executable_DeserializeAndLoad);
  }

  Compiled Deserialize(const Source& source, std::string_view bytes) const override {
    RJ_PJRT_ARGUMENTS(Executable_DeserializeAndLoad, load);
    load.client = plugin_.client;
    load.serialized_executable = bytes.data();
    load.serialized_executable_size = bytes.size();
    RJ_RETURN_IF_ERROR(plugin_.Check(plugin_.api->PJRT_Executable_DeserializeAndLoad(&load)));
    return Adopt(source, load.loaded_executable);
  }

  Fingerprint fingerprint() const override {
    return {plugin_.compiler, CompileOptions(plugin_.platform) + plugin_.flags, plugin_.topology};
  }

 private:
  // The source's own bytes if the plugin can take them, so that our XLA need not even be loaded.
  Result<std::string_view> Readable(const Source& source, std::string& rewritten) const {
    const std::vector<int64_t> written = StablehloVersionOf(source.content);
    const std::vector<int64_t>& readable =
        plugin_.stablehlo_version.empty() ? written : plugin_.stablehlo_version;
    const int platform_index = *PlatformIndex(source.artifact, plugin_.platform);
    const bool is_readable = !written.empty() && written <= readable;
    if (is_readable && platform_index < 0 && !source.artifact.needs_refinement())
      return source.content;

    const auto rewrite = [&]() -> Result<> {
      RJ_ASSIGN_OR_RETURN(const RjXlaApi* xla, XlaLibrary());
      const std::string version = readable.empty() ? xla->stablehlo_version : Dotted(readable);
      return ToResult(xla->rewrite_stablehlo(XlaSource(source, platform_index).get(),
                                             version.c_str(), KeepBytes, &rewritten));
    };
    const std::string context = is_readable || readable.empty()
                                    ? "cannot prepare it for the plugin"
                                    : "the plugin reads StableHLO up to " + Dotted(readable) +
                                          ", so export it with stablehlo_version = \"" +
                                          Dotted(readable) + "\". It cannot be converted here";
    RJ_RETURN_IF_ERROR(InContext(context, rewrite()));
    return std::string_view(rewritten);
  }

  Compiled Adopt(const Source& source, PJRT_LoadedExecutable* loaded) const {
    const auto executable = std::make_shared<PjrtExecutable>(*this, plugin_, loaded,
                                                             source.artifact.manifest->signature);
    RJ_RETURN_IF_ERROR(executable->CheckResultCount());
    return Compiled(executable);
  }

  const PjrtClient plugin_;
};

}  // namespace

Result<std::shared_ptr<const Backend>> OpenPjrtBackend(const std::string& path,
                                                       const PluginOptions& options) {
  using Key = std::pair<std::string, PluginOptions>;
  static std::mutex mutex;
  static auto& backends = *new std::map<Key, std::shared_ptr<const Backend>>;
  std::error_code ignored;
  const std::lock_guard lock(mutex);
  std::shared_ptr<const Backend>& backend =
      backends[{std::filesystem::canonical(path, ignored), options}];
  if (!backend) {
    RJ_ASSIGN_OR_RETURN(PjrtClient plugin, InContext("cannot use the plugin " + path,
                                                     PjrtClient::Open(path, options)));
    backend = std::make_shared<const PjrtBackend>(std::move(plugin));
  }
  return backend;
}

}  // namespace rules_jax
