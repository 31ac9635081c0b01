// serve load PROGRAM CACHE [WEIGHTS]: the seconds to load a program, once XLA itself is loaded.
// serve call PROGRAM THREADS: the calls in a second, from that many threads.
#include <atomic>
#include <chrono>
#include <iostream>
#include <thread>

#include "cc_consumer/program.h"

using namespace rules_jax;

int main(int argc, char** argv) {
  const bool loads = std::string(argv[1]) == "load";
  ProgramOptions options;
  if (loads) {
    CacheOptions cache;
    cache.directory = argv[3];
    options.cache = std::make_shared<CompilationCache>(cache);
    options.weights.assign(argv + 4, argv + argc);
  } else {
    options.threads = 1;
  }
  if (!Program::XlaIdentity()) return 1;
  const auto start = std::chrono::steady_clock::now();
  const Result<Program> program = Program::FromFile(argv[2], options);
  if (!program) return std::cerr << program.error() << "\n", 1;
  if (loads)
    return std::cout
               << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
           0;

  std::atomic<int> total = 0;
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  const auto call = [&] {
    std::vector<Tensor> inputs;
    for (const TensorSpec& spec : program->signature().inputs)
      inputs.push_back(*Tensor::Zeros(spec.dtype, spec.shape));
    int calls = 0;
    while (std::chrono::steady_clock::now() < end && program->Run(inputs)) ++calls;
    total += calls;
  };
  std::vector<std::thread> threads;
  for (int i = std::atoi(argv[3]); i > 0; --i) threads.emplace_back(call);
  for (std::thread& thread : threads) thread.join();
  std::cout << total;
}
