// What the Weights of a generated class need where there are files and a heap.
#pragma once

#include <string>
#include <vector>

#include "cc_consumer/native/instance.h"
#include "cc_consumer/result.h"

namespace rules_jax::native {

inline NewWeights Load(const Class& model, const std::vector<std::string>& files) {
  std::vector<const char*> paths;
  for (const std::string& file : files) paths.push_back(file.c_str());
  NewWeights made;
  made.error = LoadWeights(model, paths.data(), paths.size(), &made.weights);
  return made;
}

}  // namespace rules_jax::native
