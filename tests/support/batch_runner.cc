// hlo_runner for many command lines in one process, which spares the tests XLA's start-up.
// Each line in is a JSON list of arguments; each line out is [status, output, error].
#include <iostream>
#include <sstream>

#include "cc_consumer/formats/json.h"
#include "cc_consumer/runner/program_tool.h"

int main() {
  using rules_jax::JsonQuote;
  for (std::string line; std::getline(std::cin, line);) {
    const auto request = rules_jax::Json::Parse(line);
    if (!request.ok()) return 2;
    std::vector<std::string> arguments;
    for (const rules_jax::Json& item : request->items) arguments.push_back(item.string);
    std::ostringstream out, error;
    const int status =
        rules_jax::runner::Execute(rules_jax::runner::ProgramTool(), arguments, out, error);
    std::cout << "[" << status << "," << JsonQuote(out.str()) << "," << JsonQuote(error.str())
              << "]" << std::endl;
  }
}
