// Where the lines of jax.debug.print go. This header is C as well as C++.
#ifndef RULES_JAX_PRINT_H
#define RULES_JAX_PRINT_H

#ifdef __cplusplus
extern "C" {
#endif

// `line` has no newline at its end, and lasts until the function returns.
typedef void RulesJaxPrintFunction(const char* line, void* context);

// From now on, every library and Program in the binary gives its lines to `function`. Null restores
// the default, which writes them to standard error, or on bare metal drops them. Call it while no
// other thread is running a function that prints.
void rules_jax_set_print_function(RulesJaxPrintFunction* function, void* context);

#ifdef __cplusplus
}  // extern "C"
#endif
#endif  // RULES_JAX_PRINT_H
