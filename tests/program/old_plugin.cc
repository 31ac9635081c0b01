// A plugin from before the oldest API that rules_jax takes.
#include "xla/pjrt/c/pjrt_c_api.h"

extern "C" const PJRT_Api* GetPjrtApi() {
  static PJRT_Api api{};
  api.pjrt_api_version.minor_version = 7;
  return &api;
}
