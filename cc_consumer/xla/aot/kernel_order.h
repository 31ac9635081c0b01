// The library's half of cc_consumer/tools/stable_kernel_order.cc, which explains the problem.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "xla/hlo/ir/hlo_module.h"

namespace rules_jax::xla_library {

// Notices a compilation in which XLA did not call the interposed function. Create it beforehand.
class KernelOrderCheck {
 public:
  KernelOrderCheck();
  // Fails if `compiled` has a hoisted loop but no kernel's parameters have been sorted since.
  absl::Status Verify(const xla::HloModule& compiled) const;

 private:
  int64_t earlier_sorts_;
};

}  // namespace rules_jax::xla_library
