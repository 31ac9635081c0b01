#include <iostream>

#include "spring.h"

int main() {
  Spring spring;
  Spring::Outputs next;
  const rules_jax::Status status = spring.Run({{1, 2}, {3, 4}}, next);
  if (!status.ok()) {
    std::cerr << status.error() << "\n";
    return 1;
  }
  std::cout << next.out_position[0] << " " << next.out_position[1] << "\n";
}
