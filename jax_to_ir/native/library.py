"""A jax_cc_library, as the rules describe it to the tools that build, tune and report on it."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from jax_to_ir.command import flag_parser
from jax_to_ir.errors import UserError
from jax_to_ir.native import compilation, pipeline, profile
from jax_to_ir.native.compilation import Function
from jax_to_ir.native.plan.compiled import Compilation
from jax_to_ir.native.plan.methods import Methods
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.settings import Options, Settings
from jax_to_ir.native.targets import TARGETS
from jax_to_ir.native.xla import client
from jax_to_ir.native.xla.client import Jaxlib

# There is an --export, its --constants and its --method for each method. `program` has no --method.
FLAGS = {
    **flag_parser.set_by_rules(
        "target", "profile", repeated=["export", "constants", "method_name"]
    ),
    "threads": (1, ""),
}


def options_of(values: flags.FlagValues) -> Options:
    return Options(TARGETS[values.target], values.threads)


@dataclasses.dataclass(frozen=True)
class Library:
    methods: Methods
    # One for each method.
    functions: Sequence[Function]
    options: Options

    @staticmethod
    def read(values: flags.FlagValues, xla: Jaxlib) -> "Library":
        paths = zip(values.export, values.constants, strict=True)
        functions = [
            compilation.read(Path(export), Path(constants), xla) for export, constants in paths
        ]
        methods = Methods.named(values.method_name, [each.manifest for each in functions])
        return Library(methods, functions, options_of(values))

    def compile(
        self, index: int, settings: Settings, xla: Jaxlib, dumps: Path | None = None
    ) -> Compilation:
        method, options = self.methods.all[index], self.with_settings(settings)
        weights = self.methods.weights_of(method).keys()
        return compilation.compile_function(
            self.functions[index], method.manifest, weights, options, xla, dumps
        )

    def with_settings(self, settings: Settings) -> Options:
        return dataclasses.replace(self.options, settings=settings)

    def subject(self, index: int) -> profile.Subject:
        """What a profile of that method is for."""
        target, threads = self.options.target, self.options.threads
        return {
            "program": self.functions[index].digest,
            "cpu": target.cpu,
            "threads": threads,
            "xla": client.identity(),
        }

    def tuned(self, profile_path: str | None) -> list[Settings]:
        """For each method: those of the profile if it is for that one, and else the defaults."""
        try:
            found = profile.parse(Path(profile_path).read_bytes()) if profile_path else None
            differences = [
                found.differences(self.subject(i)) if found else ["none"]
                for i in range(len(self.functions))
            ]
            chosen = [
                Settings() if each or not found else found.checked_settings()
                for each in differences
            ]
        except UserError as error:
            raise UserError(f"{profile_path}: {error}. Run its jax_tune target again") from None
        if found and all(differences):
            sys.stderr.write(
                f"jax_cc_library: ignoring {profile_path}, which is for "
                f"{'; '.join(differences[-1])}. Run its jax_tune target again\n"
            )
        return chosen

    def plan(self, settings: Sequence[Settings], xla: Jaxlib) -> tuple[Plan, list[Compilation]]:
        """With those for each method. What they say about the runtime holds for all methods."""
        compiled = [self.compile(index, each, xla) for index, each in enumerate(settings)]
        shared = next((each for each in settings if each != Settings()), Settings())
        return pipeline.make_plan(compiled, self.methods, self.with_settings(shared)), compiled
