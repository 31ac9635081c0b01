#include "cc_consumer/native/print.h"

#include "cc_consumer/native/arch/arch.h"
#include "cc_consumer/native/checks.h"

#ifndef RJ_BARE_METAL
#include <stdio.h>
#endif

namespace rules_jax::native {
namespace {

RulesJaxPrintFunction* print_function = nullptr;
void* print_context = nullptr;

}  // namespace

void Print(const CheckPart* parts, size_t num_parts, const CheckArray* values, size_t num_values) {
  if (print_function)
    return print_function(FormatLine(parts, num_parts, values, num_values), print_context);
#ifndef RJ_BARE_METAL
  fprintf(stderr, "%s\n", FormatLine(parts, num_parts, values, num_values));
#endif
}

}  // namespace rules_jax::native

void rules_jax_set_print_function(RulesJaxPrintFunction* function, void* context) {
  rules_jax::native::print_function = function;
  rules_jax::native::print_context = context;
}
