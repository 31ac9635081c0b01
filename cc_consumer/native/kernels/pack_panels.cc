#include <algorithm>

#include "cc_consumer/native/kernels/matmul.h"

namespace rules_jax::native {

void PackPanels(const GemmMicrokernel& gemm, const MatmulShape& shape, const void* b,
                void* panels) {
  const int64_t width = gemm.element_bytes, lanes = gemm.panel_bytes / width;
  char* panel = static_cast<char*>(panels);
  for (int64_t i = 0; i < shape.batch; ++i) {
    for (int64_t column = 0; column < shape.n; column += lanes) {
      gemm.pack(static_cast<const char*>(b) + (i * shape.b.batch + column * shape.b.column) * width,
                shape.b.row * width, shape.b.column * width, shape.k,
                std::min(lanes, shape.n - column), panel);
      panel += shape.k * gemm.panel_bytes;
    }
  }
}

}  // namespace rules_jax::native
