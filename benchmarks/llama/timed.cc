// timed WEIGHTS THREADS WORK: times a round for each line of its input. WORK is
// "load", "sample", "prompt" and its length, or the position of the token to decode.
#include <algorithm>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include MODEL_HEADER
#include "cc_consumer/runner/benchmark.h"

int main(int, char** argv) {
  using llama::Model;
  const std::string work = argv[3];
  const bool is_prompt = work.rfind("prompt", 0) == 0;
  const auto weights = Model::Weights::Load({argv[1]});
  if (work == "load") return !weights.ok();
  RulesJaxPool* const pool = rules_jax_pool_create(std::stoi(argv[2]));
  Model model(*weights, nullptr, pool);
  const auto cache = std::make_unique<Model::Cache>();
  std::vector<float> logits(49152);
  std::vector<std::uint32_t> key(2);
  std::vector<std::int32_t> tokens(is_prompt ? std::stoi(work.substr(6)) : 128);
  for (size_t i = 0; i < tokens.size(); ++i) tokens[i] = static_cast<std::int32_t>(1000 + 37 * i);

  const int position = is_prompt || work == "sample" ? 0 : std::stoi(work);
  rules_jax::Status status = model.Prefill({tokens.size()}, *cache, tokens, *cache, logits);
  // The time does not depend on what the rest of the cache holds, once it has its memory.
  for (float* values : {cache->k.data(), cache->v.data()})
    std::fill_n(values, cache->k.size(), 0.1f);

  const auto call = [&]() -> rules_jax::Result<> {
    std::int32_t token = tokens[0];
    cache->length = position;
    status = is_prompt          ? model.Prefill({tokens.size()}, *cache, tokens, *cache, logits)
             : work == "sample" ? model.Sample(key, logits, 0.6f, 0.9f, key, token)
                                : model.Decode(*cache, &token, *cache, logits);
    return status.ok() ? rules_jax::Result<>() : rules_jax::Error{status.error()};
  };
  for (std::string line; std::getline(std::cin, line);)
    std::cout << *rules_jax::runner::Benchmark(call, [] {}, 0.05, /*least_calls=*/1) << std::endl;
}
