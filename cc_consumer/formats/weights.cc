#include "cc_consumer/formats/weights.h"

#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "cc_consumer/formats/checkpoint.h"
#include "cc_consumer/internal/errors.h"

namespace rules_jax {
namespace {

// Splits "ARGUMENT=PATH", or gives a bare path to the only argument.
Result<std::pair<std::string, std::string>> ArgumentAndPath(
    const std::string& file, const std::set<std::string>& arguments) {
  const std::string prefix = file.substr(0, file.find('='));
  if (prefix != file && arguments.count(prefix)) {
    return std::pair(prefix, file.substr(prefix.size() + 1));
  }
  if (arguments.size() == 1) return std::pair(*arguments.begin(), file);
  if (arguments.empty()) {
    return Error{"it takes no weights file; only a program built with embed_weights = False does"};
  }
  return Error{"it takes weights for " + Join({arguments.begin(), arguments.end()}) +
               ", so say which these are: ARGUMENT=" + file};
}

// The largest come first, so that a taker that packs them needs room for two only of small ones.
Result<> ReadArgument(const std::string& argument, const std::vector<std::string>& paths,
                      const std::vector<TensorSpec>& inputs, const WeightTaker& take) {
  RJ_ASSIGN_OR_RETURN(Checkpoint checkpoint, Checkpoint::Open(paths));
  std::vector<std::string> faults;
  std::multimap<double, const TensorSpec*> largest_first;
  for (const TensorSpec& spec : inputs) {
    const double size =
        std::accumulate(spec.shape.begin(), spec.shape.end(), 1.0, std::multiplies());
    if (spec.weights_argument == argument) largest_first.emplace(-size, &spec);
  }
  for (const auto& entry : largest_first) {
    const TensorSpec& spec = *entry.second;
    const std::string wanted = spec.weights_key + ": " + spec.TypeString();
    const auto found = checkpoint.arrays().extract(spec.weights_key);
    if (!found) {
      faults.push_back("missing " + wanted);
    } else if (!spec.Accepts(found.mapped().shape())) {
      faults.push_back("misshapen " + wanted + " is " + found.mapped().TypeString() + " there");
    } else {
      RJ_ASSIGN_OR_RETURN(const Tensor stored, found.mapped().Read());
      const auto value = stored.dtype() == spec.dtype ? stored : stored.ConvertTo(spec.dtype);
      if (value.ok() && faults.empty()) take(spec.index, *value);
      if (!value.ok()) faults.push_back("unfit " + wanted + ", " + value.error());
    }
  }
  RJ_RETURN_IF_ERROR(checkpoint.CheckUnchanged());
  for (const auto& [key, extra] : checkpoint.arrays())
    faults.push_back("extra " + key + ": " + extra.TypeString());
  if (faults.empty()) return {};
  return Error{Join(paths) + (paths.size() > 1 ? " do" : " does") + " not hold the weights of " +
               argument + ":\n  " + Join(faults, "\n  ")};
}

}  // namespace

Result<> BindWeights(const std::vector<std::string>& files, Signature& signature,
                     const WeightTaker& take) {
  std::set<std::string> arguments;
  for (const TensorSpec& spec : signature.inputs) {
    if (!spec.weights_argument.empty()) arguments.insert(spec.weights_argument);
  }
  std::map<std::string, std::vector<std::string>> paths_by_argument;
  for (const std::string& file : files) {
    RJ_ASSIGN_OR_RETURN(const auto source, ArgumentAndPath(file, arguments));
    paths_by_argument[source.first].push_back(source.second);
  }
  for (const auto& [argument, paths] : paths_by_argument) {
    RJ_RETURN_IF_ERROR(ReadArgument(argument, paths, signature.inputs, take));
  }
  for (TensorSpec& spec : std::exchange(signature.inputs, {})) {
    const bool is_bound = paths_by_argument.count(spec.weights_argument);
    (is_bound ? signature.weights : signature.inputs).push_back(std::move(spec));
  }
  return {};
}

Result<std::vector<Tensor>> BindWeights(const std::vector<std::string>& files,
                                        Signature& signature) {
  std::map<size_t, Tensor> values;
  const auto keep = [&](size_t index, const Tensor& value) { values.emplace(index, value); };
  RJ_RETURN_IF_ERROR(BindWeights(files, signature, keep));
  std::vector<Tensor> weights;
  for (auto& [index, value] : values) weights.push_back(std::move(value));
  return weights;
}

}  // namespace rules_jax
