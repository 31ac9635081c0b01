// The function `f` that CasADi generated, as a shared library, behind hlo_runner's command line.
#include <dlfcn.h>

#include <utility>

#include "cc_consumer/runner/runner.h"

namespace {

using namespace rules_jax;
using Integer = long long;

template <typename Function>
Function* Find(void* library, const std::string& name) {
  return reinterpret_cast<Function*>(dlsym(library, name.c_str()));
}

// `side` is "in" or "out". A column is a vector, and any other matrix is read as its transpose.
std::vector<TensorSpec> Specs(void* library, const std::string& side) {
  std::vector<TensorSpec> specs(Find<Integer()>(library, "f_n_" + side)());
  for (size_t i = 0; i < specs.size(); ++i) {
    const Integer* sizes = Find<const Integer*(Integer)>(library, "f_sparsity_" + side)(i);
    specs[i].name = Find<const char*(Integer)>(library, "f_name_" + side)(i);
    specs[i].index = i;
    specs[i].dtype = DType::kF32;
    specs[i].shape = sizes[1] == 1 ? Shape{sizes[0]} : Shape{sizes[1], sizes[0]};
    specs[i].symbols.resize(specs[i].shape.size());
  }
  return specs;
}

Result<runner::Function> Load(const runner::Options& options) {
  void* library = dlopen(options.program.c_str(), RTLD_NOW);
  if (!library) return Error{dlerror()};
  Integer sizes[4];
  Find<int(Integer*, Integer*, Integer*, Integer*)>(library, "f_work")(sizes, sizes + 1, sizes + 2,
                                                                       sizes + 3);
  runner::Function function;
  function.signature = {Specs(library, "in"), Specs(library, "out"), {}};
  function.call = [f = Find<int(const void**, void**, Integer*, float*, int)>(library, "f"),
                   shape = function.signature.outputs[0].shape,
                   arguments = std::vector<const void*>(sizes[0]),
                   results = std::vector<void*>(sizes[1]),
                   integers = std::vector<Integer>(sizes[2]), reals = std::vector<float>(sizes[3])](
                      const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) mutable {
    if (outputs.empty()) {
      outputs.push_back(*Tensor::Zeros(DType::kF32, shape));
      results[0] = const_cast<void*>(std::as_const(outputs[0]).bytes());
      for (size_t i = 0; i < inputs.size(); ++i) arguments[i] = inputs[i].bytes();
    }
    f(arguments.data(), results.data(), integers.data(), reals.data(), 0);
    return Result<>();
  };
  return function;
}

}  // namespace

int main(int argc, char** argv) { return runner::Main({"casadi_peer", true, Load}, argc, argv); }
