"""What a jax_parity_test runs: the shipped file, through its C++ runner, against jax.jit."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags as absl_flags

from jax_to_ir.command import exits, flag_files, flags, literals, spec_loader
from jax_to_ir.errors import UserError, suggest

if TYPE_CHECKING:
    from jax_to_ir.export.spec import Spec


def main(argv: Sequence[str]) -> None:
    values = absl_flags.FlagValues()
    flags.define(values)
    for name in ("emulator", "program", "runner", "rtol", "atol"):
        absl_flags.DEFINE_string(name, None, "Set by jax_parity_test.", flag_values=values)
    absl_flags.DEFINE_string("inputs", "{}", "Literals and .npy files.", flag_values=values)
    values(list(flag_files.expand(argv)))
    absl_flags.FLAGS.mark_as_parsed()
    # A library's runner has its program and its custom calls linked in.
    paths = (values.emulator, values.runner, values.program)
    runner = [os.path.abspath(path) for path in paths if path]
    runner += [f"--{name}={values[name].value}" for name in ("rtol", "atol") if values[name].value]

    with exits.clean_exit("jax_parity_test"), spec_loader.reporting_errors(values) as loader:
        spec = loader.load_spec()
        _register_custom_calls(spec)
        if values.program:
            runner += [f"--custom_calls={library}" for library in spec.custom_call_libraries]
        if not spec.embed_weights:
            runner += [
                f"--weights={n}={path}" for n in spec.weights for path in spec.weight_paths(n)
            ]
        _compare(spec, literals.parse(values.inputs, "`inputs`"), runner, loader.scratch)


def _compare(spec: "Spec", given: Mapping[str, Any], runner: list[str], scratch: Path) -> None:
    from jax_to_ir.export import tracing
    from jax_to_ir.parity import npy_files, reference

    function = tracing.trace(spec).function
    names = [leaf.name for leaf in function.inputs if not leaf.weight]
    for name in given.keys() - set(names):
        raise UserError(f"`inputs` sets {name}, which is no input.{suggest(name, names)}")

    for index, case in enumerate(reference.cases(function, given)):
        directory = scratch / f"case{index}"
        for name, value in case.outputs.items():
            npy_files.save(directory / "expected", name, value)
        assignments = [
            f"{name}=@{npy_files.save(directory / 'inputs', name, case.inputs[name])}"
            for name in names
        ]
        arguments = [*assignments, f"--expect_dir={directory / 'expected'}"]
        result = subprocess.run([*runner, *arguments], capture_output=True, text=True, check=False)
        if result.returncode:
            raise UserError(f"the program, run from C++, differs from jax.jit:\n{result.stderr}")
        shapes = ", ".join(f"{name}{list(value.shape)}" for name, value in case.outputs.items())
        print(f"C++ agrees with jax.jit on {shapes}")


def _register_custom_calls(spec: "Spec") -> None:
    import jax

    libraries = [ctypes.CDLL(path) for path in spec.custom_call_libraries]
    for target, symbol in spec.custom_calls.items():
        for library in [library for library in libraries if hasattr(library, symbol)][:1]:
            jax.ffi.register_ffi_target(target, jax.ffi.pycapsule(getattr(library, symbol)))


if __name__ == "__main__":
    main(sys.argv)
