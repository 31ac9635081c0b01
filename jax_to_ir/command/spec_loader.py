"""From parsed flags to a Spec, with the user's code imported, for the command and parity tests."""

import contextlib
import os
import sys
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absl import flags

from jax_to_ir import errors, stages
from jax_to_ir.command import environment, hermeticity, literals, workspace
from jax_to_ir.export import versions
from jax_to_ir.export.spec import Spec, as_pairs
from jax_to_ir.signature import dotted_names


class SpecLoader:
    """Makes the user's code importable at once, and imports it and jax only in `load_spec`."""

    def __init__(self, values: flags.FlagValues, scratch: Path) -> None:
        self.scratch = scratch
        self._values = values
        self._libraries = [os.path.abspath(path) for path in values.custom_call_library]
        self._list_hint: str | None = None
        self._version_warning: str | None = None
        if values.sources is None:
            self.workspace = workspace.enter_current_directory(values.imports)
        else:
            sources = literals.parse(values.sources, "--sources")
            self.workspace = workspace.enter_staged(
                scratch, sources, values.imports, values.packages
            )

    def load_spec(self) -> Spec:
        stages.start(f"importing {self._values.fn}")
        # Only now is the import path settled: the user's packages may bring their own jax.
        import jax

        self._version_warning = versions.check_jax(jax.__version__)

        from jax_to_ir.command import constants
        from jax_to_ir.export import jax_internals, tracing

        values = self._values
        input_shapes = as_pairs(literals.parse(values.input_shapes, "--input_shapes"))
        given = constants.parse(values.constants, values.evaled_constants)
        jax.config.update("jax_traceback_filtering", "off")
        if values.x64:
            jax.config.update("jax_enable_x64", True)
        # An export that the user's module makes as it is imported has source locations too.
        with (
            tracing.refusing_narrowed_types(),
            jax_internals.relative_locations(self.workspace.roots),
        ):
            fn = dotted_names.import_object(values.fn)
        self._list_hint = constants.list_hint(given)
        return Spec(
            fn=fn,
            input_shapes=input_shapes,
            constants={name: constants.with_arrays(value, name) for name, value in given.items()},
            format=values.ir_format,
            dims=literals.parse(values.dims, "--dims"),
            weights=literals.parse(values.weights, "--weights"),
            embed_weights=values.embed_weights,
            platforms=values.platforms,
            lapack=values.lapack,
            custom_calls=literals.parse(values.custom_calls, "--custom_calls"),
            custom_call_libraries=self._libraries,
            stablehlo_version=values.stablehlo_version,
            constraints=[each for text in values.constraints for each in _as_list(text)],
        )

    def hints(self, error: BaseException | None) -> str:
        """The lines to print after `error`, or after success."""
        hints = [self._version_warning and f"jax_to_ir: {self._version_warning}"]
        if error and not isinstance(error, errors.UserError):
            hints.append(self._list_hint)
            if self._values.sources is not None and errors.user_frames(error):
                hints.append(hermeticity.advice(error))
        return "".join(f"{hint}\n" for hint in hints if hint)


def _as_list(text: str) -> list[Any]:
    return list(literals.parse(text, "--constraints")) if text.lstrip().startswith("[") else [text]


@contextlib.contextmanager
def reporting_errors(values: flags.FlagValues) -> Iterator[SpecLoader]:
    """Turns any failure inside into one message and exit status 1."""
    loader = None
    with tempfile.TemporaryDirectory(prefix="jax_to_ir.") as scratch:
        try:
            with environment.applied(environment.parse(values.env)):
                loader = SpecLoader(values, Path(scratch))
                yield loader
        except (Exception, SystemExit) as error:  # User code that exits must not pass for success.
            full = "".join(traceback.format_exception(error))
            # A file that the user's own code cannot write keeps its traceback.
            is_users = not all(errors.is_library(f.filename) for f in errors.user_frames(error))
            shown = error if is_users else errors.for_full_disk(error)
            message = full if values.full_traceback else errors.describe(shown)
            if loader:
                message = loader.workspace.shorten(message + loader.hints(shown))
            sys.stderr.write(message)
            raise SystemExit(1) from None
        sys.stderr.write(loader.hints(None))
