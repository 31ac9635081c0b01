#include "cc_consumer/runner/outputs.h"

#include <unistd.h>

#include <cmath>
#include <sstream>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/npy.h"
#include "cc_consumer/formats/npy_writer.h"
#include "cc_consumer/internal/element.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/floating_point.h"
#include "cc_consumer/internal/tensor_memory.h"

namespace rules_jax::runner {
namespace {

double DefaultRtol(DType dtype) {
  if (!IsInexact(dtype)) return 0;
  if (Epsilon(dtype) < 1e-10) return 1e-12;
  return ByteSize(dtype) == 1 ? Epsilon(dtype) / 4 : std::max(1e-5, 2 * Epsilon(dtype));
}

// Scaled down for a result whose values are all small, which a fixed tolerance would wave through.
double DefaultAtol(DType dtype, const Tensor& expected) {
  double largest = 0;
  for (size_t i = 0, size = expected.size(); i < size && largest < 1; ++i) {
    const Element element = ReadElement(expected.dtype(), expected.bytes(), i);
    if (IsFinite(element.real) && IsFinite(element.imaginary)) {
      largest = std::max(largest, std::hypot(element.real, element.imaginary));
    }
  }
  return DefaultRtol(dtype) * std::min(1.0, largest);
}

bool Close(const Element& actual, const Element& expected, double rtol, double atol) {
  // Near the largest double, a distance or a magnitude would overflow.
  double scale = 1;
  for (const double part : {actual.real, actual.imaginary, expected.real, expected.imaginary}) {
    if (IsFinite(part) && std::fabs(part) > 1e307) scale = 0.25;
  }
  double distance = 0, magnitude = 0;
  for (const auto part : {&Element::real, &Element::imaginary}) {
    const double a = actual.*part, e = expected.*part;
    const int remainder = part == &Element::real ? actual.remainder - expected.remainder : 0;
    if (IsFinite(a) && IsFinite(e)) {
      distance = std::hypot(distance, scale * a - scale * e + remainder);
      magnitude = std::hypot(magnitude, scale * e);
    } else if (a != e && !(IsNan(a) && IsNan(e))) {
      return false;
    }
  }
  return distance <= scale * atol + rtol * magnitude;
}

Result<> Compare(const Tensor& actual, const std::string& path, std::optional<double> rtol,
                 std::optional<double> atol) {
  RJ_ASSIGN_OR_RETURN(const Tensor expected, ReadNpy(path));
  if (actual.shape() != expected.shape()) {
    return Error{"it is " + actual.TypeString() + ", expected " + expected.TypeString()};
  }
  // Tolerances are for floats: integers and booleans must be equal.
  const bool exact = !IsInexact(actual.dtype());
  rtol = exact ? 0 : rtol.value_or(DefaultRtol(actual.dtype()));
  atol = exact ? 0 : atol ? *atol : DefaultAtol(actual.dtype(), expected);
  std::ostringstream message;
  size_t differing = 0;
  for (size_t i = 0, size = actual.size(); i < size; ++i) {
    const Element got = ReadElement(actual.dtype(), actual.bytes(), i);
    const Element wanted = ReadElement(expected.dtype(), expected.bytes(), i);
    if (Close(got, wanted, *rtol, *atol) || differing++) continue;
    message << "at " << IndexString(actual.shape(), i) << " it is "
            << FormatElement(actual.dtype(), got) << ", expected "
            << FormatElement(expected.dtype(), wanted);
  }
  if (!differing) return {};
  message << " (" << differing << " of " << actual.size() << " elements differ; rtol " << *rtol
          << ", atol " << *atol << ")";
  return Error{message.str()};
}

}  // namespace

Result<> WriteOutputs(const std::vector<TensorSpec>& specs, const std::vector<Tensor>& outputs,
                      const std::string& directory) {
  RJ_RETURN_IF_ERROR(CreateDirectories(directory));
  for (const TensorSpec& spec : specs) {
    const Result<std::string> bytes = SerializeNpy(outputs[spec.index]);
    const Result<> written = bytes.ok() ? WriteFileAtomically(NpyPath(directory, spec.name), *bytes)
                                        : Error{bytes.error()};
    if (written.ok()) continue;
    // Results of two runs, side by side, would pass for those of one.
    for (const TensorSpec& other : specs) unlink(NpyPath(directory, other.name).c_str());
    return written;
  }
  return {};
}

Result<> CompareOutputs(const std::vector<TensorSpec>& specs, const std::vector<Tensor>& outputs,
                        const std::string& directory, std::optional<double> rtol,
                        std::optional<double> atol) {
  std::vector<std::string> faults;
  for (const TensorSpec& spec : specs) {
    const Result<> same = Compare(outputs[spec.index], NpyPath(directory, spec.name), rtol, atol);
    if (!same.ok()) faults.push_back("output " + spec.name + ": " + same.error());
  }
  if (faults.empty()) return {};
  return Error{Join(faults, "\n")};
}

}  // namespace rules_jax::runner
