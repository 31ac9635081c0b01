// XLA's headers take half a minute to parse, so the files that need them are compiled in two units.
#include "cc_consumer/xla/execute/interpreter.cc"
#include "cc_consumer/xla/execute/local_client.cc"
#include "cc_consumer/xla/execute/one_device.cc"
#include "cc_consumer/xla/execute/rewrite_stablehlo.cc"
#include "cc_consumer/xla/execute/stored_executable.cc"
#include "cc_consumer/xla/execute/trace.cc"
#include "cc_consumer/xla/hlo.cc"
#include "cc_consumer/xla/specialize.cc"
