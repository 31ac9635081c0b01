#include "cc_consumer/formats/npy_writer.h"

#include "cc_consumer/internal/element.h"
#include "cc_consumer/internal/errors.h"

namespace rules_jax {

std::string NumpyCode(DType dtype) {
  return "biufc"[static_cast<int>(KindOf(dtype))] + std::to_string(ByteSize(dtype));
}

// A dict key may contain a slash, which must not lead out of the directory.
std::string NpyPath(const std::string& directory, const std::string& name) {
  std::string path = directory + "/";
  for (char c : name) path += c == '/' ? "%2F" : c == '%' ? "%25" : c ? std::string(1, c) : "%00";
  return path + ".npy";
}

Result<std::string> SerializeNpy(const Tensor& tensor) {
  RJ_ASSIGN_OR_RETURN(const Tensor plain, tensor.ConvertTo(NumpyType(tensor.dtype())));
  std::string header = std::string("{'descr': '") + (ByteSize(plain.dtype()) == 1 ? '|' : '<') +
                       NumpyCode(plain.dtype()) + "', 'fortran_order': False, 'shape': (";
  for (int64_t size : plain.shape()) header += std::to_string(size) + ",";
  header += ")}";
  header.append(63 - (10 + header.size()) % 64, ' ') += '\n';

  std::string bytes(kNpyMagic);
  bytes += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  bytes.append(header).append(static_cast<const char*>(plain.bytes()), plain.byte_size());
  return bytes;
}

}  // namespace rules_jax
