#include "cc_consumer/loader/specializations.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/tensor_memory.h"
#include "cc_consumer/loader/constraints.h"

namespace rules_jax {
namespace {

// An expression such as b-1 may be 0.
bool IsName(const std::string& symbol) {
  return std::all_of(symbol.begin(), symbol.end(),
                     [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

// The program's own assertions check expressions such as 2*b; this says the common faults better.
Result<> CheckOpenSizes(const std::vector<TensorSpec>& specs, const std::vector<Shape>& shapes) {
  std::map<std::string, std::pair<int64_t, std::string>> seen;
  for (const TensorSpec& spec : specs) {
    RJ_RETURN_IF_ERROR(CheckedByteSize(spec.dtype, shapes[spec.index]));
    for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
      if (spec.shape[axis] != TensorSpec::kOpen) continue;
      const std::string& symbol = spec.symbols[axis];
      const int64_t size = shapes[spec.index][axis];
      const std::string use = std::to_string(size) + " in " + spec.name + ": " + spec.TypeString();
      if (symbol == TensorSpec::kUnnamed) continue;
      if (size < 1 && IsName(symbol))
        return Error{"the size " + symbol + " must be at least 1, but is " + use};
      const auto& first = seen.try_emplace(symbol, size, use).first->second;
      if (first.first != size) {
        return Error{"the size " + symbol + " is " + first.second + ", but " + use};
      }
    }
  }
  return {};
}

}  // namespace

std::shared_ptr<const Executable> Specializations::Find(const std::vector<Shape>& shapes) {
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->shapes != shapes) continue;
    entries_.splice(entries_.begin(), entries_, entry);
    return entry->executable;
  }
  return nullptr;
}

Compiled Specializations::Get(const CachedCompiler& compiler, const Source& source) {
  const std::vector<Shape>& shapes = source.shapes;
  std::unique_lock lock(mutex_);
  if (auto found = Find(shapes)) return found;

  // Calls with sizes that are already compiled go on meanwhile.
  lock.unlock();
  RJ_RETURN_IF_ERROR(CheckOpenSizes(source.artifact.manifest->signature.inputs, shapes));
  RJ_RETURN_IF_ERROR(CheckConstraints(*source.artifact.manifest, shapes));
  RJ_ASSIGN_OR_RETURN(auto executable, compiler.Compile(source));
  lock.lock();
  if (auto found = Find(shapes)) return found;
  entries_.push_front({shapes, executable});
  if (entries_.size() > capacity_) entries_.pop_back();
  return executable;
}

size_t Specializations::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

}  // namespace rules_jax
