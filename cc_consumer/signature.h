#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cc_consumer/tensor.h"

namespace rules_jax {

// One input or output of a program.
struct TensorSpec {
  // In `shape`, a size that each call chooses.
  static constexpr int64_t kOpen = -1;
  // In `symbols`, an open size that the program gives no name.
  static constexpr char kUnnamed[] = "?";

  std::string name;
  DType dtype = DType::kF32;
  Shape shape;
  // For each open size, its expression ("b", "2*b"), and "" for the others.
  std::vector<std::string> symbols;
  // The position among the program's parameters or results.
  size_t index = 0;
  // The program reuses this input's memory for an output, if the caller gives it up.
  bool donated = false;
  // For an input that a weights file can supply: the argument it is part of, and its name there.
  std::string weights_argument;
  std::string weights_key;

  bool has_open_sizes() const;
  // It takes a number from `open_sizes` for each that it has.
  Shape ShapeWith(const int64_t*& open_sizes) const;
  bool Accepts(const Shape& actual) const;
  // "f32[b,3]"
  std::string TypeString() const;
};

struct Signature {
  // What Program::Run takes and returns, in order.
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  // The parameters that were bound to weights files when the program was loaded.
  std::vector<TensorSpec> weights;

  std::optional<size_t> FindInput(std::string_view name) const;
  std::optional<size_t> FindOutput(std::string_view name) const;
  // "(y: f32[128,32], x: f32[8,128]) -> (out: f32[8,32])"
  std::string ToString() const;
};

// "y: f32[128,32], x: f32[8,128]", cut short after `limit` of them.
std::string Describe(const std::vector<TensorSpec>& specs, size_t limit = 20);

}  // namespace rules_jax
