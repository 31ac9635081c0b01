// Recovers the rates of a differential equation from its solution, by gradient descent.
#include <cstdio>

#include "models/ode/predators.h"

int main() {
  using ode::Predators;
  Predators model;
  const double start[] = {1.5, 0.5};
  rules_jax::Array<double, 20, 2> observed;
  std::int64_t steps = 0;
  rules_jax::Status status = model.Solve({{1.1}, {0.9}, {1.0}, {0.7}}, start, observed, steps);
  std::printf("The solver took %d steps.\n", static_cast<int>(steps));

  Predators::Rates rates = {{1}, {1}, {1}, {1}}, slopes = {};
  double loss = 1;
  for (int i = 0; i <= 2000 && status.ok(); ++i) {
    status = model.Gradient(rates, start, observed, loss, slopes);
    for (auto rate : {&Predators::Rates::birth, &Predators::Rates::predation,
                      &Predators::Rates::death, &Predators::Rates::growth}) {
      rates.*rate = rates.*rate - 0.02 * slopes.*rate;
    }
    if (i % 400 == 0) {
      std::printf("loss %.1e at the rates %.3f %.3f %.3f %.3f\n", loss, +rates.birth,
                  +rates.predation, +rates.death, +rates.growth);
    }
  }
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.error());
  return status.ok() && loss < 1e-6 ? 0 : 1;
}
