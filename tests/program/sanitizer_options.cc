// XLA and the plugin are built without sanitizers, which therefore cannot see how they synchronize,
// and they keep objects until the process ends.
extern "C" const char* __tsan_default_options() {
  return "ignore_noninstrumented_modules=1:halt_on_error=1";
}
extern "C" const char* __tsan_default_suppressions() {
  return "called_from_lib:libtensorflow_cc.so\ncalled_from_lib:libtensorflow_framework.so\n"
         "called_from_lib:librules_jax_xla.so\ncalled_from_lib:xla_cpu_pjrt.so\n";
}
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libtensorflow_\nleak:xla_cpu_pjrt.so\n";
}
