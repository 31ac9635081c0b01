#include "cc_consumer/formats/checkpoint.h"

#include "cc_consumer/formats/foreign_weights.h"
#include "cc_consumer/formats/json.h"
#include "cc_consumer/formats/npz.h"
#include "cc_consumer/formats/safetensors.h"
#include "cc_consumer/formats/scanner.h"
#include "cc_consumer/internal/errors.h"

namespace rules_jax {
namespace {

constexpr uint64_t kMaxIndexBytes = 100'000'000;

bool StaysInItsDirectory(const std::string& name) {
  return !name.empty() && name[0] != '/' && name.find('\0') == name.npos &&
         ("/" + name + "/").find("/../") == name.npos;
}

}  // namespace

Result<Tensor> Checkpoint::Array::Read() const {
  if (const Tensor* tensor = std::get_if<Tensor>(&value)) return *tensor;
  return InContext(path, std::get_if<StoredTensor>(&value)->Read());
}

const Shape& Checkpoint::Array::shape() const {
  const Tensor* tensor = std::get_if<Tensor>(&value);
  return tensor ? tensor->shape() : std::get_if<StoredTensor>(&value)->shape;
}

std::string Checkpoint::Array::TypeString() const {
  return std::visit([](const auto& tensor) { return tensor.TypeString(); }, value);
}

Result<Checkpoint> Checkpoint::Open(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) RJ_RETURN_IF_ERROR(RefuseOrbax(path));
  Checkpoint checkpoint;
  for (const std::string& path : paths) {
    const Result<std::string> added = checkpoint.Add(path, /*may_be_index=*/true);
    if (added.ok()) continue;
    // A file that is being saved looks damaged.
    RJ_RETURN_IF_ERROR(checkpoint.CheckUnchanged());
    return Error{added.error()};
  }
  return checkpoint;
}

Result<> Checkpoint::CheckUnchanged() const {
  for (const Source& source : sources_) {
    RJ_RETURN_IF_ERROR(InContext(source.path, source.file.CheckUnchanged()));
  }
  return {};
}

Result<std::string> Checkpoint::Add(const std::string& path, bool may_be_index) {
  RJ_ASSIGN_OR_RETURN(const File file, File::Open(path));
  // A shard may be named by the caller and by the index.
  for (const Source& source : sources_) {
    if (source.file.IsSameFileAs(file)) return source.path;
  }
  sources_.push_back({path, file});
  RJ_RETURN_IF_ERROR(InContext(path, List(path, file, may_be_index)));
  return path;
}

Result<> Checkpoint::List(const std::string& path, const File& file, bool may_be_index) {
  RJ_ASSIGN_OR_RETURN(const std::string start, file.Read(0, 64));
  if (StartsLikeSafetensors(start)) return Insert(path, ParseSafetensors(file));
  if (StartsWith(start, "PK\3\4") || StartsWith(start, "PK\5\6")) {
    return Insert(path, ReadNpz(file));
  }
  if (!Scanner(WithoutByteOrderMark(start)).Take("{")) return NotWeights(ForeignFile(path, start));
  return may_be_index ? AddShards(path, file) : Error{"it is JSON, not a shard"};
}

Result<> Checkpoint::AddShards(const std::string& path, const File& index) {
  if (index.size() > kMaxIndexBytes) return Error{"it is an index of more than 100 MB"};
  RJ_ASSIGN_OR_RETURN(const std::string text, index.Read(0, index.size()));
  RJ_ASSIGN_OR_RETURN(const Json json,
                      InContext("bad index", Json::Parse(WithoutByteOrderMark(text))));
  const Json& map = json["weight_map"];
  if (map.type != Json::Type::kObject) return NotWeights("JSON without a weight_map");

  // Not the directory behind a symbolic link: Bazel and Hugging Face's cache link each file.
  const std::string directory = path.substr(0, path.rfind('/') + 1);
  std::map<std::string, std::string> added;
  for (size_t i = 0; i < map.keys.size(); ++i) {
    const std::string &key = map.keys[i], &name = map.items[i].string;
    if (!StaysInItsDirectory(name)) {
      return Error{"the shard of " + key + " must be a file in the index's directory"};
    }
    if (!added.count(name)) {
      RJ_ASSIGN_OR_RETURN(added[name], Add(directory + name, /*may_be_index=*/false));
    }
    const auto found = arrays_.find(key);
    if (found == arrays_.end() || found->second.path != added[name]) {
      return Error{"it lists " + key + " in " + name + ", which lacks it"};
    }
  }
  return {};
}

template <typename Value>
Result<> Checkpoint::Insert(const std::string& path, Result<std::map<std::string, Value>> values) {
  if (!values.ok()) return Error{values.error()};
  for (auto& [key, value] : *values) {
    const auto [place, is_new] = arrays_.insert({key, Array{path, std::move(value)}});
    if (!is_new) return Error{key + " is also in " + place->second.path};
  }
  return {};
}

}  // namespace rules_jax
