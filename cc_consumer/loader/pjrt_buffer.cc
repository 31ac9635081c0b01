#include "cc_consumer/loader/pjrt_buffer.h"

#include <numeric>

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/tensor_memory.h"

namespace rules_jax {
namespace {

PJRT_Buffer_Type ToPjrt(DType dtype) {
#define RJ_SAME(name)  \
  case DType::k##name: \
    return PJRT_Buffer_Type_##name;
  // clang-format off
  switch (dtype) {
    RJ_SAME(S2) RJ_SAME(S4) RJ_SAME(S8) RJ_SAME(S16) RJ_SAME(S32) RJ_SAME(S64)
    RJ_SAME(U2) RJ_SAME(U4) RJ_SAME(U8) RJ_SAME(U16) RJ_SAME(U32) RJ_SAME(U64)
    RJ_SAME(F4E2M1FN) RJ_SAME(F8E3M4) RJ_SAME(F8E4M3) RJ_SAME(F8E4M3FN) RJ_SAME(F8E4M3FNUZ)
    RJ_SAME(F8E4M3B11FNUZ) RJ_SAME(F8E5M2) RJ_SAME(F8E5M2FNUZ) RJ_SAME(F8E8M0FNU)
    RJ_SAME(BF16) RJ_SAME(F16) RJ_SAME(F32) RJ_SAME(F64) RJ_SAME(C64) RJ_SAME(C128)
    case DType::kPred: break;
  }
  // clang-format on
#undef RJ_SAME
  return PJRT_Buffer_Type_PRED;
}

DeviceTensor Wrap(DType dtype, Shape shape, std::shared_ptr<const PjrtBuffer> buffer) {
  DeviceTensor tensor(Tensor::View(dtype, nullptr, std::move(shape)));
  DeviceMemory::Buffer(tensor) = std::move(buffer);
  return tensor;
}

}  // namespace

Result<DeviceTensor> PjrtBuffer::Upload(const Backend& backend, const PjrtClient& plugin,
                                        Tensor tensor, bool borrow) {
  RJ_PJRT_ARGUMENTS(Client_BufferFromHostBuffer, upload);
  upload.client = plugin.client;
  upload.device = plugin.device;
  upload.data = tensor.bytes();
  upload.type = ToPjrt(tensor.dtype());
  upload.dims = tensor.shape().data();
  upload.num_dims = tensor.shape().size();
  upload.host_buffer_semantics = borrow ? PJRT_HostBufferSemantics_kImmutableZeroCopy
                                        : PJRT_HostBufferSemantics_kImmutableOnlyDuringCall;
  RJ_RETURN_IF_ERROR(plugin.Check(plugin.api->PJRT_Client_BufferFromHostBuffer(&upload)));
  const auto buffer = std::make_shared<PjrtBuffer>(backend, plugin, upload.buffer);
  if (borrow) {
    buffer->source_ = tensor;
    buffer->done_with_source_ = upload.done_with_host_buffer;
  } else {
    RJ_RETURN_IF_ERROR(plugin.Await(upload.done_with_host_buffer));
  }
  return Wrap(tensor.dtype(), tensor.shape(), buffer);
}

Result<DeviceTensor> PjrtBuffer::AsResult(std::shared_ptr<const PjrtBuffer> buffer,
                                          const TensorSpec& spec) {
  const PjrtClient& plugin = buffer->plugin_;
  RJ_PJRT_ARGUMENTS(Buffer_ElementType, type);
  RJ_PJRT_ARGUMENTS(Buffer_Dimensions, dimensions);
  type.buffer = dimensions.buffer = buffer->get();
  RJ_RETURN_IF_ERROR(plugin.Check(plugin.api->PJRT_Buffer_ElementType(&type)));
  RJ_RETURN_IF_ERROR(plugin.Check(plugin.api->PJRT_Buffer_Dimensions(&dimensions)));
  Shape shape(dimensions.dims, dimensions.dims + dimensions.num_dims);
  if (type.type != ToPjrt(spec.dtype) || !spec.Accepts(shape)) {
    return Error{"the plugin's result " + spec.name + " is not the " + spec.TypeString() +
                 " that the stamp says"};
  }
  return Wrap(spec.dtype, std::move(shape), std::move(buffer));
}

PjrtBuffer::~PjrtBuffer() {
  RJ_PJRT_ARGUMENTS(Buffer_Destroy, destroy);
  destroy.buffer = buffer_;
  (void)plugin_.Check(plugin_.api->PJRT_Buffer_Destroy(&destroy));
  (void)plugin_.Await(done_with_source_);
}

Result<> PjrtBuffer::CopyTo(Tensor& tensor) const {
  if (!tensor.size()) return {};
  // By default the copy would keep the device's layout.
  std::vector<int64_t> minor_to_major(tensor.shape().size());
  std::iota(minor_to_major.rbegin(), minor_to_major.rend(), 0);
  PJRT_Buffer_MemoryLayout layout{};
  layout.struct_size = PJRT_Buffer_MemoryLayout_STRUCT_SIZE;
  layout.type = PJRT_Buffer_MemoryLayout_Type_Tiled;
  layout.tiled.struct_size = PJRT_Buffer_MemoryLayout_Tiled_STRUCT_SIZE;
  layout.tiled.minor_to_major = minor_to_major.data();
  layout.tiled.minor_to_major_size = minor_to_major.size();

  RJ_PJRT_ARGUMENTS(Buffer_ToHostBuffer, copy);
  copy.src = buffer_;
  copy.host_layout = &layout;
  copy.dst = tensor.mutable_bytes();
  copy.dst_size = tensor.byte_size();
  RJ_RETURN_IF_ERROR(plugin_.Check(plugin_.api->PJRT_Buffer_ToHostBuffer(&copy)));
  return plugin_.Await(copy.event);
}

}  // namespace rules_jax
