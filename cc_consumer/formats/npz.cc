#include "cc_consumer/formats/npz.h"

#include "cc_consumer/formats/foreign_weights.h"
#include "cc_consumer/formats/inflate.h"
#include "cc_consumer/formats/npy.h"
#include "cc_consumer/formats/stored_tensor.h"
#include "cc_consumer/formats/zip.h"
#include "cc_consumer/internal/errors.h"

namespace rules_jax {
namespace {

std::string_view BytesOf(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.bytes()), tensor.byte_size()};
}

Result<Tensor> ReadEntry(const File& file, const ZipEntry& entry) {
  const StoredTensor stored{
      DType::kU8, {static_cast<int64_t>(entry.stored_size)}, file, entry.offset};
  RJ_ASSIGN_OR_RETURN(Tensor content, stored.Read());
  if (entry.deflated) {
    const Tensor compressed = content;
    RJ_ASSIGN_OR_RETURN(content, Tensor::Zeros(DType::kU8, {static_cast<int64_t>(entry.size)}));
    RJ_RETURN_IF_ERROR(Inflate(BytesOf(compressed), static_cast<char*>(content.mutable_bytes()),
                               content.byte_size()));
  }
  if (Crc32(BytesOf(content)) != entry.crc32) return Error{"it is damaged: its checksum is wrong"};
  return ParseNpy(BytesOf(content));
}

}  // namespace

Result<std::map<std::string, Tensor>> ReadNpz(const File& file) {
  RJ_ASSIGN_OR_RETURN(const std::vector<ZipEntry> entries, ParseZip(file));
  for (const ZipEntry& entry : entries) {
    if (const auto what = ForeignArchive(entry.name); !what.empty()) return NotWeights(what);
  }
  std::map<std::string, Tensor> tensors;
  for (const ZipEntry& entry : entries) {
    const std::string name = entry.name.substr(0, entry.name.rfind(".npy"));
    RJ_ASSIGN_OR_RETURN(Tensor tensor, InContext(name, ReadEntry(file, entry)));
    if (!tensors.emplace(name, std::move(tensor)).second) return Error{name + " appears twice"};
  }
  return tensors;
}

}  // namespace rules_jax
