// libFuzzer's entry to each parser of the C++ side. The variable PARSER chooses one.
#include <cstdlib>
#include <map>

#include "cc_consumer/formats/cache_entry.h"
#include "cc_consumer/formats/inflate.h"
#include "cc_consumer/formats/literal.h"
#include "cc_consumer/formats/npy.h"
#include "cc_consumer/formats/npy_writer.h"
#include "cc_consumer/formats/npz.h"
#include "cc_consumer/formats/safetensors.h"
#include "cc_consumer/formats/zip.h"
#include "cc_consumer/loader/artifact.h"

namespace rules_jax {
namespace {

void Require(bool condition) {
  if (!condition) std::abort();
}

// Reads every element, and has it survive being written and read again.
void Use(const Tensor& tensor) {
  const auto bytes = SerializeNpy(tensor);
  Require(bytes.ok());
  const auto again = ParseNpy(*bytes);
  Require(again.ok() && again->shape() == tensor.shape());
}

void Npy(std::string_view bytes) {
  if (const auto tensor = ParseNpy(bytes)) {
    Use(*tensor);
    (void)tensor->ToString();
  }
}

void Literal(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto dtype =
      static_cast<DType>(static_cast<uint8_t>(bytes[0]) % (static_cast<int>(DType::kC128) + 1));
  if (const auto tensor = ParseLiteral(bytes.substr(1), dtype)) {
    const auto again = ParseLiteral(tensor->ToString(), dtype);
    Require(again.ok() && again->ToString() == tensor->ToString());
  }
}

void Safetensors(std::string_view bytes) {
  if (const auto tensors = ParseSafetensors(File(bytes))) {
    for (const auto& [name, tensor] : *tensors) Use(*tensor.Read());
  }
}

void Zip(std::string_view bytes) {
  if (const auto entries = ParseZip(File(bytes))) {
    for (const ZipEntry& entry : *entries) {
      Require(File(bytes).Read(entry.offset, entry.stored_size)->size() == entry.stored_size);
    }
  }
  (void)ReadNpz(File(bytes));
}

// Two bytes give the size of the content.
void Deflate(std::string_view bytes) {
  if (bytes.size() < 2) return;
  const size_t size = ReadLittleEndian(bytes, 0, 2);
  std::vector<char> zeros(size, 0), ones(size, 1);
  if (!Inflate(bytes.substr(2), zeros.data(), size).ok()) return;
  // It has written every byte, and read none before writing it.
  Require(Inflate(bytes.substr(2), ones.data(), size).ok() && zeros == ones);
}

void Stamp(std::string_view bytes) {
  if (const auto artifact = Inspect(bytes)) {
    (void)CheckIntact(*artifact);
    Crc32(artifact->Code(bytes));
    (void)CheckWriter(*artifact, "tensorflow-cpu");
    (void)PlatformIndex(*artifact, "cpu");
    if (artifact->manifest) artifact->manifest->signature.ToString();
  }
}

void Cache(std::string_view bytes) {
  if (const auto entry = CacheEntry::Parse(bytes, "key")) {
    Require(entry->Header("key") + std::string(entry->executable) == bytes);
  }
  // No fuzzer finds a checksum, so this also makes a true entry, and damages it.
  std::string whole = CacheEntry{bytes.size(), bytes}.Header("key") + std::string(bytes);
  Require(CacheEntry::Parse(whole, "key").ok() && !CacheEntry::Parse(whole, "other").ok());
  const uint32_t bit = Crc32(bytes) % (8 * whole.size());
  Require(!CacheEntry::Parse(whole.substr(0, bit / 8), "key").ok());
  whole[bit / 8] ^= 1 << bit % 8;
  Require(!CacheEntry::Parse(whole, "key").ok());
}

}  // namespace
}  // namespace rules_jax

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rules_jax;
  static const auto parser =
      std::map<std::string, void (*)(std::string_view)>{
          {"cache_entry", Cache},       {"literal", Literal}, {"npy", Npy},
          {"safetensors", Safetensors}, {"stamp", Stamp},     {"zip", Zip},
          {"deflate", Deflate},
      }
          .at(std::getenv("PARSER"));
  parser({reinterpret_cast<const char*>(data), size});
  return 0;
}
