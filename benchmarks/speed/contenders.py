"""How each contender is built, checked and timed."""

import dataclasses
import importlib.util
import json
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed import onnx_models
from jax_to_ir.parity import npy_files

HERE = Path(__file__).absolute().parent
RUNFILES = HERE.parents[2]
(MINILM,) = RUNFILES.glob("*minilm")
OURS, TUNED = "ours", "ours, tuned"


def _package(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    assert spec and spec.submodule_search_locations
    return Path(next(iter(spec.submodule_search_locations)))


def pinned_cores(count: int) -> list[str]:
    """The cores that measurements run on."""
    return [str(core) for core in sorted(os.sched_getaffinity(0))[-count:]]


@dataclasses.dataclass(frozen=True)
class Work:
    name: str
    fn: str
    cores: int
    directory: Path
    inputs: dict[str, np.ndarray[Any, Any]]
    expected: dict[str, np.ndarray[Any, Any]]

    def path(self, name: str) -> Path:
        return npy_files.path_of(self.directory, name)

    @property
    def assignments(self) -> list[str]:
        return [f"{name}=@{self.path(name)}" for name in self.inputs]


@dataclasses.dataclass
class Contender:
    """One that has hlo_runner's flags."""

    work: Work
    command: Sequence[Any]
    # What has to be shipped.
    files: Sequence[Path]
    environment: dict[str, str] = dataclasses.field(default_factory=dict)

    def first_result(self) -> tuple[float, float]:
        """Checks the results. Returns the seconds that the process took, and its peak MB."""
        directory = self.work.directory / "results"
        directory.mkdir(exist_ok=True)
        start = time.perf_counter()
        self._write_results(directory, [str(HERE / "peak_memory"), str(directory / "peak")])
        seconds = time.perf_counter() - start
        for name, expected in self.work.expected.items():
            path = npy_files.path_of(directory, name)
            np.testing.assert_allclose(
                np.load(path),
                expected,
                rtol=1e-3,
                atol=1e-4 * np.abs(expected).max(),
                err_msg=str(self.command),
            )
            path.unlink()
        return seconds, int((directory / "peak").read_text()) * 1024 / 1e6

    def microseconds(self, seconds: float) -> tuple[float, float | None]:
        """The median and the 99th percentile."""
        times = json.loads(
            self._run([*self.command, *self.work.assignments, f"--benchmark={seconds}"])
        )
        return times["median_us"], times["p99_us"]

    def _write_results(self, directory: Path, under: Sequence[str]) -> None:
        self._run([*under, *self.command, *self.work.assignments, f"--output_dir={directory}"])

    def _run(self, command: Sequence[Any]) -> str:
        result = subprocess.run(
            ["taskset", "-c", ",".join(pinned_cores(self.work.cores)), *command],
            capture_output=True,
            text=True,
            env=os.environ | self.environment,
            check=False,
        )
        if result.returncode:
            raise RuntimeError(f"{command[:3]}: {result.stderr[-1500:]}")
        return result.stdout


class Iree(Contender):
    """Its own tools run it. They report the mean of each repetition, so there is no p99."""

    def _tool(self, name: str) -> list[Any]:
        inputs = [f"--input=@{self.work.path(name)}" for name in self.work.inputs]
        return [
            _package("iree") / "_runtime_libs" / name,
            *self.command,
            "--function=main",
            *inputs,
        ]

    def _write_results(self, directory: Path, under: Sequence[str]) -> None:
        outputs = [f"--output=@{npy_files.path_of(directory, name)}" for name in self.work.expected]
        self._run([*under, *self._tool("iree-run-module"), *outputs])

    def microseconds(self, seconds: float) -> tuple[float, float | None]:
        flags = [
            f"--benchmark_min_time={seconds / 5}s",
            "--benchmark_repetitions=3",
            "--benchmark_format=json",
            "--time_unit=us",
        ]
        rows = json.loads(self._run([*self._tool("iree-benchmark-module"), *flags]))["benchmarks"]
        return next(row["real_time"] for row in rows if row.get("aggregate_name") == "median"), None


def _iree(work: Work) -> Contender:
    module = work.directory / "module.vmfb"
    if not module.exists():
        flags = [
            "--iree-hal-target-device=local",
            "--iree-hal-local-target-device-backends=llvm-cpu",
        ]
        flags += [
            "--iree-llvmcpu-target-cpu=host",
            "--iree-opt-level=O3",
            "--iree-opt-data-tiling",
            "--iree-input-type=stablehlo",
        ]
        flags += ["--iree-llvmcpu-stack-allocation-limit=1048576"]
        compiler = _package("iree") / "compiler/_mlir_libs/iree-compile"
        subprocess.run(
            [compiler, *flags, HERE / f"{work.name}_portable.mlirbc", "-o", module],
            check=True,
            capture_output=True,
            timeout=600,
        )
    device = (
        ["--device=local-sync"]
        if work.cores == 1
        else ["--device=local-task", f"--task_topology_group_count={work.cores}"]
    )
    return Iree(
        work,
        [f"--module={module}", *device],
        [module, _package("iree") / "_runtime_libs/iree-run-module"],
    )


def _onnx(work: Work) -> Contender | None:
    path = work.directory / "model.onnx"
    if not path.exists() and not onnx_models.write(
        work.name, work.inputs, next(iter(work.expected.values())), MINILM / "model.onnx", path
    ):
        return None
    (library,) = _package("onnxruntime").glob("capi/libonnxruntime.so*")
    return Contender(
        work,
        [HERE / "onnx_peer", path, f"--threads={work.cores}"],
        [path, library],
        {"ONNXRUNTIME": str(library), "ORT_DISABLE_TELEMETRY": "1"},
    )


def jit(work: Work) -> Contender:
    weights = [MINILM / "model.safetensors"] if work.name.startswith("minilm") else []
    (packages,) = RUNFILES.glob("*jax_newest_packages/site-packages")
    files = [*packages.glob("jaxlib/**/*.so"), *weights]
    return Contender(
        work, [HERE / "jit_peer", work.fn, *(f"--weights={path}" for path in weights)], files
    )


def _binary(work: Work, name: str) -> Contender | None:
    return Contender(work, [HERE / name], [HERE / name]) if (HERE / name).exists() else None


MAKERS = {
    OURS: lambda work: _binary(work, f"{work.name}{'_2' * (work.cores == 2)}_run"),
    TUNED: lambda work: _binary(work, f"{work.name}_tuned_run") if work.cores == 1 else None,
    "jax.jit": jit,
    "ONNX Runtime": _onnx,
    "IREE": _iree,
    "hand-written C++": lambda work: _binary(work, f"handwritten_{work.name}"),
}
