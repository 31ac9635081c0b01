#include "cc_consumer/runner/trace.h"

#include <iomanip>
#include <sstream>

#include "cc_consumer/formats/json.h"

namespace rules_jax::runner {

void Trace::Add(const Kernel& kernel, int64_t thread, int64_t start_ns, int64_t end_ns) {
  if (invocations_.size() == kMaxInvocations) return void(++left_out_);
  if (invocations_.empty()) first_ns_ = start_ns;
  std::shared_ptr<const Kernel>& kept = kernels_[kernel.name];
  if (!kept) kept = std::make_shared<const Kernel>(kernel);
  invocations_.push_back(
      {kept.get(), thread, (start_ns - first_ns_) / 1e3, (end_ns - start_ns) / 1e3});
}

void Trace::Print(std::ostream& out) const {
  size_t width = 6;
  for (const auto& [name, kernel] : kernels_) width = std::max(width, name.size());
  std::ostringstream text;
  const auto row = [&](const auto& start, const auto& duration, const Kernel& kernel) {
    text << std::right << std::setw(12) << start << std::setw(12) << duration << "  " << std::left
         << std::setw(width) << kernel.name << "  " << kernel.source << "  " << kernel.path << "\n";
  };
  text << std::fixed << std::setprecision(2);
  row("start_us", "time_us", {"kernel", "operation", "source"});
  double total = 0;
  for (const Invocation& invocation : invocations_) {
    row(invocation.start_us, invocation.duration_us, *invocation.kernel);
    total += invocation.duration_us;
  }
  text << invocations_.size() << " invocations of " << kernels_.size() << " kernels took " << total
       << " us\n";
  if (left_out_) text << left_out_ << " more invocations are left out\n";
  out << text.str() << BySourceLine(total);
}

std::string Trace::BySourceLine(double total_us) const {
  struct Share {
    double time_us = 0;
    size_t invocations = 0;
  };
  std::map<std::string_view, Share> by_source;
  for (const Invocation& invocation : invocations_) {
    Share& share = by_source[invocation.kernel->source];
    share.time_us += invocation.duration_us;
    ++share.invocations;
  }
  std::multimap<double, std::string_view, std::greater<>> slowest_first;
  for (const auto& [source, share] : by_source) slowest_first.emplace(share.time_us, source);
  std::ostringstream text;
  const auto row = [&](const auto& time, const auto& percent, const auto& count, auto source) {
    text << std::setw(12) << time << std::setw(9) << percent << std::setw(13) << count << "  "
         << source << "\n";
  };
  text << std::fixed << std::setprecision(2) << "\n";
  row("time_us", "percent", "invocations", "source");
  for (const auto& [time, source] : slowest_first) {
    row(time, total_us > 0 ? 100 * time / total_us : 0, by_source[source].invocations,
        source.empty() ? "(no line)" : source);
  }
  return text.str();
}

std::string Trace::ToPerfetto() const {
  std::ostringstream json;
  json << std::fixed << std::setprecision(3) << "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [";
  const char* separator = "\n";
  for (const auto& [kernel, thread, start, duration] : invocations_) {
    json << separator << "{\"ph\": \"X\", \"pid\": 1, \"tid\": " << thread << ", \"ts\": " << start
         << ", \"dur\": " << duration << ", \"name\": " << JsonQuote(kernel->name)
         << ", \"args\": {\"operation\": " << JsonQuote(kernel->path)
         << ", \"source\": " << JsonQuote(kernel->source) << "}}";
    separator = ",\n";
  }
  return json.str() + "\n]}\n";
}

}  // namespace rules_jax::runner
