#include "cc_consumer/runner/library_sizes.h"

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/tensor_memory.h"
#include "cc_consumer/native/methods/sizes.h"

namespace rules_jax::runner {

Result<Sized> AtSizesOf(const RulesJaxMethodInfo& method, const Signature& signature,
                        const std::vector<Tensor>& inputs) {
  const RulesJaxDimensions& dimensions = *rules_jax_dimensions_of(&method);
  Shape shapes = {dimensions.count};
  Sized sized;
  RJ_ASSIGN_OR_RETURN(sized.sizes, Tensor::Zeros(DType::kS64, shapes));
  for (const Tensor& input : inputs)
    shapes.insert(shapes.end(), input.shape().begin(), input.shape().end());
  shapes.resize(dimensions.num_axes);
  auto* const values = static_cast<int64_t*>(sized.sizes.mutable_bytes());
  dimensions.sizes_of(shapes.data(), values);

  std::vector<RulesJaxArrayInfo> arrays(method.num_inputs + method.num_outputs);
  const RulesJaxBuffer sizes{values, sized.sizes.byte_size()};
  if (const char* error = native::ArraysAtSizes(method, sizes, shapes.data(), arrays.data()))
    return Error{error};
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Shape shape(arrays[i].shape, arrays[i].shape + arrays[i].rank);
    sized.bytes.push_back(arrays[i].bytes);
    if (i >= method.num_inputs) {
      sized.results.push_back(shape);
    } else if (i && shape != inputs[i - 1].shape()) {
      const TensorSpec& spec = signature.inputs[i - 1];
      return Error{"input " + spec.name + ": " + spec.TypeString() + " is " + ShapeString(shape) +
                   " at the sizes that the inputs give, but got the shape " +
                   ShapeString(inputs[i - 1].shape())};
    }
  }
  return sized;
}

}  // namespace rules_jax::runner
