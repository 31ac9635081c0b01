#include "cc_consumer/runner/inputs.h"

#include <unistd.h>

#include <cstring>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/literal.h"
#include "cc_consumer/formats/npy.h"
#include "cc_consumer/formats/npy_writer.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/tensor_memory.h"

namespace rules_jax::runner {
namespace {

struct Assignment {
  size_t input;
  std::string value;
};

// A name may itself contain `=`, so the longest one that fits wins.
Result<Assignment> Resolve(const Signature& signature, const std::string& word) {
  for (size_t end = word.rfind('='); end != word.npos && end; end = word.rfind('=', end - 1)) {
    if (const auto input = signature.FindInput(std::string_view(word).substr(0, end))) {
      return Assignment{*input, word.substr(end + 1)};
    }
  }
  const std::string name = word.substr(0, word.find('='));
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    if (name == std::to_string(signature.inputs[i].index)) {
      return Assignment{i, word.substr(name.size() + 1)};
    }
  }
  return Error{"there is no input " + name + "; the program takes (" + Describe(signature.inputs) +
               ")"};
}

Result<Tensor> ReadValue(const TensorSpec& spec, const std::string& value) {
  const bool is_file = StartsWith(value, "@");
  if (!is_file && value.find(".npy") != value.npos) return Error{"a file is written @" + value};
  RJ_ASSIGN_OR_RETURN(Tensor tensor,
                      is_file ? ReadNpy(value.substr(1)) : ParseLiteral(value, spec.dtype));
  // No literal can spell the shape [0,3].
  if (!is_file && !tensor.size() && std::count(spec.shape.begin(), spec.shape.end(), 0)) {
    return Tensor::Zeros(spec.dtype, spec.shape);
  }
  if (!spec.Accepts(tensor.shape())) {
    return Error{"expected " + spec.TypeString() + ", but got the shape " +
                 ShapeString(tensor.shape())};
  }
  return tensor.dtype() == spec.dtype ? tensor : tensor.ConvertTo(spec.dtype);
}

Result<Tensor> Filled(const TensorSpec& spec, const std::string& number) {
  if (std::any_of(spec.shape.begin(), spec.shape.end(), [](int64_t size) { return size < 0; }))
    return Error{"its shape is symbolic, so give it as NAME=VALUE"};
  RJ_ASSIGN_OR_RETURN(const Tensor parsed, ParseLiteral(number, spec.dtype));
  if (!parsed.shape().empty()) return Error{"expected one number, but got " + number};
  RJ_ASSIGN_OR_RETURN(const Tensor one, parsed.ConvertTo(spec.dtype));
  RJ_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Zeros(spec.dtype, spec.shape));
  char* const data = static_cast<char*>(tensor.mutable_bytes());
  for (size_t at = 0, width = one.byte_size(), end = tensor.byte_size(); at < end; at += width)
    std::memcpy(data + at, one.bytes(), width);
  return tensor;
}

Error Missing(const std::vector<TensorSpec>& missing, const std::string& directory) {
  const bool any_weight = std::any_of(missing.begin(), missing.end(), [](const TensorSpec& spec) {
    return !spec.weights_argument.empty();
  });
  const std::string looked = directory.empty() ? "" : ", which have no NAME.npy in " + directory;
  return Error{"missing inputs (" + Describe(missing) + ")" + looked +
               "; give each as NAME=VALUE or " + "NAME=@FILE.npy, or pass --fill=0" +
               (any_weight ? ", and the weights with --weights=FILE" : "")};
}

}  // namespace

Result<std::vector<Tensor>> ReadInputs(const Signature& signature,
                                       const std::vector<std::string>& assignments,
                                       const std::string& directory, const std::string& fill) {
  std::vector<Tensor> inputs(signature.inputs.size());
  std::vector<bool> given(inputs.size());
  for (const std::string& word : assignments) {
    RJ_ASSIGN_OR_RETURN(const Assignment assignment, Resolve(signature, word));
    const TensorSpec& spec = signature.inputs[assignment.input];
    if (given[assignment.input]) return Error{"the input " + spec.name + " is given twice"};
    given[assignment.input] = true;
    RJ_ASSIGN_OR_RETURN(inputs[assignment.input],
                        InContext("input " + spec.name, ReadValue(spec, assignment.value)));
  }
  std::vector<TensorSpec> missing;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorSpec& spec = signature.inputs[i];
    if (given[i]) continue;
    if (const std::string path = NpyPath(directory, spec.name);
        !directory.empty() && !access(path.c_str(), F_OK)) {
      RJ_ASSIGN_OR_RETURN(inputs[i], InContext("input " + spec.name, ReadValue(spec, "@" + path)));
    } else if (!fill.empty() && spec.weights_argument.empty()) {
      RJ_ASSIGN_OR_RETURN(inputs[i], InContext("--fill, for " + spec.name, Filled(spec, fill)));
    } else {
      missing.push_back(spec);
    }
  }
  if (!missing.empty()) return Missing(missing, directory);
  return inputs;
}

}  // namespace rules_jax::runner
