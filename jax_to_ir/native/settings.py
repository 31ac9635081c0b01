"""The choices that go into a native library. A profile holds those that are not the default."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from jax_to_ir.native import targets

# What a profile can set each to. The first is the default.
CHOICES: dict[str, tuple[Any, ...]] = {
    # A loop that touches fewer bytes becomes one kernel, which saves a call for each step.
    "small_loop_bytes": (65536, 0, 1 << 20, 1 << 24),
    "vector_bits": (256, 512),
    "search_for_needless_copies": (False, True),
    "reductions": ("runtime", "xla"),
    "straight_line": ("sparse", "dense", "off"),
    # What runs the operations on large arrays that large_arrays/ finds slow in XLA's kernels.
    "large_arrays": ("loops", "xla"),
    "epilogues": ("runtime", "xla"),
    "attention": ("one pass", "separate"),
    "winograd": (True, False),
    # Whether to use AVX-512 microkernels where the processor has them, though `cpu` does not.
    "wider_microkernels": (True, False),
}


@dataclasses.dataclass(frozen=True)
class MatmulChoice:
    # "runtime", or "xla" for XLA's own kernel where it wrote one.
    routine: str = "runtime"
    # How much of the left side the runtime multiplies at a time.
    rows: int = 192
    depth: int = 384


def matmul_key(kind: str, batch: int, m: int, n: int, k: int) -> str:
    """By which a profile knows a matmul."""
    return f"{kind} {batch}*[{m},{k}]x[{k},{n}]"


@dataclasses.dataclass(frozen=True)
class Settings:
    compiler: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    # By a matmul's type and sizes.
    matmuls: Mapping[str, MatmulChoice] = dataclasses.field(default_factory=dict)

    def choice(self, name: str) -> Any:
        return self.compiler.get(name, CHOICES[name][0])


@dataclasses.dataclass(frozen=True)
class Options:
    """What to compile for, and how."""

    target: targets.Target = targets.DEFAULT
    threads: int = 1
    settings: Settings = dataclasses.field(default_factory=Settings)

    @property
    def wider_target(self) -> targets.Target | None:
        """The one whose microkernels are chosen at run time, if the processor can run them."""
        is_wanted = self.target.wider and self.settings.choice("wider_microkernels")
        return targets.TARGETS[self.target.wider] if is_wanted else None

    @property
    def debug_options(self) -> str:
        """For XLA, in protobuf's text format."""
        choice = self.settings.choice
        return f"""
            # At this level XLA expands its mathematical functions, and leaves the rest to llvmlite.
            xla_backend_optimization_level: 0
            xla_dump_emitter_re: "llvm"
            xla_cpu_parallel_codegen_split_count: 1
            # These would bake in the build host's instructions and its number of cores.
            xla_cpu_enable_platform_dependent_math: false
            xla_disable_hlo_passes: "cpu-parallel-task-assigner"
            # Small matmuls become kernels too.
            xla_cpu_multi_thread_eigen: false
            # A value is then used soon after it is made, while it is still in the cache.
            xla_cpu_scheduler_type: CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED
            xla_cpu_copy_insertion_use_region_analysis: {choice("search_for_needless_copies")}
            xla_cpu_prefer_vector_width: {choice("vector_bits")}
            xla_backend_extra_options {{
                key: "xla_cpu_small_while_loop_byte_threshold" value: "{choice("small_loop_bytes")}"
            }}
        """
