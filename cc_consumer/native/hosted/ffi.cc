#include "cc_consumer/native/hosted/ffi.h"

#include <algorithm>

#include "cc_consumer/native/message.h"
#include "cc_consumer/native/shared/constants.h"

namespace rules_jax::native {
namespace {

// An error is its message.
XLA_FFI_Error* ToError(const char* message) {
  return reinterpret_cast<XLA_FFI_Error*>(const_cast<char*>(KeepMessage(message)));
}

// Stands for every service that only XLA has.
template <typename Arguments>
XLA_FFI_Error* Unavailable(Arguments*) {
  return ToError("the handler needs a service of XLA's; build the library with backend = \"xla\"");
}

XLA_FFI_Api MakeApi() {
  XLA_FFI_Api api{};
  api.struct_size = XLA_FFI_Api_STRUCT_SIZE;
  api.api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, XLA_FFI_API_MAJOR,
                     XLA_FFI_API_MINOR};
  api.XLA_FFI_Error_Create = [](XLA_FFI_Error_Create_Args* args) { return ToError(args->message); };
  api.XLA_FFI_Error_GetDetails = [](XLA_FFI_Error_GetDetails_Args* args) {
    args->message = reinterpret_cast<const char*>(args->error);
    args->errc = XLA_FFI_Error_Code_INTERNAL;
  };
  api.XLA_FFI_Error_Destroy = [](XLA_FFI_Error_Destroy_Args*) {};
  api.XLA_FFI_Handler_Register = Unavailable;
  api.XLA_FFI_Stream_Get = Unavailable;
  api.XLA_FFI_Type_Register = Unavailable;
  api.XLA_FFI_InvokeContext_Get = Unavailable;
  api.XLA_FFI_State_Set = Unavailable;
  api.XLA_FFI_State_Get = Unavailable;
  api.XLA_FFI_DeviceMemory_Allocate = Unavailable;
  api.XLA_FFI_DeviceMemory_Free = Unavailable;
  api.XLA_FFI_ThreadPool_Schedule = Unavailable;
  api.XLA_FFI_ThreadPool_NumThreads = Unavailable;
  api.XLA_FFI_Future_Create = Unavailable;
  api.XLA_FFI_Future_SetAvailable = Unavailable;
  api.XLA_FFI_Future_SetError = Unavailable;
  api.XLA_FFI_RunId_Get = Unavailable;
  api.XLA_FFI_DeviceOrdinal_Get = Unavailable;
  api.XLA_FFI_InvokeContext_FindExtension = Unavailable;
  return api;
}

}  // namespace

const char* CallHandler(XLA_FFI_Handler* handler, void** buffers, int64_t num_arguments,
                        int64_t num_results, const XLA_FFI_Attrs& attributes) {
  const XLA_FFI_Api api = MakeApi();
  XLA_FFI_ArgType argument_types[kMaxFfiBuffers];
  XLA_FFI_RetType result_types[kMaxFfiBuffers];
  std::fill_n(argument_types, num_arguments, XLA_FFI_ArgType_BUFFER);
  std::fill_n(result_types, num_results, XLA_FFI_RetType_BUFFER);
  XLA_FFI_CallFrame frame{};
  frame.struct_size = XLA_FFI_CallFrame_STRUCT_SIZE;
  frame.api = &api;
  frame.stage = XLA_FFI_ExecutionStage_EXECUTE;
  frame.args = {XLA_FFI_Args_STRUCT_SIZE, nullptr, num_arguments, argument_types, buffers};
  frame.rets = {XLA_FFI_Rets_STRUCT_SIZE, nullptr, num_results, result_types,
                buffers + num_arguments};
  frame.attrs = attributes;
  return reinterpret_cast<const char*>(handler(&frame));
}

}  // namespace rules_jax::native
