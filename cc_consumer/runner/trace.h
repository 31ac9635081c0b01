// The kernels of one call, in the order in which they started.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

namespace rules_jax::runner {

class Trace {
 public:
  // Past this many, invocations are only counted.
  static constexpr size_t kMaxInvocations = 1000000;

  struct Kernel {
    std::string name;    // Of the optimized HLO's instruction.
    std::string path;    // JAX's scopes and primitive.
    std::string source;  // FILE:LINE.
  };
  void Add(const Kernel& kernel, int64_t thread, int64_t start_ns, int64_t end_ns);

  void Print(std::ostream& out) const;
  // In the Trace Event Format.
  std::string ToPerfetto() const;

 private:
  std::string BySourceLine(double total_us) const;

  struct Invocation {
    const Kernel* kernel;
    int64_t thread;
    double start_us, duration_us;
  };
  std::map<std::string, std::shared_ptr<const Kernel>> kernels_;
  std::vector<Invocation> invocations_;
  int64_t first_ns_ = 0;
  size_t left_out_ = 0;
};

}  // namespace rules_jax::runner
