#pragma once

#include <vector>

#include "cc_consumer/loader/backend.h"

namespace rules_jax {

// A Source as the XLA library's C interface takes it. It refers to the Source.
class XlaSource {
 public:
  XlaSource(const Source& source, int platform_index, int threads = 0);
  XlaSource(const XlaSource&) = delete;
  const RjSource* get() const { return &source_; }

 private:
  std::vector<RjShape> inputs_, outputs_;
  RjSource source_;
};

// An RjOnBytes whose context is a std::string.
void KeepBytes(void* string, RjBytes bytes);

}  // namespace rules_jax
