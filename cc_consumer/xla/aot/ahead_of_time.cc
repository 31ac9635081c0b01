// Compiles HLO to an object file, and writes down the calls and buffers that run it.
#include <fstream>
#include <string>

#include "cc_consumer/xla/aot/backend_options.h"
#include "cc_consumer/xla/aot/compilation_result.h"
#include "cc_consumer/xla/aot/graph_edits.h"
#include "cc_consumer/xla/aot/kernel_hooks.h"
#include "cc_consumer/xla/aot/kernel_order.h"
#include "cc_consumer/xla/aot/operations_json.h"
#include "cc_consumer/xla/aot/rewrites.h"
#include "cc_consumer/xla/aot/simplify.h"
#include "cc_consumer/xla/executable.h"
#include "cc_consumer/xla/files.h"
#include "cc_consumer/xla/guards/guards.h"
#include "cc_consumer/xla/hlo.h"
#include "cc_consumer/xla/xla_names.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/text_format.h"
#include "xla/client/client_library.h"
#include "xla/client/compile_only_client.h"
#include "xla/hlo/analysis/hlo_dataflow_analysis.h"
#include "xla/service/platform_util.h"

namespace rules_jax::xla_library {
namespace {

absl::Status Configure(xla::DebugOptions& options, const char* more) {
  // These fusions need a library at run time.
  options.clear_xla_cpu_experimental_ynn_fusion_type();
  // This pass would bake in the build host's number of cores.
  options.add_xla_disable_hlo_passes(kParallelTaskAssigner);
  options.set_xla_cpu_parallel_codegen_split_count(1);
  if (!google::protobuf::TextFormat::MergeFromString(more, &options))
    return absl::InvalidArgumentError(std::string("XLA does not take the options ") + more);
  ABSL_RETURN_IF_ERROR(CheckBackendOptions(options));
  InstallKernelHooks(options);
  return absl::OkStatus();
}

absl::StatusOr<xla::XlaComputation> Prepare(const RjSource& source,
                                            const xla::DebugOptions& options,
                                            const std::string& directory, RewriteCounts& counts) {
  ABSL_ASSIGN_OR_RETURN(xla::XlaComputation computation, ReadComputation(source));
  ABSL_ASSIGN_OR_RETURN(const auto module, ToModule(computation));
  ABSL_RETURN_IF_ERROR(WriteText(*module, directory + "/original.txt", /*large_constants=*/false));
  ABSL_RETURN_IF_ERROR(InlineAndSimplify(*module));
  ABSL_RETURN_IF_ERROR(ApplyGraphEdits(*module, directory + "/edits.txt"));
  ABSL_ASSIGN_OR_RETURN(RewriteCounts guards, ApplyGuards(*module, /*uses_ynn=*/false));
  ABSL_ASSIGN_OR_RETURN(counts, RewriteToRuntimeCalls(*module, options));
  counts.merge(guards);
  Overwrite(computation, *module);
  return computation;
}

absl::StatusOr<std::unique_ptr<xla::CompiledModule>> Compile(const RjSource& source,
                                                             const RjTarget& target,
                                                             const char* more,
                                                             const std::string& directory,
                                                             RewriteCounts& counts) {
  using Options = xla::cpu::CpuAotCompilationOptions;
  Options options(target.triple, target.cpu, "", "entry", Options::RelocationModel::BigPic);
  ABSL_RETURN_IF_ERROR(Configure(*options.mutable_debug_options(), more));
  ABSL_ASSIGN_OR_RETURN(xla::XlaComputation computation,
                        Prepare(source, options.debug_options(), directory, counts));

  ABSL_ASSIGN_OR_RETURN(auto* host, xla::PlatformUtil::GetPlatform("Host"));
  ABSL_ASSIGN_OR_RETURN(auto* client, xla::ClientLibrary::GetOrCreateCompileOnlyClient(host));
  ABSL_ASSIGN_OR_RETURN(const auto signature, RowMajorSignature::Of(computation));
  const xla::CompileOnlyClient::AotXlaComputationInstance instance{
      &computation, signature.parameters(), &signature.shape.result()};
  const KernelOrderCheck kernel_order;
  const FreedOnceOptimized freed(*computation.mutable_proto());
  ABSL_ASSIGN_OR_RETURN(auto compiled, client->CompileAheadOfTime(instance, options));
  ABSL_RETURN_IF_ERROR(kernel_order.Verify(*compiled.front()->optimized_module()));
  return std::move(compiled.front());
}

absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message) {
  google::protobuf::json::PrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_fields_with_no_presence = true;
  options.unquote_int64_if_possible = true;
  std::string json;
  ABSL_RETURN_IF_ERROR(google::protobuf::json::MessageToJsonString(message, &json, options));
  return json;
}

std::string ToJson(const RewriteCounts& counts) {
  std::vector<std::string> entries;
  for (const auto& [name, count] : counts)
    entries.push_back(absl::StrCat("\"", name, "\":", count));
  return "{" + absl::StrJoin(entries, ",") + "}";
}

// Writes the values of the constants that have buffers, and returns where each is, as JSON.
absl::StatusOr<std::string> WriteConstants(const xla::HloModule& module, std::ostream& file) {
  std::string index;
  for (const xla::HloComputation* computation : module.MakeNonfusionComputations()) {
    for (const xla::HloInstruction* instruction : computation->instructions()) {
      if (instruction->opcode() != xla::HloOpcode::kConstant) continue;
      if (!instruction->shape().IsArray()) return absl::UnimplementedError("a tuple constant");
      const xla::Literal& literal = instruction->literal();
      absl::StrAppend(&index, index.empty() ? "" : ",", "\"", instruction->unique_id(), "\":[",
                      static_cast<int64_t>(file.tellp()), ",", literal.size_bytes(), ",",
                      instruction->shape().layout().element_size_in_bits(), "]");
      file.write(static_cast<const char*>(literal.untyped_data()), literal.size_bytes());
    }
  }
  return "{" + index + "}";
}

// For each result, the instruction and the index in its shape that define the value, as JSON.
absl::StatusOr<std::string> ResultOrigins(const xla::HloModule& module) {
  ABSL_ASSIGN_OR_RETURN(const auto dataflow,
                        xla::HloDataflowAnalysis::Run(module, /*ssa_form=*/true));
  const xla::HloInstruction* root = module.entry_computation()->root_instruction();
  std::vector<std::string> origins;
  for (const auto& leaf : xla::ShapeUtil::GetLeafShapes(root->shape())) {
    const xla::HloValue& value = dataflow->GetUniqueValueAt(root, leaf.index);
    origins.push_back(absl::StrCat("[", value.defining_instruction()->unique_id(), ",[",
                                   absl::StrJoin(value.defining_index(), ","), "]]"));
  }
  return "[" + absl::StrJoin(origins, ",") + "]";
}

}  // namespace

absl::Status CompileAheadOfTime(const RjSource& source, const RjTarget& target, const char* options,
                                const char* directory) {
  RewriteCounts counts;
  ABSL_ASSIGN_OR_RETURN(const auto compiled, Compile(source, target, options, directory, counts));
  counts["unhoist_loop"] = CountUnhoistedLoops(*compiled->optimized_module());
  const auto& result = static_cast<const xla::cpu::CpuAotCompilationResult&>(*compiled).proto();
  if (result.object_files_size() > 1) return absl::InternalError("XLA made several objects");

  std::ofstream object(std::string(directory) + "/kernels.o", std::ios::binary);
  std::ofstream constants(std::string(directory) + "/constants.bin", std::ios::binary);
  std::ofstream plan(std::string(directory) + "/plan.json");
  for (const auto& file : result.object_files()) object << file.contents();
  const xla::HloModule& module = *compiled->optimized_module();
  ABSL_RETURN_IF_ERROR(
      WriteText(module, std::string(directory) + "/optimized.txt", /*large_constants=*/false));
  ABSL_ASSIGN_OR_RETURN(const std::string index, WriteConstants(module, constants));
  ABSL_ASSIGN_OR_RETURN(const std::string thunks, ToJson(result.thunk_sequence()));
  ABSL_ASSIGN_OR_RETURN(const std::string buffers, ToJson(result.buffer_assignment()));
  ABSL_ASSIGN_OR_RETURN(const std::string results, ResultOrigins(module));
  ABSL_ASSIGN_OR_RETURN(const std::string computations, ComputationsAsJson(module));
  plan << "{\"results\":" << results << ",\"constants\":" << index << ",\"sequence\":" << thunks
       << ",\"buffers\":" << buffers << ",\"computations\":" << computations
       << ",\"rewrites\":" << ToJson(counts) << "}";
  return Close(std::string("into ") + directory, object, constants, plan);
}

}  // namespace rules_jax::xla_library
