// Makes the weights of a class, and counts the references to them.
#include "cc_consumer/native/methods/weights.h"

#include <stdlib.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include <new>

#include "cc_consumer/native/instance.h"
#include "cc_consumer/native/methods/invoke.h"
#include "cc_consumer/native/overlaps.h"

namespace rules_jax::native {
namespace {

#ifdef RJ_BARE_METAL
void* Allocate(size_t) { return nullptr; }
void Free(void*) {}
#else
void* Allocate(size_t bytes) {
  void* const allocation = malloc(bytes);
#ifdef MADV_HUGEPAGE
  // Decoding reads every weight once, and with small pages it waits for the page tables.
  constexpr size_t kHugePage = 2 << 20;
  if (const size_t skipped = -Address(allocation) % kHugePage;
      allocation && bytes > 2 * kHugePage) {
    madvise(static_cast<char*>(allocation) + skipped, (bytes - skipped) / kHugePage * kHugePage,
            MADV_HUGEPAGE);
  }
#endif
  return allocation;
}
void Free(void* allocation) { free(allocation); }
#endif

// A list of the weights that nothing refers to any more.
std::atomic<const RulesJaxWeights*> retired{nullptr};

bool WasLastReference(const RulesJaxWeights* weights) {
  return weights && weights->allocation && weights->references.fetch_sub(1) == 1;
}

const char* Pack(const Class& model, const Buffers& buffers, void* memory,
                 const RulesJaxWeights** weights) {
  auto prepare = [&](char* arrays, void* scratch) {
    return Invoke(*model.prepare, buffers, scratch, arrays, nullptr);
  };
  return MakeWeights(model, memory, prepare, weights);
}

}  // namespace

const char* MakeWeights(const Class& model, void* memory, Filler* fill, void* context,
                        const RulesJaxWeights** weights) {
  if (!weights) return "the pointer that receives the weights is null";
  *weights = nullptr;
  if (const char* error = model.initialize()) return error;
  FreeRetiredWeights();
  void* const allocation = memory ? nullptr : Allocate(model.weights_bytes);
  void* const scratch = memory ? static_cast<char*>(memory) + model.weights_bytes
                               : Allocate(model.prepare_scratch_bytes);
  const char* error = "there is not enough memory for the weights";
  if (memory || (allocation && scratch)) {
    const auto* made = new (AlignUp(memory ? memory : allocation))
        RulesJaxWeights{&model, allocation, {1}, nullptr};
    error = fill(context, made->arrays(), scratch);
    if (!error) *weights = made;
  }
  if (!memory) Free(scratch);
  if (error) Free(allocation);
  return error;
}

const char* PackArrays(const Class& model, const RulesJaxBuffer* arrays, void* memory,
                       const RulesJaxWeights** weights) {
  return Pack(model, {arrays, nullptr, /*are_leaves=*/true}, memory, weights);
}

const char* PackParameters(const Class& model, std::initializer_list<RulesJaxBuffer> parameters,
                           void* memory, const RulesJaxWeights** weights) {
  return Pack(model, {parameters.begin(), nullptr, /*are_leaves=*/false}, memory, weights);
}

const RulesJaxWeights* Retain(const RulesJaxWeights* weights) {
  if (weights && weights->allocation) weights->references.fetch_add(1);
  return weights;
}

void Release(const RulesJaxWeights* weights) {
  if (WasLastReference(weights)) Free(weights->allocation);
}

void Retire(const RulesJaxWeights* weights) {
  if (!WasLastReference(weights)) return;
  weights->next_retired = retired.load();
  while (!retired.compare_exchange_weak(weights->next_retired, weights)) {
  }
}

void FreeRetiredWeights() {
  for (const RulesJaxWeights* next = retired.exchange(nullptr); next;) {
    void* const allocation = next->allocation;
    next = next->next_retired;
    Free(allocation);
  }
}

}  // namespace rules_jax::native
