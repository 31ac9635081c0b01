// See execute/unit.cc.
#include "cc_consumer/xla/aot/ahead_of_time.cc"
#include "cc_consumer/xla/aot/canonical_forms.cc"
#include "cc_consumer/xla/aot/kernel_hooks.cc"
#include "cc_consumer/xla/aot/kernel_order.cc"
#include "cc_consumer/xla/aot/operations_json.cc"
#include "cc_consumer/xla/aot/reduction_tiling.cc"
#include "cc_consumer/xla/aot/rewrites.cc"
#include "cc_consumer/xla/aot/runtime_calls.cc"
