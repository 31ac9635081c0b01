// The digest that follows an artifact's stamp. docs/formats.md defines it.
#pragma once

#include <string>
#include <string_view>

namespace rules_jax {

struct Digest {
  // Finds the recorded one, and computes the actual one. A text may have gained carriage returns.
  static Digest Of(std::string_view artifact, bool is_text);

  bool is_recorded = false;
  std::string recorded;
  std::string actual;
};

}  // namespace rules_jax
