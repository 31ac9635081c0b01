// Program as a server uses it. This is also built with each sanitizer.
#include "tests/program/serving.h"

#include "xla/ffi/api/c_api.h"

namespace rules_jax::serving {
namespace {

void ADonatedTensorThatIsKeptStaysWhole(const Program& program) {
  const DeviceTensor state = Value(program.ToDevice(Vector({1, 2, 3})));
  EXPECT_EQ(Read(Value(program.RunOnDevice({Vector({1, 1, 1}), state}))[0]), Floats({2, 3, 4}));
  EXPECT_EQ(Read(state), Floats({1, 2, 3}));
  alignas(64) float mine[] = {1, 2, 3};
  EXPECT_EQ(Read(Value(program.Run({Tensor::View(mine, {3}), Tensor::View(mine, {3})}))[0]),
            Floats({2, 4, 6}));
  EXPECT_EQ(mine[2], 3);
}

void OpenSizesAreCompiledAndEvictedUnderLoad(ProgramOptions options) {
  options.max_specializations = 2;
  const Program program = Load("scale_rows_stablehlo.mlirbc", options);
  InThreads([&](int thread) {
    for (int i = 0; i < 6; ++i) {
      const size_t size = 1 + (thread + i) % 3;
      EXPECT_EQ(Read(Value(program.Run({Vector(Floats(size, 2))}))[0]), Floats(size, 2 * size));
    }
  });
}

void Serve(const ProgramOptions& options) {
  const Program program = Load("accumulate_stablehlo.mlirbc", options);
  Accumulate(program, 500);
  ADonatedTensorThatIsKeptStaysWhole(program);
  OpenSizesAreCompiledAndEvictedUnderLoad(options);
  LoadFromThreads(options, 3 * kThreads);
}

TEST_F(Serving, OnXla) { Serve(built_in_); }
TEST_F(Serving, OnThePlugin) { Serve(plugin_); }

TEST_F(Serving, WithEachNumberOfThreads) {
  for (const int threads : {1, 2, 3}) {
    built_in_.threads = threads;
    Accumulate(Load("accumulate_hlo.pb", built_in_), 200);
  }
}

TEST_F(Serving, ATensorOnAnotherDeviceIsRefused) {
  const Program on_host = Load("accumulate_hlo.pb", {});
  const Program on_plugin = Load("accumulate_stablehlo.mlirbc", plugin_);
  const DeviceTensor elsewhere = Value(on_plugin.ToDevice(Vector({1, 2, 3})));
  EXPECT_TRUE(FailsWith(on_host.RunOnDevice({elsewhere, elsewhere}), "step is on another device"));
}

const void* seen_address;

XLA_FFI_Error* NoteAddress(XLA_FFI_CallFrame* frame) {
  if (frame->extension_start && frame->extension_start->type == XLA_FFI_Extension_Metadata) {
    XLA_FFI_Metadata& metadata =
        *reinterpret_cast<XLA_FFI_Metadata_Extension*>(frame->extension_start)->metadata;
    metadata.api_version.major_version = XLA_FFI_API_MAJOR;
    metadata.api_version.minor_version = XLA_FFI_API_MINOR;
  } else {
    seen_address = static_cast<XLA_FFI_Buffer*>(frame->args.args[0])->data;
  }
  return nullptr;
}

TEST_F(Serving, TheCallersBufferIsNotCopied) {
  EXPECT_TRUE(IsOk(Program::RegisterCustomCall("rms_norm", NoteAddress)));
  const Program program = Value(Program::FromRunfile("models/custom_call/normalize_hlo.pb"));
  alignas(64) const float mine[4] = {1, 2, 3, 4};
  EXPECT_TRUE(IsOk(program.Run({Tensor::View(mine, {2, 2})})));
  EXPECT_EQ(seen_address, mine);
}

}  // namespace
}  // namespace rules_jax::serving
