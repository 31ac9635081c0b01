// See unit_running.cc. The first file must stay first, for what it defines before its includes.
#include "cc_consumer/xla/ahead_of_time.cc"
#include "cc_consumer/xla/canonical_forms.cc"
#include "cc_consumer/xla/kernel_hooks.cc"
#include "cc_consumer/xla/operations_json.cc"
#include "cc_consumer/xla/reduction_tiling.cc"
#include "cc_consumer/xla/rewrites.cc"
#include "cc_consumer/xla/runtime_calls.cc"
