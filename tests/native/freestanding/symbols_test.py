"""What gets into a binary, which is linked without --gc-sections."""

import functools
import re
import subprocess

import pytest

from tests.support.driver import ROOT

HERE = ROOT / "tests/native/freestanding"
CORE = sorted((ROOT / "cc_consumer/native").rglob("*.o"))

# For each binary, its microkernels and then its kernels.
CALLED = {
    "matmul": ({"kGemmF32"}, {"Matmul"}),
    "convolution": ({"kGemmF32", "kWinogradF32"}, {"Convolve", "ConvolveByWinograd"}),
    "mixture": (
        {"kGemmF32", "kGemmF64", "kInt8S8", "kMaxF32", "kSlidingDepthwiseF32"},
        {
            "Matmul",
            "Int8Matmul",
            "GroupIntoQuads",
            "ComplexMatmul",
            "Reduce",
            "ConvolveDepthwise",
            "BlockedPotrf",
        },
    ),
}

# A part of a symbol's name, and a binary that needs it.
OPTIONAL = {
    "LoadWeights": "layer",
    "Safetensors": "layer",
    "ReadStamp": "layer",
    "rules_jax_pool_create": "layer",
    "pthread_create": "layer",
    "CallHandler": "mixture",
    "FindLapackHandler": "mixture",
    "Runfiles": "mixture",
    "dlopen": "mixture",
    "KeepMessage": "mixture",
    "operator new": "mixture",
    "std::ios_base": "mixture",
    "std::complex": "mixture",
    "kGemmF64": "mixture",
}


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@functools.cache
def symbols(*files):
    """The type letter and the name of each."""
    listing = output_of("nm", "--demangle", *files)
    return re.findall(r"^[0-9a-f ]{16} (\w) (.*)$", listing, re.MULTILINE)


def names(binary):
    return "\n".join(name for _, name in symbols(HERE / f"{binary}_binary"))


def runtime_globals(*files):
    """Each function and microkernel that they export, without the runtime's namespace."""
    exported = (name for kind, name in symbols(*files) if kind in "TDR")
    found = (re.match(r"rules_jax::native::([\w:]+)", name) for name in exported)
    return {match[1] for match in found if match}


@pytest.mark.parametrize("binary", CALLED)
def test_it_has_only_the_kernels_that_it_calls(binary):
    microkernels, kernels = CALLED[binary]
    expected = {f"x86_64_v3::{name}" for name in microkernels} | kernels
    expected |= {f"x86_64_v4::{name}" for name in microkernels - {"kMaxF32"}}
    expected |= {"CheckBuffers", "x86_processor::CheckCpu", "x86_processor::HasVnni"}
    assert runtime_globals(HERE / f"{binary}_binary") & runtime_globals(*CORE) == expected


@pytest.mark.parametrize("part", OPTIONAL)
def test_it_is_linked_only_where_it_is_used(part):
    assert part in names(OPTIONAL[part])
    assert part not in names("matmul") + names("convolution")


def test_one_hosted_library_does_not_bring_another():
    assert not re.search("LoadWeights|Safetensors|pthread_create", names("mixture"))
    assert not re.search("CallHandler|Runfiles|dlopen", names("layer"))


def test_only_a_library_with_threads_asks_for_pthread():
    assert "-pthread" in (HERE.parent / "linking/layer.static/link_flags.txt").read_text()
    assert "pthread" not in (HERE / "matmul.static/link_flags.txt").read_text()


def test_it_needs_only_the_standard_shared_libraries():
    listing = output_of("readelf", "--dynamic", HERE / "matmul_binary")
    needed = set(re.findall(r"NEEDED.*\[lib(.*)\.so", listing))
    assert "c" in needed and needed <= {"c", "m", "dl", "stdc++", "gcc_s"}


def test_the_core_needs_only_memory_and_math_functions():
    """So it has no heap, threads, thread_local, exceptions or streams."""
    defined = {name for kind, name in symbols(*CORE) if kind != "U"}
    needed = {name for kind, name in symbols(*CORE) if kind == "U"} - defined
    allowed = r"(__)?mem(cpy|move|set)(_chk)?|strcmp|sqrt[fl]?|__(mul|div)[sd]c3|__stack_chk_fail"
    assert "memcpy" in needed
    assert [
        name for name in needed if not re.fullmatch(f"{allowed}|_GLOBAL_OFFSET_TABLE_", name)
    ] == []


def test_the_core_has_no_state_and_runs_nothing_at_start_up():
    sections = set(
        re.findall(r"\] (\.\S+) +\w+ +\w+ \w+ (?!0+ )", output_of("readelf", "-SW", *CORE))
    )
    assert any(name.startswith(".text") for name in sections)
    mutable = r"\.(t?bss|tdata|data(?!\.rel\.ro)|init_array)"
    assert [name for name in sections if re.match(mutable, name)] == []


def test_each_microkernel_shares_no_code_with_other_objects():
    """The linker could give a shared copy, with wider instructions, to any other caller."""
    objects = [path for path in CORE if path.parent.name.startswith("microkernels_")]
    assert objects
    for path in objects:
        exported = [name for kind, name in symbols(path) if kind in "TDRWVu"]
        assert len(exported) == 1, path
