// Lists the kernels of one run, from the events of XLA's own profiler.
#include <algorithm>
#include <map>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/strip.h"
#include "cc_consumer/xla/executable.h"
#include "cc_consumer/xla/execute/origin.h"
#include "cc_consumer/xla/xla_names.h"
#include "xla/hlo/ir/hlo_module.h"
#include "xla/tsl/profiler/backends/cpu/traceme_recorder.h"

namespace rules_jax::xla_library {
namespace {

using Recorder = tsl::profiler::TraceMeRecorder;

// A kernel that XLA made up has the line of the first operation inside it that has one.
Origin OriginOf(const xla::HloInstruction& instruction) {
  Origin origin(instruction, {});
  for (const xla::HloComputation* computation : instruction.called_computations()) {
    for (const xla::HloInstruction* inner : computation->instructions()) {
      if (!origin.source.empty()) return origin;
      const Origin found(*inner, {});
      origin.source = found.source;
      origin.library_source = found.library_source;
    }
  }
  return origin;
}

struct Event {
  std::string_view name;
  int64_t thread, start, end;
};

}  // namespace

absl::Status Trace(const RjExecutable& executable, const RjArgument* arguments,
                   RjOnKernel on_kernel, void* context) {
  if (!executable.module()) {
    return absl::UnimplementedError("a GraphDef cannot be traced; build it with jax_to_hlo");
  }
  std::map<std::string_view, Origin> kernels;
  for (const xla::HloComputation* computation : executable.module()->MakeNonfusionComputations()) {
    for (const xla::HloInstruction* instruction : computation->instructions()) {
      if (!IsControlFlow(*instruction)) kernels[instruction->name()] = OriginOf(*instruction);
    }
  }

  if (!Recorder::Start(1)) return absl::UnavailableError("another trace is running");
  const absl::Status status = executable.Execute(
      arguments, [](void*, const int64_t*, size_t, void* data) { std::free(data); }, nullptr);
  const Recorder::Events threads = Recorder::Stop();
  ABSL_RETURN_IF_ERROR(status);

  std::vector<Event> events;
  for (const auto& [thread, recorded] : threads) {
    for (const Recorder::Event& event : recorded) {
      const std::string_view name = std::string_view(event.name).substr(0, event.name.find('#'));
      events.push_back({name, thread.tid, event.start_time, event.end_time});
    }
  }
  std::stable_sort(events.begin(), events.end(),
                   [](auto& a, auto& b) { return a.start < b.start; });
  // A kernel that hands its work to the pool returns at once, and ends in an event of its own.
  std::map<std::string_view, Event*> latest;
  for (Event& event : events) {
    std::string_view name = event.name;
    if (!absl::ConsumePrefix(&name, "end: ")) {
      latest[name] = &event;
    } else if (Event* begun = latest[name]) {
      begun->end = std::max(begun->end, event.start);
    }
  }
  for (const Event& event : events) {
    const auto found = kernels.find(event.name);
    if (found == kernels.end()) continue;
    const RjOperation operation = found->second.view();
    on_kernel(context, &operation, event.thread, event.start, event.end);
  }
  return absl::OkStatus();
}

}  // namespace rules_jax::xla_library
