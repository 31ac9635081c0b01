import pytest

from jax_to_ir.errors import UserError
from jax_to_ir.native.objects.retarget import retarget
from jax_to_ir.native.targets import TARGETS


def rewritten(*instructions, target="linux_aarch64"):
    body = "".join(f"  {instruction}\n" for instruction in instructions)
    ir = retarget(f"define void @f() {{\n{body}}}\n", TARGETS[target])
    return [line.strip() for line in ir.splitlines()[1:-1]]


def test_nothing_of_x86_is_left():
    ir = (
        'target triple = "x86_64-unknown-linux-gnu"\n'
        "declare float @llvm.fabs.f32(float) #0\n"
        'attributes #0 = { noinline uwtable denormal_fpenv(preservesign) "target-cpu"="x86-64" }\n'
    )
    assert retarget(ir, TARGETS["wasm32"]) == "attributes #0 = { nounwind noinline }\n"


@pytest.mark.parametrize("target", ["linux_aarch64", "android_arm64"])
def test_code_that_may_run_on_a_cortex_a53_avoids_its_erratum(target):
    assert "+fix-cortex-a53-835769" in TARGETS[target].llvm_features.split(",")


def test_vectors_of_one_lane_become_scalars():
    assert rewritten(
        "%a = insertelement <1 x i32> poison, i32 %x, i64 0",
        "%b = call <1 x i32> @llvm.umin.v1i32(<1 x i32> %a, <1 x i32> splat (i32 7))",
        "%c = extractelement <1 x i32> %b, i64 0",
        "%d = add <16 x i32> %y, splat (i32 1)",
    ) == [
        "%a = bitcast i32 %x to i32",
        "%b = call i32 @llvm.umin.i32(i32 %a, i32 7)",
        "%c = bitcast i32 %b to i32",
        "%d = add <16 x i32> %y, splat (i32 1)",
    ]


@pytest.mark.parametrize(
    "use",
    [
        "%b = shufflevector <1 x i32> %a, <1 x i32> poison, <4 x i32> zeroinitializer",
        "%b = call i32 @g(<1 x i32> %a)",
    ],
)
def test_they_stay_where_a_scalar_cannot_take_their_place(use):
    instructions = ["%a = load <1 x i32>, ptr %p", use]
    assert rewritten(*instructions) == instructions


def test_a_double_is_narrowed_in_two_steps():
    assert rewritten("%1 = fptrunc nnan <4 x double> %0 to <4 x half>") == [
        "%rules_jax.float0 = fptrunc <4 x double> %0 to <4 x float>",
        "%1 = fptrunc <4 x float> %rules_jax.float0 to <4 x half>",
    ]


def test_a_sine_and_a_cosine_are_computed_apart():
    both = "%1 = tail call { float, float } @llvm.sincos.f32(float %0)"
    assert rewritten(both, target="cortex_m4") == [
        "%rules_jax.sincos0.sin = call float @llvm.sin.f32(float %0)",
        "%rules_jax.sincos0.cos = call float @llvm.cos.f32(float %0)",
        "%rules_jax.sincos0 = insertvalue { float, float } poison, float %rules_jax.sincos0.sin, 0",
        "%1 = insertvalue { float, float } %rules_jax.sincos0, float %rules_jax.sincos0.cos, 1",
    ]


def test_pointers_keep_8_byte_slots_on_32_bits():
    instructions = [
        "%a = alloca [3 x ptr], align 8",
        "%b = getelementptr inbounds ptr, ptr %a, i64 1",
    ]
    assert rewritten(*instructions) == instructions
    assert rewritten(*instructions, target="cortex_m4") == [
        "%a = alloca [3 x i64], align 8",
        "%b = getelementptr inbounds i64, ptr %a, i64 1",
    ]


def test_so_do_those_in_a_struct():
    frame = "%Frame = type { ptr, i64, ptr }\n"
    assert retarget(frame, TARGETS["wasm32"]) == "%Frame = type { i64, i64, i64 }\n"


@pytest.mark.parametrize(
    "instruction",
    [
        "%a = alloca { ptr, i64 }",
        "%a = load <2 x ptr>, ptr %p",
        "%a = call <4 x float> @llvm.x86.sse.rsqrt.ps(<4 x float> %x)",
    ],
)
def test_what_cannot_be_translated_is_refused(instruction):
    with pytest.raises(UserError, match="cannot translate for wasm32"):
        rewritten(instruction, target="wasm32")
