// A plugin that says it is for GPUs, and fails with a list of the client options that it is given.
#include <string>

#include "xla/pjrt/c/pjrt_c_api.h"

namespace {

std::string listed;

std::string ValueOf(const PJRT_NamedValue& value) {
  if (value.type == PJRT_NamedValue_kBool) return value.bool_value ? "true" : "false";
  if (value.type == PJRT_NamedValue_kInt64) return std::to_string(value.int64_value);
  if (value.type == PJRT_NamedValue_kFloat) return std::to_string(value.float_value);
  if (value.type == PJRT_NamedValue_kString)
    return "'" + std::string(value.string_value, value.value_size) + "'";
  std::string text = "[";
  for (size_t i = 0; i < value.value_size; ++i)
    text += (i ? "," : "") + std::to_string(value.int64_array_value[i]);
  return text + "]";
}

}  // namespace

extern "C" const PJRT_Api* GetPjrtApi() {
  static PJRT_Extension_Base extension{sizeof extension, PJRT_Extension_Type_Gpu_Custom_Call, {}};
  static PJRT_Api api{};
  api.extension_start = &extension;
  api.pjrt_api_version.minor_version = PJRT_API_MINOR;
  api.PJRT_Plugin_Initialize = [](PJRT_Plugin_Initialize_Args*) -> PJRT_Error* { return nullptr; };
  api.PJRT_Client_Create = [](PJRT_Client_Create_Args* arguments) {
    listed.clear();
    for (size_t i = 0; i < arguments->num_options; ++i) {
      const PJRT_NamedValue& value = arguments->create_options[i];
      listed += std::string(value.name, value.name_size) + "=" + ValueOf(value) + ";";
    }
    return reinterpret_cast<PJRT_Error*>(&listed);
  };
  api.PJRT_Error_Message = [](PJRT_Error_Message_Args* arguments) {
    arguments->message = listed.data();
    arguments->message_size = listed.size();
  };
  api.PJRT_Error_Destroy = [](PJRT_Error_Destroy_Args*) {};
  return &api;
}
