// Prints the most f32 GFLOP/s that one core reaches with AVX2.
#include <immintrin.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

int main() {
  constexpr int kChains = 12, kSteps = 10000000;
  double best = 0;
  for (int round = 0; round < 10; ++round) {
    __m256 sums[kChains] = {};
    const __m256 factor = _mm256_set1_ps(1e-3f);
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
      for (__m256& sum : sums) __asm__ volatile("vfmadd231ps %1, %1, %0" : "+x"(sum) : "x"(factor));
    }
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    best = std::max(best, 16e-9 * kChains * kSteps / seconds.count());
  }
  std::printf("%.1f\n", best);
}
