#include "cc_consumer/formats/weights.h"

#include <map>
#include <set>

#include "cc_consumer/errors.h"
#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/npy.h"
#include "cc_consumer/formats/safetensors.h"
#include "cc_consumer/formats/zip.h"

namespace rules_jax {
namespace {

using Tensors = std::map<std::string, Tensor>;

Result<Tensor> ReadNpzEntry(const ZipEntry& entry, Inflate* inflate) {
  std::string_view bytes = entry.data;
  Tensor inflated;
  if (entry.deflated) {
    if (!inflate) return Error{"a native library cannot read a compressed .npz; use numpy.savez"};
    RJ_ASSIGN_OR_RETURN(inflated, Tensor::Zeros(DType::kU8, {static_cast<int64_t>(entry.size)}));
    char* data = static_cast<char*>(inflated.mutable_bytes());
    RJ_RETURN_IF_ERROR(inflate(bytes, data, entry.size));
    bytes = {data, entry.size};
  }
  if (Crc32(bytes) != entry.crc32) return Error{"it is damaged: its checksum is wrong"};
  return ParseNpy(bytes);
}

Result<Tensors> ParseWeights(std::string_view bytes, Inflate* inflate) {
  if (!StartsWith(bytes, "PK\3\4") && !StartsWith(bytes, "PK\5\6")) return ParseSafetensors(bytes);
  RJ_ASSIGN_OR_RETURN(const std::vector<ZipEntry> entries, ParseZip(bytes));
  Tensors tensors;
  for (const ZipEntry& entry : entries) {
    const std::string name(entry.name.substr(0, entry.name.rfind(".npy")));
    RJ_ASSIGN_OR_RETURN(Tensor tensor, InContext(name, ReadNpzEntry(entry, inflate)));
    if (!tensors.emplace(name, std::move(tensor)).second) return Error{name + " appears twice"};
  }
  return tensors;
}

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

// Puts the value of each input of `argument` in `values`, by parameter index.
Result<> ReadArgument(const std::string& argument, const std::string& path,
                      const std::vector<TensorSpec>& inputs, Inflate* inflate,
                      std::map<size_t, Tensor>& values) {
  RJ_ASSIGN_OR_RETURN(const FileContent file, FileContent::Open(path));
  RJ_ASSIGN_OR_RETURN(Tensors tensors, InContext(path, ParseWeights(file.bytes(), inflate)));
  std::vector<std::string> faults;
  for (const TensorSpec& spec : inputs) {
    if (spec.weights_argument != argument) continue;
    const std::string wanted = spec.weights_key + ": " + spec.TypeString();
    const auto found = tensors.extract(spec.weights_key);
    if (!found) {
      faults.push_back("missing " + wanted);
    } else if (!spec.Accepts(found.mapped().shape())) {
      faults.push_back("misshapen " + wanted + " is " + found.mapped().TypeString() + " there");
    } else if (auto copy = found.mapped().ConvertTo(spec.dtype); !copy.ok()) {
      faults.push_back("unfit " + wanted + ", " + copy.error());
    } else {
      // A copy is aligned, and stays whole when training overwrites the file.
      values[spec.index] = *std::move(copy);
    }
  }
  for (const auto& [key, extra] : tensors)
    faults.push_back("extra " + key + ": " + extra.TypeString());
  if (faults.empty()) return {};
  return Error{path + " does not hold the weights of " + argument + ":\n  " + Join(faults, "\n  ")};
}

}  // namespace

Result<std::vector<Tensor>> BindWeights(const std::vector<std::string>& files, Signature& signature,
                                        Inflate* inflate) {
  std::set<std::string> arguments, bound;
  for (const TensorSpec& spec : signature.inputs) {
    if (!spec.weights_argument.empty()) arguments.insert(spec.weights_argument);
  }
  std::map<size_t, Tensor> values;
  for (const std::string& file : files) {
    RJ_ASSIGN_OR_RETURN(const auto source, ArgumentAndPath(file, arguments));
    if (!bound.insert(source.first).second) return Error{"two weights files fill " + source.first};
    RJ_RETURN_IF_ERROR(
        ReadArgument(source.first, source.second, signature.inputs, inflate, values));
  }
  std::vector<Tensor> weights;
  for (TensorSpec& spec : std::exchange(signature.inputs, {})) {
    const bool is_bound = values.count(spec.index);
    if (is_bound) weights.push_back(values[spec.index]);
    (is_bound ? signature.weights : signature.inputs).push_back(std::move(spec));
  }
  return weights;
}

}  // namespace rules_jax
