"""Rewrites the LLVM IR that XLA made for the build host so that it suits the target, and llvmlite.

XLA has expanded its mathematical functions there, and has not yet vectorized its loops. Each
rewrite is a function from text to text, because llvmlite cannot edit instructions.
"""

import itertools
import re

from jax_to_ir.errors import UserError
from jax_to_ir.native.objects import aliasing, float_literals, libm_calls, narrow_floats
from jax_to_ir.native.targets import Target

# The other attributes describe the build host, or are newer than llvmlite.
_KEPT_ATTRIBUTES = re.compile(
    r'\b(?:alwaysinline|cold|noinline|optsize|willreturn)\b|\bmemory\(none\)|"prefer-vector-width"="\d+"'
)
_FUNCTION = re.compile(r"^define .*?^}$", re.MULTILINE | re.DOTALL)
_INSTRUCTION = re.compile(r"^  .*", re.MULTILINE)
# An intrinsic that llvmlite lacks.
_HIGH_PRODUCT = """
define internal i64 @rules_jax.umulh(i64 %a, i64 %b) {
  %wide_a = zext i64 %a to i128
  %wide_b = zext i64 %b to i128
  %product = mul i128 %wide_a, %wide_b
  %high = lshr i128 %product, 64
  %result = trunc i128 %high to i64
  ret i64 %result
}
"""


def retarget(ir: str, target: Target) -> str:
    ir = aliasing.with_listed_scopes(_without_machine_details(ir))
    ir = _FUNCTION.sub(lambda function: _without_one_lane_vectors(function[0]), ir)
    ir = _FUNCTION.sub(lambda function: aliasing.with_unaliased_inputs(function[0]), ir)
    ir = _with_jax_rounding(float_literals.as_bit_casts(ir))
    ir = _with_separate_sines_and_cosines(ir)
    if not target.is_bare_metal:
        ir = libm_calls.replaced(ir)
    # Some back ends cannot compile it, and others call routines that older toolchains lack.
    ir = narrow_floats.as_integers(ir, narrow_floats.BFLOAT)
    # The two agree when rounding is to nearest, and newlib has only this one.
    ir = ir.replace("@llvm.roundeven.", "@llvm.rint.")
    if "@llvm.umulh." in ir:
        ir = ir.replace("@llvm.umulh.i64(", "@rules_jax.umulh(") + _HIGH_PRODUCT
    if not target.has_fma_and_f16:
        # Emulating a fused multiply-add is slow.
        ir = ir.replace("@llvm.fma.", "@llvm.fmuladd.")
        # Toolchains disagree on how its routines are called, and wasm's back end hangs on some.
        ir = narrow_floats.as_integers(ir, narrow_floats.HALF)
    if target.pointer_bytes < 8:
        ir = _with_wide_pointer_slots(ir)
    _refuse(r"@llvm\.x86\.[\w.]+|\bx86_fp80\b|\bcall\b.*\basm\b", ir, target)
    return ir


def _without_machine_details(ir: str) -> str:
    def attributes(group: re.Match[str]) -> str:
        return f"{group[1]} {{ {' '.join(['nounwind', *_KEPT_ATTRIBUTES.findall(group[2])])} }}"

    ir = re.sub(r"^(attributes #\d+ =) (.*)", attributes, ir, flags=re.MULTILINE)
    # LLVM's parser declares the intrinsics itself, with the attributes that it knows.
    dropped = r"^(target |source_filename|!llvm\.[a-z.]+ =|declare .*@llvm\.).*\n"
    return re.sub(dropped, "", ir, flags=re.MULTILINE)


def _without_one_lane_vectors(function: str) -> str:
    """XLA's exp and log use them, and LLVM vectorizes no loop that has one."""
    if re.search(r"(shufflevector|@llvm\.(vector|masked)\.|\bdefine\b).*<1 x ", function):
        return function

    def scalar(instruction: re.Match[str]) -> str:
        line = instruction[0]
        if "<1 x " not in line or re.search(r"call .*@(?!llvm\.)", line):
            return line
        line = re.sub(
            r"insertelement <1 x (\w+)> .*, \1 (.*), i\d+ 0", r"bitcast \1 \2 to \1", line
        )
        line = re.sub(r"extractelement <1 x (\w+)> (.*), i\d+ 0", r"bitcast \1 \2 to \1", line)
        line = re.sub(r"splat \(\w+ ((?:[^()]|\([^()]*\))*)\)", r"\1", line)
        line = re.sub(r"@llvm\.[\w.]+", lambda name: name[0].replace(".v1", "."), line)
        return re.sub(r"<1 x (\w+)>", r"\1", line)

    rewritten = _INSTRUCTION.sub(scalar, function)
    # What is left is passed to another function, whose type cannot change.
    return function if "<1 x " in rewritten else rewritten


def _with_jax_rounding(ir: str) -> str:
    """jax.jit narrows a double to 16 bits in two steps, and some targets lack the single one."""
    names = (f"%rules_jax.float{number}" for number in itertools.count())

    def in_two_steps(cast: re.Match[str]) -> str:
        name, middle = next(names), cast["wide"].replace("double", "float")
        return (
            f"  {name} = fptrunc {cast['wide']} {cast['value']} to {middle}\n"
            f"  {cast['result']} = fptrunc {middle} {name} to {cast['narrow']}"
        )

    narrowing = (
        r"^  (?P<result>\S+) = fptrunc (?:[a-z]+ )*?(?P<wide>double|<\d+ x double>) (?P<value>.*)"
        r" to (?P<narrow>(?:<\d+ x )?(?:half|bfloat)>?)"
    )
    return re.sub(narrowing, in_two_steps, ir, flags=re.MULTILINE)


def _with_separate_sines_and_cosines(ir: str) -> str:
    """LLVM then finds those that repeat, and pairs them again in its back end."""
    numbers = itertools.count()

    def split(call: re.Match[str]) -> str:
        name, part = f"%rules_jax.sincos{next(numbers)}", call["type"]
        pair = f"{{ {part}, {part} }}"
        return (
            f"  {name}.sin = call {part} @llvm.sin.{call['rest']}\n"
            f"  {name}.cos = call {part} @llvm.cos.{call['rest']}\n"
            f"  {name} = insertvalue {pair} poison, {part} {name}.sin, 0\n"
            f"  {call['result']} = insertvalue {pair} {name}, {part} {name}.cos, 1"
        )

    sincos = r"^  (?P<result>\S+) = [a-z ]*\{ (?P<type>[^,]+), [^,]+ \} @llvm\.sincos\.(?P<rest>.*)"
    return re.sub(sincos, split, ir, flags=re.MULTILINE)


def _with_wide_pointer_slots(ir: str) -> str:
    """The IR already has offsets for 8-byte pointers, so arrays and structs keep that layout.

    cc_consumer/native/kernels/xla_abi.h does the same for those that the runtime passes."""
    ir = re.sub(r"(alloca|getelementptr(?: [a-z]+)*?) \[(\d+) x ptr\],", r"\1 [\2 x i64],", ir)
    ir = re.sub(r"(alloca|getelementptr(?: [a-z]+)*?) ptr,", r"\1 i64,", ir)
    return re.sub(r"= type \{.*", lambda fields: re.sub(r"\bptr\b", "i64", fields[0]), ir)


def _refuse(pattern: str, ir: str, target: Target) -> None:
    if target.pointer_bytes < 8:  # Any other aggregate of pointers would change its layout.
        pattern += r"|\d+ x ptr[\]>]|= type .*\bptr\b|(alloca|getelementptr) .*\{.*\bptr\b.*\}"
    if found := re.search(pattern, re.sub(r'"[^"]*"', "", ir)):
        raise UserError(
            f"XLA's code for this function has `{found[0]}`, which rules_jax cannot translate for "
            f"{target.platform}. Please report this"
        )
