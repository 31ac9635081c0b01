#include "cc_consumer/native/kernels/microkernels/int8.h"

namespace rules_jax::native {

#if defined(RJ_ARCH_X86) && RJ_VECTOR_BYTES == 64

namespace {

struct QuadMultiplier : LaneMultiplier {
  static void AddProduct(Vector<uint32_t>& sums, uint32_t quad, Vector<uint32_t> quads) {
    sums = AddQuadProducts(sums, quads, Splat(quad));
  }
};

uint32_t FillToQuads(const void* row, int64_t k, void* words) {
  memcpy(words, row, k);
  memset(static_cast<char*>(words) + k, 0, -k & 3);
  return SumOfRow<int8_t>(row, k);
}

constexpr Int8Microkernel kWithVnni = {MakeGemm<uint32_t, QuadMultiplier>(),
                                       QuadMultiplier::kParts,
                                       FillToQuads,
                                       RemoveOffset,
                                       nullptr,
                                       nullptr};

}  // namespace

const Int8Microkernel RJ_MICROKERNELS::kInt8S8 = MakeInt8<int8_t>(&kWithVnni);

#else

const Int8Microkernel RJ_MICROKERNELS::kInt8S8 = MakeInt8<int8_t>();

#endif

}  // namespace rules_jax::native
