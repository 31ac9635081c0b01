// peak arithmetic|memory AMOUNT CORES SECONDS: for each line of its input, the time that AMOUNT
// FLOPs of f32 take at the peak rate, or that reading AMOUNT bytes again and again does.
#include <chrono>
#include <future>
#include <iostream>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Vector = float __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));

// Enough to hide the latency of the multipliers, and few enough for 16 registers.
constexpr int kChains = 12, kSteps = 10000;
thread_local volatile float sink = 0.5f;

void Keep(const Vector (&sums)[kChains]) {
  Vector total{};
  for (const Vector& each : sums) total += each;
  for (size_t lane = 0; lane < sizeof(Vector) / sizeof(float); ++lane) sink = total[lane];
}

// Each of these two returns how much it did.

double Multiply() {
  const Vector factor = sink / (sink + 1) + Vector{};
  Vector sums[kChains];
  for (int i = 0; i < kChains; ++i) sums[i] = factor + static_cast<float>(i);
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  Keep(sums);
  sink = 0.5f;
  return 2.0 * kSteps * kChains * sizeof(Vector) / sizeof(float);
}

// Several streams keep more reads from memory under way than one does.
double Read(const std::vector<Vector>& data) {
  const size_t length = data.size() / kChains;
  Vector sums[kChains] = {};
  for (size_t at = 0; at < length; ++at) {
#pragma GCC unroll 12
    for (int i = 0; i < kChains; ++i) sums[i] += data[i * length + at];
  }
  Keep(sums);
  return length * kChains * sizeof(Vector);
}

// For each microsecond. Without `data`, it multiplies.
double Rate(const std::vector<Vector>& data, double seconds) {
  const auto work = [&] { return data.empty() ? Multiply() : Read(data); };
  work();
  const auto start = Clock::now();
  for (double done = work();; done += work()) {
    const std::chrono::duration<double> time = Clock::now() - start;
    if (time.count() > seconds) return done / time.count() / 1e6;
  }
}

}  // namespace

int main(int, char** argv) {
  const double amount = std::stod(argv[2]), seconds = std::stod(argv[4]);
  const int cores = std::stoi(argv[3]);
  // An odd length keeps the streams out of each other's sets of the cache.
  const size_t length = static_cast<size_t>(amount / cores / sizeof(Vector) / kChains) | 1;
  const std::vector<Vector> one(argv[1] == std::string("memory") ? length * kChains : 0,
                                Vector{} + 1);
  const std::vector<std::vector<Vector>> shares(cores, one);
  for (std::string line; std::getline(std::cin, line);) {
    std::vector<std::future<double>> rates;
    for (const auto& share : shares)
      rates.push_back(std::async(std::launch::async, Rate, std::cref(share), seconds));
    double rate = 0;
    for (auto& each : rates) rate += each.get();
    std::cout << "{\"median_us\": " << amount / rate << ", \"calls\": 1}" << std::endl;
  }
}
