#include "cc_consumer/formats/safetensors.h"

#include <algorithm>
#include <utility>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/json.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/tensor_memory.h"

namespace rules_jax {
namespace {

constexpr uint64_t kMaxJsonBytes = 100'000'000;  // The format's own limit.

constexpr std::pair<std::string_view, DType> kDTypes[] = {
    {"BOOL", DType::kPred},         {"I8", DType::kS8},
    {"I16", DType::kS16},           {"I32", DType::kS32},
    {"I64", DType::kS64},           {"U8", DType::kU8},
    {"U16", DType::kU16},           {"U32", DType::kU32},
    {"U64", DType::kU64},           {"F4", DType::kF4E2M1FN},
    {"F8_E4M3", DType::kF8E4M3FN},  {"F8_E4M3FNUZ", DType::kF8E4M3FNUZ},
    {"F8_E5M2", DType::kF8E5M2},    {"F8_E5M2FNUZ", DType::kF8E5M2FNUZ},
    {"F8_E8M0", DType::kF8E8M0FNU}, {"BF16", DType::kBF16},
    {"F16", DType::kF16},           {"F32", DType::kF32},
    {"F64", DType::kF64},           {"C64", DType::kC64},
};

Result<StoredTensor> ParseEntry(const Json& entry, const File& file, uint64_t data_offset) {
  const auto* dtype = std::find_if(std::begin(kDTypes), std::end(kDTypes), [&](const auto& known) {
    return known.first == entry["dtype"].string;
  });
  if (dtype == std::end(kDTypes)) return Error{"unknown dtype " + JsonQuote(entry["dtype"].string)};
  const std::vector<Json>& offsets = entry["data_offsets"].items;
  if (entry["shape"].type != Json::Type::kArray || offsets.size() != 2) {
    return Error{"it lacks a shape or offsets"};
  }
  Shape shape;
  for (const Json& size : entry["shape"].items) shape.push_back(size.integer.value_or(-1));
  RJ_ASSIGN_OR_RETURN(const size_t size, CheckedByteSize(dtype->second, shape));
  const int64_t begin = offsets[0].integer.value_or(-1), end = offsets[1].integer.value_or(-1);
  const bool is_packed = dtype->second == DType::kF4E2M1FN;
  if (begin < 0 || end < begin || static_cast<uint64_t>(end - begin) << is_packed != size) {
    return Error{"its offsets do not match its shape"};
  }
  if (static_cast<uint64_t>(end) > file.size() - data_offset) return Error{"the file is cut short"};
  return StoredTensor{dtype->second, std::move(shape), file, data_offset + begin, is_packed};
}

// Otherwise bytes were added somewhere, and an array may not be where the header says.
bool CoverExactly(std::vector<std::pair<int64_t, int64_t>> spans, uint64_t size) {
  std::sort(spans.begin(), spans.end());
  int64_t covered = 0;
  for (const auto& [begin, end] : spans) {
    if (begin != std::exchange(covered, end)) return false;
  }
  return static_cast<uint64_t>(covered) == size;
}

}  // namespace

bool StartsLikeSafetensors(std::string_view start) {
  // Some writers align the data by padding the header at its start.
  return ReadLittleEndian(start, 0, 8) <= kMaxJsonBytes && start.find_first_of("{ \t\r\n", 8) == 8;
}

Result<std::map<std::string, StoredTensor>> ParseSafetensors(const File& file) {
  RJ_ASSIGN_OR_RETURN(const std::string start, file.Read(0, 9));
  if (!StartsLikeSafetensors(start)) return Error{"it is not a .safetensors file"};
  const uint64_t length = ReadLittleEndian(start, 0, 8);
  if (file.size() < 8 + length) return Error{"it is cut short inside its header"};
  RJ_ASSIGN_OR_RETURN(const std::string text, file.Read(8, length));
  RJ_ASSIGN_OR_RETURN(const Json header, InContext("bad header", Json::Parse(text)));
  if (header.type != Json::Type::kObject) return Error{"its header is not a JSON object"};
  std::map<std::string, StoredTensor> tensors;
  std::vector<std::pair<int64_t, int64_t>> spans;
  for (size_t i = 0; i < header.keys.size(); ++i) {
    const std::string& name = header.keys[i];
    if (name == "__metadata__") continue;
    RJ_ASSIGN_OR_RETURN(StoredTensor tensor,
                        InContext(name, ParseEntry(header.items[i], file, 8 + length)));
    if (!tensors.emplace(name, std::move(tensor)).second) return Error{name + " appears twice"};
    const std::vector<Json>& offsets = header.items[i]["data_offsets"].items;
    spans.emplace_back(*offsets[0].integer, *offsets[1].integer);
  }
  if (!CoverExactly(std::move(spans), file.size() - 8 - length)) {
    return Error{
        "its arrays do not cover its bytes exactly, as after a download that was restarted. "
        "Download or save it again"};
  }
  return tensors;
}

}  // namespace rules_jax
