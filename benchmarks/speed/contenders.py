"""How each contender is built, checked and timed."""

import contextlib
import dataclasses
import importlib.util
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed import casadi_models, onnx_models, rounds
from benchmarks.speed.rounds import Round
from jax_to_ir.parity import npy_files

HERE = Path(__file__).absolute().parent
RUNFILES = HERE.parents[2]
OURS, CONTROL = "ours", "ours again"
# In FLOPs or in bytes.
_LEAST_LARGE_WORK = 500_000


def _package(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    assert spec and spec.submodule_search_locations
    return Path(next(iter(spec.submodule_search_locations)))


@dataclasses.dataclass(frozen=True)
class Work:
    name: str
    fn: str
    cores: int
    directory: Path
    inputs: dict[str, np.ndarray[Any, Any]]
    expected: dict[str, np.ndarray[Any, Any]]
    # As least_work.py gives it.
    least: dict[str, int] = dataclasses.field(default_factory=dict)

    @property
    def checkpoint(self) -> Path | None:
        """The directory of its pretrained weights."""
        model = {"minilm": "minilm", "gpt2": "distilgpt2"}.get(self.name.partition("_")[0])
        return next(RUNFILES.glob(f"*{model}")) if model else None

    @property
    def weights(self) -> list[Path]:
        return [self.checkpoint / "model.safetensors"] if self.checkpoint else []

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

    def started(self, seconds: float) -> contextlib.AbstractContextManager[Round]:
        command = [*self.command, *self.work.assignments, f"--benchmark={seconds}"]
        return rounds.started([*command, "--benchmark_rounds"], self.work.cores, self.environment)

    def _write_results(self, directory: Path, under: Sequence[str]) -> None:
        self._run([*under, *self.command, *self.work.assignments, f"--output_dir={directory}"])

    def _run(self, command: Sequence[Any]) -> str:
        result = subprocess.run(
            rounds.pinned(command, self.work.cores),
            capture_output=True,
            text=True,
            env=os.environ | self.environment,
            check=False,
        )
        if result.returncode:
            raise RuntimeError(f"{command[:3]}: {result.stderr[-1500:]}")
        return result.stdout


class Iree(Contender):
    """Its own tools run it. They report the mean of a round, so there is no p99."""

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

    @contextlib.contextmanager
    def started(self, seconds: float) -> Iterator[Round]:
        yield lambda: self._one_round(seconds)

    def _one_round(self, seconds: float) -> tuple[float, float | None]:
        flags = [
            f"--benchmark_min_time={seconds}s",
            f"--benchmark_min_warmup_time={seconds / 10}",
            "--benchmark_format=json",
            "--time_unit=us",
        ]
        rows = json.loads(self._run([*self._tool("iree-benchmark-module"), *flags]))["benchmarks"]
        return rows[0]["real_time"], None


def _iree(work: Work) -> Contender | None:
    source, module = HERE / f"{work.name}_portable.mlirbc", work.directory / "module.vmfb"
    if not source.exists():
        return None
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
            [compiler, *flags, source, "-o", module],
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


def _onnx_model(work: Work) -> Path | None:
    path, result = work.directory / "model.onnx", next(iter(work.expected.values()))
    is_written = path.exists() or onnx_models.write(
        work.name, work.inputs, result, work.checkpoint or Path(), path
    )
    return path if is_written else None


def _onnx_runtime(work: Work) -> Contender | None:
    if not (path := _onnx_model(work)):
        return None
    (library,) = _package("onnxruntime").glob("capi/libonnxruntime.so*")
    return Contender(
        work,
        [HERE / "onnx_peer", path, f"--threads={work.cores}"],
        [path, library],
        {"ONNXRUNTIME": str(library), "ORT_DISABLE_TELEMETRY": "1"},
    )


def _openvino(work: Work) -> Contender | None:
    if not (path := _onnx_model(work)):
        return None
    parts = ["openvino_c", "openvino", "openvino_intel_cpu_plugin", "openvino_onnx_frontend", "tbb"]
    libraries = [next(_package("openvino").glob(f"libs/lib{part}.so*")) for part in parts]
    return Contender(
        work,
        [HERE / "openvino_peer", path, f"--threads={work.cores}"],
        [path, *libraries],
        {"OPENVINO": str(libraries[0])},
    )


def _casadi(work: Work) -> Contender | None:
    source, library = work.directory / "function.c", work.directory / "function.so"
    if not casadi_models.write(work.name, source):
        return None
    subprocess.run(
        ["gcc", "-O3", "-march=native", "-shared", "-fPIC", source, "-o", library, "-lm"],
        check=True,
    )
    return Contender(work, [HERE / "casadi_peer", library], [library])


def jit(work: Work) -> Contender:
    (packages,) = RUNFILES.glob("*jax_newest_packages/site-packages")
    command = [HERE / "jit_peer", work.fn, *(f"--weights={path}" for path in work.weights)]
    # The robot's packages have Optax, and a Flax that cannot be imported with the newest jax.
    if work.name.startswith(("mjx", "optax")):
        (packages,) = RUNFILES.glob("*rules_jax_jax/site-packages")
        command[0] = HERE / "pinned_jit_peer"
    return Contender(work, command, [*packages.glob("jaxlib/**/*.so"), *work.weights])


def _pytorch(work: Work) -> Contender | None:
    if not work.fn.startswith(("benchmarks.speed.training.", "benchmarks.speed.optimizer.")):
        return None
    (python,) = RUNFILES.glob("*pytorch/python")
    command = [python, "-B", "-P", "-m", "benchmarks.speed.torch_peer", work.name]
    prefix = subprocess.check_output([python, "-Sc", "import sys; print(sys.prefix)"], text=True)
    library = Path(prefix.strip(), "lib/libtorch_cpu.so")
    return Contender(work, command, [library], {"PYTHONPATH": str(HERE.parents[1])})


def at_peak(work: Work, seconds: float) -> dict[str, contextlib.AbstractContextManager[Round]]:
    """The least time that each of the machine's limits allows, for large work."""
    return {
        limit: rounds.started(
            [HERE / "peak", limit, *map(str, (n, work.cores, seconds))], work.cores
        )
        for limit, n in work.least.items()
        if max(work.least.values()) >= _LEAST_LARGE_WORK
    }


def _ours(work: Work) -> Contender:
    binary = HERE / f"{work.name}{'_2' * (work.cores == 2)}_run"
    if not work.name.startswith("gpt2"):
        return Contender(work, [binary], [binary])
    flags = ["--method=Forward", *(f"--weights={path}" for path in work.weights)]
    return Contender(work, [binary, *flags], [binary, *work.weights])


def _handwritten(work: Work) -> Contender | None:
    binary = HERE / f"handwritten_{work.name}"
    return Contender(work, [binary], [binary]) if binary.exists() else None


MAKERS: dict[str, Callable[[Work], Contender | None]] = {
    OURS: _ours,
    CONTROL: _ours,
    "jax.jit": jit,
    "ONNX Runtime": _onnx_runtime,
    "OpenVINO": _openvino,
    "IREE": _iree,
    "CasADi": _casadi,
    "PyTorch": _pytorch,
    "hand-written C++": _handwritten,
}
