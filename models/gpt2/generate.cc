// generate WEIGHTS.safetensors COUNT TOKEN...: prints the COUNT likeliest tokens after a prompt.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include MODEL_HEADER

int main(int argc, char** argv) {
  using gpt2::Model;
  const auto weights = Model::Weights::Load({argc > 3 ? argv[1] : ""});
  if (!weights.ok()) {
    std::fprintf(stderr, "%s\n", weights.error().c_str());
    return 1;
  }
  Model model(*weights);
  const auto cache = std::make_unique<Model::Cache>();
  std::vector<float> logits(VOCABULARY);
  std::vector<std::int32_t> prompt(argc - 3);
  std::transform(argv + 3, argv + argc, prompt.begin(), std::atoi);
  prompt.resize(PROMPT_CAPACITY);

  rules_jax::Status status = model.Prefill(prompt, argc - 3, *cache, logits);
  for (int left = std::atoi(argv[2]); left > 0 && status.ok();) {
    const int token = std::max_element(logits.begin(), logits.end()) - logits.begin();
    std::printf("%d\n", token);
    if (--left) status = model.Decode(*cache, token, *cache, logits);
  }
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.error());
  return status.ok() ? 0 : 1;
}
