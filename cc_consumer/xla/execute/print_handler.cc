#include "cc_consumer/xla/execute/print_handler.h"

#include <atomic>
#include <vector>

#include "xla/ffi/ffi.h"
#include "xla/primitive_util.h"

namespace rules_jax::xla_library {
namespace {

std::atomic<RjOnPrint> print_receiver = nullptr;

absl::Status PrintUnlessFailed(xla::ffi::BufferR0<xla::S32> status, xla::ffi::RemainingArgs values,
                               xla::ffi::Result<xla::ffi::BufferR0<xla::S32>> result,
                               std::string_view parts) {
  if ((*result->typed_data() = *status.typed_data())) return absl::OkStatus();
  std::vector<RjShape> shapes;
  std::vector<const void*> data;
  for (size_t i = 0; i < values.size(); ++i) {
    ABSL_ASSIGN_OR_RETURN(const auto value, values.get<xla::ffi::AnyBuffer>(i));
    shapes.push_back({xla::primitive_util::LowercasePrimitiveTypeName(value.element_type()).data(),
                      value.dimensions().data(), value.dimensions().size(), nullptr});
    data.push_back(value.untyped_data());
  }
  print_receiver.load()({parts.data(), parts.size()}, shapes.data(), data.data(), data.size());
  return absl::OkStatus();
}

XLA_FFI_DEFINE_HANDLER(kPrintHandler, PrintUnlessFailed,
                       xla::ffi::Ffi::Bind()
                           .Arg<xla::ffi::BufferR0<xla::S32>>()
                           .RemainingArgs()
                           .Ret<xla::ffi::BufferR0<xla::S32>>()
                           .Attr<std::string_view>("parts"));

}  // namespace

void* PrintHandler(RjOnPrint on_print) {
  print_receiver = on_print;
  return reinterpret_cast<void*>(kPrintHandler);
}

}  // namespace rules_jax::xla_library
