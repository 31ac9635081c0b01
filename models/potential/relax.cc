// Moves the atoms of ever larger clusters along their forces. The neighbours change as they move.
#include <cstdio>
#include <vector>

#include "models/potential/potential.h"

constexpr float kCutoff = 5, kStep = 2e-3f;

struct Edges {
  std::vector<std::int32_t> senders, receivers;
};

Edges Neighbours(const std::vector<float>& positions) {
  Edges edges;
  for (size_t i = 0; i < positions.size(); i += 3) {
    for (size_t j = 0; j < positions.size(); j += 3) {
      float squared = 0;
      for (size_t axis = 0; axis < 3; ++axis) {
        const float apart = positions[i + axis] - positions[j + axis];
        squared += apart * apart;
      }
      if (i == j || squared >= kCutoff * kCutoff) continue;
      edges.senders.push_back(static_cast<std::int32_t>(i / 3));
      edges.receivers.push_back(static_cast<std::int32_t>(j / 3));
    }
  }
  return edges;
}

int main() {
  Potential potential;
  for (const int atoms : {2, 30, 300}) {
    std::vector<float> positions, forces(3 * atoms);
    std::vector<std::int32_t> species;
    for (int i = 0; i < atoms; ++i) {
      for (const int place : {i % 7, i / 7 % 7, i / 49}) positions.push_back(2.6f * place);
      species.push_back(i % 4);
    }
    float first = 0, energy = 0;
    for (int step = 0; step < 20; ++step) {
      const Edges edges = Neighbours(positions);
      const rules_jax::Status status =
          potential.Evaluate({atoms, edges.senders.size()}, positions, species, edges.senders,
                             edges.receivers, energy, forces);
      if (!status.ok()) {
        std::fprintf(stderr, "%s\n", status.error());
        return 1;
      }
      if (step == 0) first = energy;
      for (size_t i = 0; i < positions.size(); ++i) positions[i] += kStep * forces[i];
    }
    std::printf("%d atoms: the energy went from %.4f to %.4f\n", atoms, first, energy);
    if (!(energy < first)) return 1;
  }
}
