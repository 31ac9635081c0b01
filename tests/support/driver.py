"""Builds programs with the real XLA and runs them through the real C++ runner, quickly."""

import contextlib
import dataclasses
import functools
import json
import os
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import jax
import numpy as np

from jax_to_ir.export import convert
from jax_to_ir.export.spec import Spec, as_pairs
from jax_to_ir.export.xla_tool import XlaTool
from jax_to_ir.native import compilation
from jax_to_ir.native.emit import library
from jax_to_ir.native.emit.files import Files
from jax_to_ir.native.fusion import attention_gradients, reduction_tiles, reductions, residuals
from jax_to_ir.native.library import Library
from jax_to_ir.native.plan.compiled import Compilation
from jax_to_ir.native.plan.methods import Methods
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.settings import Options, Settings
from jax_to_ir.native.shared_programs import SharedPrograms
from jax_to_ir.native.simplify import softplus
from jax_to_ir.native.targets import DEFAULT, TARGETS
from jax_to_ir.native.xla.client import Jaxlib
from jax_to_ir.parity import npy_files
from jax_to_ir.signature import pytrees, stamp
from tests.support import cross

ROOT = Path(__file__).absolute().parents[2]
XLA_TOOL = ROOT / "cc_consumer/xla_tool"
HLO_RUNNER = ROOT / "cc_consumer/hlo_runner"
# The flags that name the files of `python -m jax_to_ir.native`.
LIBRARY_OUTPUTS = [field.name for field in dataclasses.fields(Files)]
FORMATS = ["HLO", "STABLEHLO", "TF"]
# To the driver these are formats too: a native library, plain or under the sanitizers.
NATIVE = {"NATIVE": [], "SANITIZED": ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]}
CXX_FLAGS = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-fno-exceptions", f"-I{ROOT}"]
CXX_FLAGS += [f"-isystem{path}" for path in ROOT.parent.glob("*rules_jax_ffi/ffi")]
# The rules that leave no step of their own in a plan.
_REWRITES = [(reductions, name) for name in ("pooling_to_sum", "split_by_axes", "keep_sums_apart")]
_REWRITES += [(reduction_tiles, "_tiled"), (compilation, "_keep_as_loop")]
_REWRITES += [(attention_gradients, "_one_gradient_in_tiles"), (residuals, "to_recompute")]
_REWRITES += [(softplus, "derivative_to_logistic")]


class RunnerCrashError(Exception):
    pass


@dataclasses.dataclass
class Reply:
    status: int
    out: str
    error: str


@dataclasses.dataclass
class Built:
    binary: Path
    text: Path
    manifest: dict
    spec: Spec | None = None
    # Of an export for the native compiler.
    constants: Path | None = None
    # Of a native library.
    library: Library | None = None
    compiled: Compilation | None = None
    plan: Plan | None = None
    # For each of _REWRITES, 1 if it changed the graph and otherwise 0.
    rewrites: dict | None = None
    # If it is for another platform.
    kit: cross.Kit | None = None

    def names(self, side):
        return [entry["name"] for entry in self.manifest[side] if entry.get("check") != "hidden"]


class Driver:
    def __init__(self, directory, has_guards=True):
        """Without guards, XLA makes the mistakes that tests/guards lists."""
        self.directory = Path(directory)
        self._variables = {} if has_guards else {"RULES_JAX_UNGUARDED": "1"}
        self._xla = None
        self._has_guards = has_guards
        self._jaxlib = None
        self._runner = None
        self._library_runners = {}
        self._kits = {}

    @property
    def xla(self):
        if not self._xla or not self._xla.is_running:
            with mock.patch.dict(os.environ, self._variables):
                self._xla = XlaTool(str(XLA_TOOL))
        return self._xla

    @property
    def jaxlib(self):
        self._jaxlib = self._jaxlib or Jaxlib()
        return self._jaxlib

    def new_directory(self):
        return Path(tempfile.mkdtemp(dir=self.directory))

    def build(self, fn, input_shapes, format="HLO", trial_compile=True, with_text=True, **options):
        """An export ends by compiling the program on trial. Running the program repeats that very
        compilation, so a test that goes on to run it may leave the trial out."""
        if format in NATIVE:
            return self.build_library(self.export(fn, input_shapes, **options), format)
        if format in cross.PLATFORMS:
            return self.build_library(self.export(fn, input_shapes, **options), cpu=format)
        spec = Spec(fn, as_pairs(input_shapes), format=format, **options)
        xla = self.xla
        with contextlib.nullcontext() if trial_compile else mock.patch.object(xla, "check"):
            files = convert.convert(
                spec, self.new_directory(), xla, [str(ROOT), os.getcwd()], with_text
            )
        return Built(files.binary, files.text, json.loads(files.manifest.read_text()), spec)

    def build_without_xla(self, fn, input_shapes):
        """As the pip package does."""
        spec = Spec(fn, as_pairs(input_shapes), format="HLO")
        files = convert.convert(spec, self.new_directory(), None, [str(ROOT)])
        return Built(files.binary, files.text, json.loads(files.manifest.read_text()))

    def export(self, fn, input_shapes, **options):
        """For the native compiler."""
        return self._export(Spec(fn, as_pairs(input_shapes), **options))

    def _export(self, spec):
        roots = [str(ROOT), os.getcwd()]
        files = convert.convert(spec.for_native(), self.new_directory(), None, roots, False)
        manifest = json.loads(files.manifest.read_text())
        return Built(files.binary, files.text, manifest, spec, files.constants)

    def read(self, exports, is_program=False, cpu=DEFAULT, **options):
        """The library whose methods are `exports`. `cpu` is a target or the name of one."""
        # As in the rules, a library has an export of its own.
        native = [b if b.constants else self._export(b.spec) for b in exports.values()]
        unguarded = mock.patch.object(compilation.guards, "RULES", ())
        with contextlib.nullcontext() if self._has_guards else unguarded:
            functions = [compilation.read(b.binary, b.constants, self.jaxlib) for b in native]
        manifests = {name: each.manifest for name, each in zip(exports, functions, strict=True)}
        options = Options(TARGETS[cpu] if isinstance(cpu, str) else cpu, **options)
        return Library(Methods(manifests, is_program), functions, options)

    def compile(self, built, settings=None, **options):
        """What `export` gave, as the one method of a class: what XLA makes of it, and its plan."""
        described = self.read({"Run": built}, **options)
        with _watching_rewrites() as rewrites:
            plan, (compiled,) = described.plan([settings or Settings()], self.jaxlib)
        manifest = described.methods.all[0].manifest
        changes = {"library": described, "compiled": compiled, "plan": plan, "manifest": manifest}
        return dataclasses.replace(built, rewrites=rewrites, **changes)

    def generate(self, built, class_name="Tested", **options):
        """The directory with the files that jax_cc_library would generate for `built`."""
        built = built if built.plan else self.compile(built, **options)
        return self._generate(class_name, built.library.methods, built.plan, [built.compiled])

    def generate_for_xla(self, built, class_name="Tested"):
        """The same for `program` and backend = "xla", from what `build` gave."""
        methods, programs = Methods.named([], [built.manifest]), [built.binary.read_bytes()]
        shared = SharedPrograms(programs, [[]])
        return self._write(library.xla_library(class_name, methods, shared, Options()))

    def generate_class(self, exports, class_name="Tested", settings=None, **options):
        """The same for `programs`, which holds what `export` gave for each method, and the plan."""
        described = self.read(exports, **options)
        plan, compiled = described.plan([settings or Settings()] * len(exports), self.jaxlib)
        return self._generate(class_name, described.methods, plan, compiled), plan

    def _generate(self, class_name, methods, plan, compiled):
        kernels = [each.kernels for each in compiled]
        directory = self._write(library.native_library(class_name, methods, plan, kernels))
        stamps = (stamp.encode(library.for_the_runner(methods, each)) for each in methods.all)
        (directory / "f.so.stamps").write_text("\n".join(stamps))
        return directory

    def _write(self, generated):
        directory = self.new_directory()
        files = {"f.h": generated.header, "f.cc": generated.source, "data.o": generated.data}
        files |= {"f_run.cc": generated.main, "kernels.o": generated.kernels}
        for name, content in files.items():
            (directory / name).write_bytes(content)
        return directory

    def build_library(self, built, format="NATIVE", **options):
        built = self.compile(built, **options)
        directory = self.generate(built)
        platform = built.plan.options.target.platform
        if platform in cross.PLATFORMS:
            if platform not in self._kits:
                self._kits[platform] = cross.Kit(platform, self.new_directory())
            kit = self._kits[platform]
            return dataclasses.replace(built, binary=kit.link(directory), kit=kit)
        binary = self._link(directory, format)
        return dataclasses.replace(built, binary=binary, text=binary)

    def build_class(self, programs, **options):
        """Each of `programs` as a method of one native class. Run one with `--method`."""
        directory, plan = self.generate_class(programs, **options)
        binary = self._link(directory, "NATIVE")
        return {
            name: dataclasses.replace(built, binary=binary, text=binary, plan=plan)
            for name, built in programs.items()
        }

    def _link(self, directory, format):
        flags = [*CXX_FLAGS, *NATIVE[format], "-shared", "-fPIC", "-nostdlib"]
        objects = sorted(path.name for path in directory.glob("*.o"))
        subprocess.run(
            ["g++", *flags, "-o", "f.so", "f.cc", *objects, "-lgcc"], cwd=directory, check=True
        )
        runner = "library_runner" if format == "NATIVE" else "sanitized_runner"
        self._library_runners[directory / "f.so"] = ROOT / "tests/native" / runner
        return directory / "f.so"

    def command(self, *arguments):
        """What `hlo_runner ARGUMENTS...` answers, or a library's own binary."""
        if runner := self._library_runners.get(arguments[0]):
            result = subprocess.run(
                [runner, *arguments], capture_output=True, text=True, check=False
            )
            return Reply(result.returncode, result.stdout, result.stderr)
        if not self._runner or self._runner.poll() is not None:
            self._runner = subprocess.Popen(
                [ROOT / "tests/support/batch_runner"],
                env=os.environ | self._variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
        print(json.dumps(list(map(str, arguments))), file=self._runner.stdin, flush=True)
        line = self._runner.stdout.readline()
        if not line:
            raise RunnerCrashError(f"status {self._runner.wait()}")
        return Reply(*json.loads(line))

    def assignments(self, inputs):
        directory = self.new_directory()
        return [
            f"{name}=@{npy_files.save(directory, name, physical(value))}"
            for name, value in leaves_by_name(inputs).items()
        ]

    def run(self, built, inputs, *flags, text=False):
        """The outputs by name. `inputs` holds a pytree for each argument."""
        if built.kit:
            arrays = {name: physical(leaf) for name, leaf in leaves_by_name(inputs).items()}
            return built.kit.run(built.binary, built.manifest, arrays)
        directory = self.new_directory()
        program = built.text if text else built.binary
        reply = self.command(
            program, *self.assignments(inputs), f"--output_dir={directory}", *flags
        )
        assert reply.status == 0, reply.error
        return {
            name: np.load(npy_files.path_of(directory, name)) for name in built.names("outputs")
        }

    def check(self, fn, inputs, format="HLO", tolerance=1e-6, texts=(False, True), **options):
        """Builds `fn` for the types of `inputs`; its binary and text must agree with jax.jit."""
        shapes = {name: jax.tree.map(jax.typeof, tree) for name, tree in inputs.items()}
        built = self.build(fn, shapes, format, trial_compile=False, **options)
        expected = jax.jit(lambda arguments: fn(**arguments))(inputs)
        for text in texts:
            assert_same(self.run(built, inputs, text=text), expected, tolerance)
        return built

    def close(self):
        if self._xla:
            self._xla.close()
        if self._jaxlib:
            self._jaxlib.__exit__()
        if self._runner:
            self._runner.communicate()


@contextlib.contextmanager
def _watching_rewrites():
    applied = {name: 0 for _, name in _REWRITES}

    def watched(name, rule, *arguments):
        replacement = rule(*arguments)
        applied[name] |= bool(replacement)
        return replacement

    with contextlib.ExitStack() as patches:
        for module, name in _REWRITES:
            rule = functools.partial(watched, name, getattr(module, name))
            patches.enter_context(mock.patch.object(module, name, rule))
        yield applied


def physical(value):
    is_key = hasattr(value, "dtype") and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)
    return jax.random.key_data(value) if is_key else value


def widened(value):
    """In 64 bits, if it is real or complex."""
    if not jax.numpy.issubdtype(value.dtype, jax.numpy.inexact):
        return value
    return np.asarray(value, complex if np.iscomplexobj(value) else float)


def leaves_by_name(arguments):
    return {
        name: leaf
        for root, tree in arguments.items()
        for name, leaf in pytrees.named_leaves(tree, root)[0]
    }


def assert_same(outputs, expected, tolerance=1e-6):
    """`outputs`, by name, are the leaves of the pytree `expected`."""
    leaves = leaves_by_name({"out": expected})
    assert list(outputs) == list(leaves)
    for name, leaf in leaves.items():
        wanted = npy_files.widen(physical(leaf))
        if np.issubdtype(wanted.dtype, np.inexact):
            # A fixed absolute tolerance would accept anything in place of an array of small values.
            scale = min(1, np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
            np.testing.assert_allclose(
                outputs[name], wanted, tolerance, tolerance * scale, err_msg=name, strict=True
            )
        else:
            np.testing.assert_array_equal(outputs[name], wanted, err_msg=name, strict=True)
