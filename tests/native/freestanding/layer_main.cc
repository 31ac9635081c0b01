// A pool is linked only where an instance starts one.
#include "tests/native/linking/layer.h"

int main() {
  static const Layer::Weights weights{};
  const Layer layer(&weights);
}
