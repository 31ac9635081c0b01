// generate WEIGHTS.safetensors COUNT SEED TOKEN...: samples up to COUNT tokens after a prompt.
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "models/llama/smollm2.h"

constexpr int kVocabulary = 49152, kEndOfTurn = 2;
constexpr float kTemperature = 0.6f, kTopP = 0.9f;

int main(int argc, char** argv) {
  using llama::Model;
  const auto weights = Model::Weights::Load({argc > 4 ? argv[1] : ""});
  if (!weights.ok()) {
    std::fprintf(stderr, "%s\n", weights.error().c_str());
    return 1;
  }
  Model model(*weights);
  const auto cache = std::make_unique<Model::Cache>();
  std::vector<float> logits(kVocabulary);
  std::vector<std::uint32_t> key = {0, static_cast<std::uint32_t>(std::atoi(argv[3]))};

  std::vector<std::int32_t> prompt;
  for (int next = 4; next < argc; ++next) prompt.push_back(std::atoi(argv[next]));
  rules_jax::Status status = model.Prefill({prompt.size()}, *cache, prompt, *cache, logits);
  std::int32_t token = 0;
  for (int left = std::atoi(argv[2]); left > 0 && status.ok(); --left) {
    status = model.Sample(key, logits, kTemperature, kTopP, key, token);
    if (!status.ok() || token == kEndOfTurn) break;
    std::printf("%d\n", token);
    std::fflush(stdout);
    status = model.Decode(*cache, &token, *cache, logits);
  }
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.error());
  return status.ok() ? 0 : 1;
}
