#include "cc_consumer/loader/pjrt_client.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/loader/host_cpu.h"
#include "cc_consumer/loader/pjrt_options.h"
#include "cc_consumer/loader/scoped_variable.h"

namespace rules_jax {
namespace {

// Every function that is called here without RJ_PJRT_HAS is older than this.
constexpr int kOldestMinorVersion = 40;

Result<const PJRT_Api*> LoadApi(const std::string& path) {
  // Without a slash, dlopen would search the system's directories.
  void* library =
      dlopen((path.find('/') == path.npos ? "./" + path : path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) return Error{dlerror()};
  const auto get_api = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"));
  const PJRT_Api* api = get_api ? get_api() : nullptr;
  if (!api) return Error{"it is not a PJRT plugin, since it has no GetPjrtApi"};
  const PJRT_Api_Version& version = api->pjrt_api_version;
  if (version.major_version == PJRT_API_MAJOR && version.minor_version >= kOldestMinorVersion)
    return api;
  const std::string major = std::to_string(PJRT_API_MAJOR);
  return Error{"it has version " + std::to_string(version.major_version) + "." +
               std::to_string(version.minor_version) + " of the PJRT API, but rules_jax needs " +
               major + "." + std::to_string(kOldestMinorVersion) + " or a later " + major +
               ".x. Use another release of it"};
}

Result<> Connect(PjrtClient& plugin, const PluginOptions& options) {
  RJ_PJRT_ARGUMENTS(Plugin_Initialize, initialize);
  RJ_RETURN_IF_ERROR(plugin.Check(plugin.api->PJRT_Plugin_Initialize(&initialize)));
  const std::vector<PJRT_NamedValue> values = ToNamedValues(options);
  RJ_PJRT_ARGUMENTS(Client_Create, create);
  create.create_options = values.empty() ? nullptr : values.data();
  create.num_options = values.size();
  RJ_RETURN_IF_ERROR(plugin.Check(plugin.api->PJRT_Client_Create(&create)));
  RJ_PJRT_ARGUMENTS(Client_AddressableDevices, devices);
  devices.client = plugin.client = create.client;
  RJ_RETURN_IF_ERROR(plugin.Check(plugin.api->PJRT_Client_AddressableDevices(&devices)));
  if (!devices.num_addressable_devices) return Error{"it finds no device"};
  plugin.device = devices.addressable_devices[0];
  return {};
}

Result<> DescribeCompiler(PjrtClient& plugin) {
  RJ_PJRT_ARGUMENTS(Client_PlatformName, name);
  RJ_PJRT_ARGUMENTS(Client_PlatformVersion, version);
  RJ_PJRT_ARGUMENTS(Plugin_Attributes, attributes);
  name.client = version.client = plugin.client;
  RJ_RETURN_IF_ERROR(plugin.Check(plugin.api->PJRT_Client_PlatformName(&name)));
  RJ_RETURN_IF_ERROR(plugin.Check(plugin.api->PJRT_Client_PlatformVersion(&version)));
  RJ_RETURN_IF_ERROR(plugin.Check(plugin.api->PJRT_Plugin_Attributes(&attributes)));
  plugin.platform.assign(name.platform_name, name.platform_name_size);
  for (size_t i = 0; i < attributes.num_attributes; ++i) {
    const PJRT_NamedValue& value = attributes.attributes[i];
    if (std::string_view(value.name, value.name_size) == "stablehlo_current_version" &&
        value.type == PJRT_NamedValue_kInt64List) {
      plugin.stablehlo_version.assign(value.int64_array_value,
                                      value.int64_array_value + value.value_size);
    }
  }
  // Releases need not differ in what they report, and a digest of the file would take too long.
  struct stat file{};
  stat(plugin.path.c_str(), &file);
  plugin.compiler = Join({plugin.platform,
                          {version.platform_version, version.platform_version_size},
                          std::to_string(plugin.api->pjrt_api_version.minor_version),
                          std::to_string(file.st_size),
                          std::to_string(file.st_mtime)});
  return {};
}

Result<> DescribeTopology(PjrtClient& plugin) {
  RJ_PJRT_ARGUMENTS(Device_GetDescription, description);
  description.device = plugin.device;
  RJ_RETURN_IF_ERROR(plugin.Check(plugin.api->PJRT_Device_GetDescription(&description)));
  RJ_PJRT_ARGUMENTS(DeviceDescription_Kind, kind);
  kind.device_description = description.device_description;
  RJ_RETURN_IF_ERROR(plugin.Check(plugin.api->PJRT_DeviceDescription_Kind(&kind)));
  plugin.topology.assign(kind.device_kind, kind.device_kind_size);
  if (plugin.platform == "cpu") plugin.topology += DescribeHostCpu();

  // Not every plugin has more to say.
  RJ_PJRT_ARGUMENTS(Client_TopologyDescription, topology);
  RJ_PJRT_ARGUMENTS(TopologyDescription_Serialize, serialize);
  topology.client = plugin.client;
  if (!RJ_PJRT_HAS(plugin.api, Client_TopologyDescription) ||
      !plugin.Check(plugin.api->PJRT_Client_TopologyDescription(&topology))) {
    return {};
  }
  serialize.topology = topology.topology;
  if (plugin.Check(plugin.api->PJRT_TopologyDescription_Serialize(&serialize))) {
    plugin.topology.append(serialize.serialized_bytes, serialize.serialized_bytes_size);
    serialize.serialized_topology_deleter(serialize.serialized_topology);
  }
  return {};
}

}  // namespace

Result<PjrtClient> PjrtClient::Open(const std::string& path, const PluginOptions& options) {
  const ScopedVariable quiet = QuietLog();
  PjrtClient plugin;
  plugin.path = path;
  if (const char* flags = std::getenv("XLA_FLAGS")) plugin.flags = flags;
  RJ_ASSIGN_OR_RETURN(plugin.api, LoadApi(path));
  const PluginOptions chosen = WithDefaults(options, *plugin.api);
  RJ_RETURN_IF_ERROR(
      OnVisibleDevices(chosen, *plugin.api, [&] { return Connect(plugin, chosen); }));
  RJ_RETURN_IF_ERROR(DescribeCompiler(plugin));
  RJ_RETURN_IF_ERROR(DescribeTopology(plugin));
  return plugin;
}

Result<> PjrtClient::Check(PJRT_Error* error) const {
  if (!error) return {};
  RJ_PJRT_ARGUMENTS(Error_Message, message);
  RJ_PJRT_ARGUMENTS(Error_Destroy, destroy);
  message.error = destroy.error = error;
  api->PJRT_Error_Message(&message);
  Error copy{{message.message, message.message_size}};
  api->PJRT_Error_Destroy(&destroy);
  return copy;
}

Result<> PjrtClient::Await(PJRT_Event* event) const {
  if (!event) return {};
  RJ_PJRT_ARGUMENTS(Event_Await, await);
  RJ_PJRT_ARGUMENTS(Event_Destroy, destroy);
  await.event = destroy.event = event;
  const Result<> outcome = Check(api->PJRT_Event_Await(&await));
  (void)Check(api->PJRT_Event_Destroy(&destroy));
  return outcome;
}

}  // namespace rules_jax
