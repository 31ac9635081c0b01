"""A child of a parity test. It writes one function's inputs, and what jax.jit makes of them."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags as absl_flags

from jax_to_ir.command import exits, flag_files, flags, handlers, spec_loader
from jax_to_ir.parity.jobs import Call, Job, Prepared
from jax_to_ir.parity.progress import Progress

if TYPE_CHECKING:
    from jax_to_ir.export.spec import Spec

_MAX_SHAPES_SHOWN = 10


def main(directory: Path) -> None:
    job = Job.load(directory)
    progress = Progress(Path(job.directory))
    values = absl_flags.FlagValues()
    flags.define(values)
    values(["jax_parity_test", *flag_files.expand(job.spec_flags)])
    absl_flags.FLAGS.mark_as_parsed()

    progress.start(f"importing {values.fn}" + (f" for {job.method}" if job.method else ""))
    with exits.clean_exit("jax_parity_test"), spec_loader.reporting_errors(values) as loader:
        spec = loader.load_spec()
        handlers.register(spec.custom_calls, spec.custom_call_libraries)
        calls = _write_calls(spec, job, directory, progress)
        weights = _weights(spec, Path(job.directory))
        Prepared(calls, weights, list(spec.custom_call_libraries)).save(directory)


def _write_calls(spec: "Spec", job: Job, directory: Path, progress: Progress) -> list[Call]:
    import numpy as np

    from jax_to_ir.export import tracing
    from jax_to_ir.parity import given_inputs, npy_files, reference
    from jax_to_ir.parity.second_opinion import SecondOpinion

    subject = job.method or "the function"
    progress.start(f"tracing {subject}")
    function = tracing.trace(spec).function
    leaves = [leaf for leaf in function.inputs if not leaf.weight]
    if job.inputs:
        progress.start(f"making the `inputs` of {subject}")
    given = given_inputs.read(leaves, job.inputs)

    progress.start(f"compiling and running {subject} with jax.jit")
    calls = []
    for index, case in enumerate(reference.cases(function, given, is_method=bool(job.method))):
        inputs, expected = directory / f"inputs{index}", directory / f"expected{index}"
        arguments = [
            f"{leaf.name}=@{npy_files.save(inputs, leaf.name, case.inputs[leaf.name])}"
            for leaf in leaves
        ]
        if case.failure is not None:
            calls.append(Call(arguments, f"the failure: {'...'.join(case.failure)}", case.failure))
            continue
        progress.start(f"evaluating {subject} op by op")
        opinion = SecondOpinion(function, case.inputs, case.outputs)
        values = opinion.expected()
        if index in job.disputed:
            paths = {name: npy_files.path_of(Path(job.disputed[index]), name) for name in values}
            ours = {name: np.load(path) for name, path in paths.items()}
            values = opinion.reconsidered(values, ours, job.allows_bound)
        for name, value in values.items():
            npy_files.save(expected, name, value)
        shapes = [f"{name}{list(value.shape)}" for name, value in case.outputs.items()]
        if len(shapes) > _MAX_SHAPES_SHOWN:
            shapes[_MAX_SHAPES_SHOWN:] = [f"and {len(shapes) - _MAX_SHAPES_SHOWN} more"]
        arguments.append(f"--expect_dir={expected}")
        calls.append(Call(arguments, ", ".join(shapes), notes=list(dict.fromkeys(opinion.notes))))
    return calls


def _weights(spec: "Spec", shared: Path) -> list[str]:
    from jax_to_ir.export.weights import checkpoints

    if spec.embed_weights:
        return []
    return [
        f"{name}={path}"
        for name in spec.weights
        for path in checkpoints.files_to_load(spec.weight_paths(name), shared)
    ]


if __name__ == "__main__":
    main(Path(sys.argv[1]))
