#include "cc_consumer/loader/pjrt_options.h"

#include <map>
#include <mutex>

namespace rules_jax {
namespace {

// A plugin names its platform only once it has a client, which is too late.
bool IsForGpus(const PJRT_Api& api) {
  for (const PJRT_Extension_Base* each = api.extension_start; each; each = each->next) {
    if (each->type == PJRT_Extension_Type_Gpu_Custom_Call) return true;
  }
  return false;
}

}  // namespace

PluginOptions WithDefaults(PluginOptions options, const PJRT_Api& api) {
  if (!IsForGpus(api)) return options;
  // It would take 75% of the memory of every GPU, though a program runs on the first.
  options.try_emplace("preallocate", false);
  options.try_emplace("visible_devices", std::vector<int64_t>{0});
  return options;
}

Result<> OnVisibleDevices(const PluginOptions& options, const PJRT_Api& api,
                          const std::function<Result<>()>& connect) {
  if (!IsForGpus(api)) return connect();
  static std::mutex mutex;
  static auto& claimed = *new std::map<const PJRT_Api*, PluginOptions::mapped_type>;
  const std::lock_guard lock(mutex);
  const auto& wanted = options.at("visible_devices");
  if (claimed.count(&api) && claimed[&api] != wanted) {
    return Error{
        "this process has already given it other `visible_devices`, and it cannot change them. "
        "Use the same ones for every Program, or one process for each GPU"};
  }
  Result<> connected = connect();
  if (connected.ok()) claimed[&api] = wanted;
  return connected;
}

std::vector<PJRT_NamedValue> ToNamedValues(const PluginOptions& options) {
  std::vector<PJRT_NamedValue> values;
  for (const auto& [name, option] : options) {
    PJRT_NamedValue& value = values.emplace_back();
    value.struct_size = PJRT_NamedValue_STRUCT_SIZE;
    value.name = name.data();
    value.name_size = name.size();
    value.value_size = 1;
    if (const auto* flag = std::get_if<bool>(&option)) {
      value.type = PJRT_NamedValue_kBool;
      value.bool_value = *flag;
    } else if (const auto* integer = std::get_if<int64_t>(&option)) {
      value.type = PJRT_NamedValue_kInt64;
      value.int64_value = *integer;
    } else if (const auto* real = std::get_if<double>(&option)) {
      value.type = PJRT_NamedValue_kFloat;
      value.float_value = static_cast<float>(*real);
    } else if (const auto* text = std::get_if<std::string>(&option)) {
      value.type = PJRT_NamedValue_kString;
      value.string_value = text->data();
      value.value_size = text->size();
    } else if (const auto* list = std::get_if<std::vector<int64_t>>(&option)) {
      value.type = PJRT_NamedValue_kInt64List;
      value.int64_array_value = list->data();
      value.value_size = list->size();
    }
  }
  return values;
}

}  // namespace rules_jax
