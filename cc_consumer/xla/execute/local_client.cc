// Compiles and runs HLO with XLA's own client.
#include "xla/client/local_client.h"

#include <cfenv>
#include <string>
#include <vector>

#include "cc_consumer/native/kernels/bit_packing.h"
#include "cc_consumer/xla/executable.h"
#include "cc_consumer/xla/execute/one_device.h"
#include "cc_consumer/xla/execute/stored_executable.h"
#include "cc_consumer/xla/execute/thread_pools.h"
#include "cc_consumer/xla/guards/guards.h"
#include "cc_consumer/xla/hlo.h"
#include "cc_consumer/xla/xla_names.h"
#include "tsl/platform/denormal.h"
#include "tsl/platform/setround.h"
#include "xla/client/client_library.h"
#include "xla/primitive_util.h"
#include "xla/service/platform_util.h"

namespace rules_jax::xla_library {
namespace {

namespace se = stream_executor;

absl::Status OutOfMemory(size_t size) {
  return absl::ResourceExhaustedError("cannot allocate " + std::to_string(size) + " bytes");
}

// Allocates as the C interface does, so that buffers change owner without a copy.
class MallocAllocator : public se::DeviceAddressAllocator {
 public:
  using DeviceAddressAllocator::DeviceAddressAllocator;

  absl::StatusOr<se::ScopedDeviceAddress<uint8_t>> Allocate(int device, uint64_t size, bool,
                                                            int64_t) override {
    Buffer buffer = AllocateBuffer(size);
    if (!buffer) return OutOfMemory(size);
    return se::ScopedDeviceAddress<uint8_t>(se::DeviceAddressBase(buffer.release(), size), device,
                                            this);
  }
  absl::Status Deallocate(int, se::DeviceAddressBase memory) override {
    std::free(memory.opaque());
    return absl::OkStatus();
  }
  absl::StatusOr<se::Stream*> GetStream(int) override {
    return absl::UnimplementedError("this allocator has no stream");
  }
};

// XLA packs elements narrower than a byte, lowest bits first; callers give each a byte.
int PackedBits(const xla::Shape& shape) {
  const int bits = shape.layout().element_size_in_bits();
  return bits < 8 ? bits : 0;
}

Buffer Pack(const xla::Shape& shape, const void* data) {
  Buffer packed = AllocateBuffer(xla::ShapeUtil::ByteSizeOf(shape));
  if (packed)
    native::Pack(packed.get(), data, xla::ShapeUtil::ElementsIn(shape), PackedBits(shape));
  return packed;
}

Buffer Unpack(const xla::Shape& shape, const void* data) {
  const int64_t count = xla::ShapeUtil::ElementsIn(shape);
  Buffer unpacked = AllocateBuffer(count);
  if (unpacked) native::Unpack(unpacked.get(), data, count, PackedBits(shape));
  return unpacked;
}

class XlaExecutable : public RjExecutable {
 public:
  XlaExecutable(xla::LocalClient* client, StoredExecutable stored, int threads)
      : client_(client),
        stored_(std::move(stored)),
        executable_(stored_.executable->executable()),
        allocator_(client->platform()),
        pool_(ThreadPool(threads)) {
    const xla::HloModule& module = executable_->module();
    const xla::ComputationLayout& layout = module.entry_computation_layout();
    for (int i = 0; i < layout.parameter_count(); ++i) {
      if (i + stored_.constants.size() >= layout.parameter_count()) {
        constant_shapes_.push_back(layout.parameter_shape(i));
        continue;
      }
      parameters_.push_back(layout.parameter_shape(i));
      aliased_.push_back(module.input_output_alias_config().ParameterHasAlias(i, {}));
    }
    results_ = xla::ShapeUtil::GetLeafShapes(layout.result_shape());
  }

  absl::Status CheckSignature() const {
    std::vector<xla::Shape> shapes = parameters_;
    for (const auto& result : results_) shapes.push_back(result.shape);
    for (const xla::Shape& shape : shapes) {
      if (!shape.IsArray() || !shape.is_static() ||
          !xla::LayoutUtil::IsMonotonicWithDim0Major(shape.layout()) ||
          8 % std::max(PackedBits(shape), 1) != 0) {
        return absl::UnimplementedError("cannot pass a parameter or result of type " +
                                        shape.ToString(true));
      }
    }
    return absl::OkStatus();
  }

  void Describe(RjOnShape on_shape, void* context) const override {
    const auto describe = [&](bool is_input, const xla::Shape& shape, bool donated) {
      const std::string dtype(
          xla::primitive_util::LowercasePrimitiveTypeName(shape.element_type()));
      const RjShape described{dtype.c_str(), shape.dimensions().data(), shape.dimensions().size(),
                              nullptr};
      on_shape(context, is_input, &described, donated);
    };
    for (size_t i = 0; i < parameters_.size(); ++i) describe(true, parameters_[i], aliased_[i]);
    for (const auto& result : results_) describe(false, result.shape, false);
  }

  absl::Status Execute(const RjArgument* arguments, RjOnResult on_result,
                       void* context) const override {
    std::vector<Buffer> owned(parameters_.size());
    for (size_t i = 0; i < owned.size(); ++i) {
      if (arguments[i].given_up) owned[i].reset(arguments[i].data);
    }
    std::vector<xla::ExecutionInput> inputs;
    inputs.reserve(parameters_.size() + constant_shapes_.size());
    for (size_t i = 0; i < parameters_.size(); ++i) {
      const xla::Shape& shape = parameters_[i];
      const size_t size = xla::ShapeUtil::ByteSizeOf(shape);
      void* data = arguments[i].data;
      if (PackedBits(shape)) {
        owned[i] = Pack(shape, data);
        if (!(data = owned[i].get())) return OutOfMemory(size);
      }
      // XLA copies an aliased parameter that it does not own before writing to it.
      const se::DeviceAddressBase memory(data, size);
      xla::MaybeOwningDeviceAddress buffer(memory);
      if (owned[i] && aliased_[i]) {
        buffer = se::ScopedDeviceAddress<uint8_t>(memory, 0, &allocator_);
        owned[i].release();
      }
      inputs.emplace_back(&shape).SetBuffer({}, std::move(buffer));
    }
    for (size_t i = 0; i < constant_shapes_.size(); ++i) {
      const xla::Shape& shape = constant_shapes_[i];
      const se::DeviceAddressBase memory(stored_.constants[i], xla::ShapeUtil::ByteSizeOf(shape));
      inputs.emplace_back(&shape).SetBuffer({}, xla::MaybeOwningDeviceAddress(memory));
    }

    // The client would lend one under a lock that all callers share.
    thread_local std::unique_ptr<se::Stream> stream;
    if (!stream) {
      ABSL_ASSIGN_OR_RETURN(stream, client_->backend().default_stream_executor()->CreateStream());
    }
    xla::ExecutableRunOptions options;
    options.set_stream(stream.get());
    options.set_allocator(&allocator_);
    options.set_intra_op_thread_pool(pool_);
    options.set_device_ordinal(0);
    options.set_device_assignment(&OneDevice());
    // The floating-point mode in which JAX runs a program.
    const tsl::port::ScopedFlushDenormal flush;
    const tsl::port::ScopedSetRound round(FE_TONEAREST);
    const xla::ServiceExecutableRunOptions service_options(options);
    ABSL_ASSIGN_OR_RETURN(xla::ExecutionOutput output,
                          executable_->ExecuteAsyncOnStream(&service_options, std::move(inputs)));
    ABSL_RETURN_IF_ERROR(stream->BlockHostUntilDone());

    xla::ScopedShapedBuffer buffers = output.ConsumeResult();
    for (const auto& [index, shape] : results_) {
      se::DeviceAddressBase& memory = *buffers.buffers().mutable_element(index);
      Buffer data(std::exchange(memory, {}).opaque());
      if (PackedBits(shape) && !(data = Unpack(shape, data.get()))) {
        return OutOfMemory(xla::ShapeUtil::ElementsIn(shape));
      }
      on_result(context, shape.dimensions().data(), shape.dimensions().size(), data.release());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Serialize() const override {
    if (!constant_shapes_.empty()) return absl::FailedPreconditionError("it is already stored");
    return StoredExecutable::Write(*client_, *stored_.executable);
  }

  const xla::HloModule* module() const override { return &executable_->module(); }

 private:
  xla::LocalClient* client_;
  StoredExecutable stored_;
  xla::Executable* executable_;
  mutable MallocAllocator allocator_;
  const Eigen::ThreadPoolDevice* pool_;
  std::vector<xla::Shape> parameters_, constant_shapes_;
  std::vector<bool> aliased_;
  std::vector<xla::ShapeUtil::IndexedShape> results_;
};

absl::StatusOr<xla::LocalClient*> Client() {
  EnsureCompilationThreads();
  ABSL_ASSIGN_OR_RETURN(se::Platform * host, xla::PlatformUtil::GetPlatform("Host"));
  return xla::ClientLibrary::GetOrCreateLocalClient(host);
}

Compiled Wrap(xla::LocalClient* client, StoredExecutable stored, int threads) {
  auto executable = std::make_unique<XlaExecutable>(client, std::move(stored), threads);
  ABSL_RETURN_IF_ERROR(executable->CheckSignature());
  return executable;
}

}  // namespace

Compiled CompileComputation(xla::XlaComputation computation, int threads) {
  ABSL_RETURN_IF_ERROR(CheckRunsOnOneDevice(computation));
  ABSL_RETURN_IF_ERROR(ApplyGuards(computation));
  ABSL_ASSIGN_OR_RETURN(xla::LocalClient * client, Client());
  ABSL_ASSIGN_OR_RETURN(const auto signature, RowMajorSignature::Of(computation));
  xla::ExecutableBuildOptions options;
  options.set_result_layout(signature.shape.result());
  if (threads == 1) {
    options.mutable_debug_options()->add_xla_disable_hlo_passes(kParallelTaskAssigner);
  }
  ABSL_ASSIGN_OR_RETURN(auto compiled,
                        client->Compile(computation, signature.parameters(), options));
  return Wrap(client, {std::move(compiled.front())}, threads);
}

Compiled CompileWithXla(const RjSource& source) {
  ABSL_ASSIGN_OR_RETURN(xla::XlaComputation computation, ReadComputation(source));
  return CompileComputation(std::move(computation), source.threads);
}

Compiled Deserialize(RjBytes bytes, int threads) {
  ABSL_ASSIGN_OR_RETURN(xla::LocalClient * client, Client());
  ABSL_ASSIGN_OR_RETURN(auto loaded, StoredExecutable::Read(*client, View(bytes)));
  return Wrap(client, std::move(loaded), threads);
}

}  // namespace rules_jax::xla_library
