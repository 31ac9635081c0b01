#include "cc_consumer/runner/value_dump.h"

#include <cctype>
#include <cstdio>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/json.h"
#include "cc_consumer/formats/npy_writer.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/tensor_memory.h"

namespace rules_jax::runner {
namespace {

constexpr uint64_t kDiskBlock = 4096;

// Whether `scope` is one of the parts of `path`, or several in a row, also as in jvp(scope).
bool IsInside(const std::string& path, const std::string& scope) {
  const std::string padded = "/" + path + "/";
  for (size_t at = 0; (at = padded.find(scope, at + 1)) < padded.size() - scope.size();) {
    const char before = padded[at - 1], after = padded[at + scope.size()];
    if ((before == '/' || before == '(') && (after == '/' || after == ')')) return true;
  }
  return false;
}

std::string FileName(const Intermediate& value) {
  const std::string number = std::to_string(value.number);
  std::string label = (value.is_input() ? value.name : value.opcode).substr(0, 100);
  for (char& c : label)
    c = std::isalnum(static_cast<unsigned char>(c)) || c == '.' || c == '-' ? c : '_';
  return std::string(number.size() < 6 ? 6 - number.size() : 0, '0') + number + "_" + label +
         ".npy";
}

}  // namespace

Result<> ValueDump::Begin() {
  const std::string index_path = options_.dump_values + "/index.json";
  RJ_RETURN_IF_ERROR(CreateDirectories(options_.dump_values));
  const Result<FileContent> file = FileContent::Open(index_path);
  if (!file.ok()) return {};
  const Result<Json> index = Json::Parse(file->bytes());
  if (!index.ok() || (*index)["format"].string != "rules_jax.values") {
    return Error{index_path + " is not from --dump_values; choose another directory"};
  }
  for (const Json& value : (*index)["values"].items) {
    const std::string& name = value["file"].string;
    if (name.find('/') == name.npos) std::remove((options_.dump_values + "/" + name).c_str());
  }
  std::remove(index_path.c_str());
  return {};
}

bool ValueDump::Wants(const Intermediate& value) {
  const auto any = [](const std::vector<std::string>& names, const auto& matches) {
    return names.empty() || std::any_of(names.begin(), names.end(), matches);
  };
  if (value.is_input()) return true;
  operations_seen_.insert(value.opcode);
  // JAX's name also sits on the broadcasts that prepare an operation's operands.
  const bool is_preparation =
      value.opcode == "broadcast" || value.opcode == "reshape" || value.opcode == "constant";
  const bool wanted =
      any(options_.dump_operations,
          [&](const std::string& name) {
            return name == value.opcode ||
                   (name == value.primitive && (!is_preparation || StartsWith(name, value.opcode)));
          }) &&
      any(options_.dump_scopes,
          [&](const std::string& scope) { return IsInside(value.scope, scope); });
  has_match_ |= wanted;
  return wanted;
}

Result<> ValueDump::Add(const Intermediate& value) {
  if (!Wants(value)) return {};
  RJ_ASSIGN_OR_RETURN(const std::string content, SerializeNpy(value.tensor));
  bytes_ += (content.size() + kDiskBlock - 1) / kDiskBlock * kDiskBlock;
  if (bytes_ > options_.dump_max_bytes) {
    return Error{
        "stopped after " + std::to_string(entries_.size()) + " values, since the dump would pass " +
        std::to_string(options_.dump_max_bytes) +
        " bytes. Filter it with --dump_operations or --dump_scopes, or raise --dump_max_bytes"};
  }
  const std::string file = FileName(value);
  RJ_RETURN_IF_ERROR(WriteFileAtomically(options_.dump_values + "/" + file, content));
  entries_.push_back(
      "{" +
      Join({"\"id\": " + std::to_string(value.number), "\"file\": " + JsonQuote(file),
            "\"name\": " + JsonQuote(value.name), "\"operation\": " + JsonQuote(value.opcode),
            "\"primitive\": " + JsonQuote(value.primitive),
            "\"operands\": " + ShapeString(value.operands),
            "\"dtype\": " + JsonQuote(DTypeName(value.tensor.dtype())),
            "\"shape\": " + ShapeString(value.tensor.shape()),
            "\"source\": " + JsonQuote(value.source),
            "\"library_source\": " + JsonQuote(value.library_source),
            "\"scope\": " + JsonQuote(value.scope),
            "\"iterations\": " + ShapeString(value.iterations)}) +
      "}");
  return {};
}

Result<> ValueDump::End(bool is_complete, const std::vector<TensorSpec>& outputs,
                        const std::vector<int64_t>& results) {
  std::vector<std::string> named;
  for (size_t i = 0; is_complete && i < outputs.size(); ++i) {
    named.push_back(JsonQuote(outputs[i].name) + ": " + std::to_string(results[i]));
  }
  RJ_RETURN_IF_ERROR(WriteFileAtomically(
      options_.dump_values + "/index.json",
      std::string("{\"format\": \"rules_jax.values\", \"format_version\": 1, \"complete\": ") +
          (is_complete ? "true" : "false") + ",\n\"outputs\": {" + Join(named) +
          "},\n\"values\": [\n" + Join(entries_, ",\n") + "\n]}\n"));
  if (has_match_ || (options_.dump_operations.empty() && options_.dump_scopes.empty())) return {};
  return Error{"no operation passes the filters. The program's operations are: " +
               Join({operations_seen_.begin(), operations_seen_.end()})};
}

}  // namespace rules_jax::runner
