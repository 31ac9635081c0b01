#include "cc_consumer/runner/program_tool.h"

int main(int argc, char** argv) {
  return rules_jax::runner::Main(rules_jax::runner::ProgramTool(), argc, argv);
}
