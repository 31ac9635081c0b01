// The command line that runs a function, whether it is in a file or linked in.
#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "cc_consumer/runner/options.h"
#include "cc_consumer/runner/trace.h"
#include "cc_consumer/signature.h"

namespace rules_jax::runner {

struct Function {
  Signature signature;
  // `outputs` is empty, or as the last call left it.
  std::function<Result<>(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs)> call;
  // Makes one more call.
  std::function<Result<Trace>(const std::vector<Tensor>& inputs)> trace;
  // If set, these come before the first call, and after all else.
  std::function<Result<>(const std::vector<Tensor>& inputs)> inspect;
  std::function<std::string()> last_line;
  // If set, it copies the large donated inputs to their results, and gives inputs that are those.
  std::function<std::vector<Tensor>(std::vector<Tensor> inputs)> donate = nullptr;
};

struct Tool {
  std::string name;
  bool takes_program;
  std::function<Result<Function>(const Options&)> load;
};

// Each returns the exit status.
int Execute(const Tool& tool, const std::vector<std::string>& arguments, std::ostream& out,
            std::ostream& error);
int Main(const Tool& tool, int argc, char** argv);

}  // namespace rules_jax::runner
