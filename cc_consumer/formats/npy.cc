#include "cc_consumer/formats/npy.h"

#include <cstring>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/npy_writer.h"
#include "cc_consumer/formats/scanner.h"
#include "cc_consumer/formats/stored_tensor.h"
#include "cc_consumer/internal/element.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/tensor_memory.h"

namespace rules_jax {
namespace {

// Whatever a header has past this is padding.
constexpr uint64_t kMaxHeaderBytes = 1 << 20;

struct Header {
  std::optional<DType> dtype;
  std::optional<Shape> shape;
  bool big_endian = false;
  bool fortran_order = false;
};

Result<std::string_view> ParseQuoted(Scanner& scanner) {
  const std::string_view rest = scanner.Rest();
  const size_t end = rest.find_first_of("'\"") == 0 ? rest.find(rest[0], 1) : rest.npos;
  if (end == rest.npos) return scanner.Expected("a quoted name");
  scanner.Skip(end + 1);
  return rest.substr(1, end - 1);
}

Result<> ParseDescr(Scanner& scanner, Header& header) {
  if (scanner.Take("[")) return Error{"it holds records; save one field as a plain array"};
  RJ_ASSIGN_OR_RETURN(const std::string_view descr, ParseQuoted(scanner));
  header.big_endian = StartsWith(descr, ">");
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0);
  for (int i = 0; i <= static_cast<int>(DType::kC128); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (NumpyType(dtype) == dtype && NumpyCode(dtype) == code) header.dtype = dtype;
  }
  if (header.dtype) return {};
  return Error{"its dtype '" + std::string(descr.substr(0, 16)) +
               "' is not a number type of NumPy's own; save it with .astype(\"float32\")"};
}

Result<Shape> ParseShape(Scanner& scanner) {
  if (!scanner.Take("(")) return scanner.Expected("`(`");
  Shape shape;
  while (!scanner.Take(")")) {
    const auto size = scanner.TakeInteger<int64_t>();
    if (!size || shape.size() == Tensor::kMaxRank) return scanner.Expected("a size or `)`");
    shape.push_back(*size);
    scanner.Take("L");  // As Python 2 wrote it.
    scanner.Take(",");
  }
  return shape;
}

Result<Header> ParseHeader(std::string_view text) {
  Scanner scanner(text);
  Header header;
  if (!scanner.Take("{")) return scanner.Expected("`{`");
  while (!scanner.Take("}")) {
    RJ_ASSIGN_OR_RETURN(const std::string_view key, ParseQuoted(scanner));
    if (!scanner.Take(":")) return scanner.Expected("`:`");
    if (key == "descr") {
      RJ_RETURN_IF_ERROR(ParseDescr(scanner, header));
    } else if (key == "shape") {
      RJ_ASSIGN_OR_RETURN(header.shape, ParseShape(scanner));
    } else if (key != "fortran_order" ||
               !((header.fortran_order = scanner.Take("True")) || scanner.Take("False"))) {
      return scanner.Expected("descr, shape or fortran_order");
    }
    scanner.Take(",");
  }
  if (!header.dtype || !header.shape) return Error{"it lacks a dtype or a shape"};
  return header;
}

void CopyFromFortranOrder(const char* from, Tensor& tensor) {
  const Shape& shape = tensor.shape();
  const size_t width = ByteSize(tensor.dtype());
  for (size_t flat = 0, size = tensor.size(); flat < size; ++flat) {
    size_t source = 0, rest = flat;
    for (size_t axis = shape.size(); axis--; rest /= shape[axis]) {
      source = static_cast<size_t>(source * shape[axis] + rest % shape[axis]);
    }
    std::memcpy(static_cast<char*>(tensor.mutable_bytes()) + flat * width, from + source * width,
                width);
  }
}

void SwapBytes(Tensor& tensor) {
  const size_t width =
      ByteSize(tensor.dtype()) / (KindOf(tensor.dtype()) == Kind::kComplex ? 2 : 1);
  char* data = static_cast<char*>(tensor.mutable_bytes());
  for (char* end = data + tensor.byte_size(); data != end; data += width) {
    std::reverse(data, data + width);
  }
}

Result<Tensor> ReadArray(const File& file) {
  RJ_ASSIGN_OR_RETURN(const std::string first, file.Read(0, 12));
  if (StartsWith(first, "PK")) return Error{"it is a .npz archive; save one array with numpy.save"};
  if (!StartsWith(first, kNpyMagic)) {
    return Error{std::string(first.empty() ? "it is empty" : "it is not a .npy file") +
                 "; expected an array written by numpy.save"};
  }
  const uint64_t version = ReadLittleEndian(first, 6, 1);
  const size_t start = version == 1 ? 10 : 12;
  const uint64_t length = ReadLittleEndian(first, 8, start - 8);
  if (file.size() < start + length) return Error{"it is cut short inside its .npy header"};
  if (version < 1 || version > 3) {
    return Error{"it is .npy version " + std::to_string(version) + "; expected 1, 2 or 3"};
  }
  RJ_ASSIGN_OR_RETURN(const std::string text, file.Read(start, std::min(length, kMaxHeaderBytes)));
  RJ_ASSIGN_OR_RETURN(const Header header, InContext("bad .npy header", ParseHeader(text)));

  const StoredTensor stored{*header.dtype, *header.shape, file, start + length};
  RJ_ASSIGN_OR_RETURN(const size_t size, CheckedByteSize(stored.dtype, stored.shape));
  if (const uint64_t rest = file.size() - stored.offset; rest != size) {
    return Error{std::string(rest < size ? "it is cut short" : "it is too long") + ": " +
                 stored.TypeString() + " takes " + std::to_string(size) + " bytes, but it has " +
                 std::to_string(rest)};
  }
  RJ_ASSIGN_OR_RETURN(Tensor tensor, stored.Read());
  if (header.fortran_order) {
    const Tensor transposed = tensor;
    RJ_ASSIGN_OR_RETURN(tensor, Tensor::Zeros(stored.dtype, stored.shape));
    CopyFromFortranOrder(static_cast<const char*>(transposed.bytes()), tensor);
  }
  if (header.big_endian) SwapBytes(tensor);
  return tensor;
}

}  // namespace

Result<Tensor> ParseNpy(std::string_view bytes) { return ReadArray(File(bytes)); }

Result<Tensor> ReadNpy(const std::string& path) {
  RJ_ASSIGN_OR_RETURN(const File file, File::Open(path));
  Result<Tensor> tensor = ReadArray(file);
  RJ_RETURN_IF_ERROR(InContext(path, file.CheckUnchanged()));
  return InContext(path, std::move(tensor));
}

}  // namespace rules_jax
