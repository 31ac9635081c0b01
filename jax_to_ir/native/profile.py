"""The file that jax_tune writes and `profile` reads. docs/formats.md defines it."""

import dataclasses
import json
from typing import Any

from jax_to_ir.errors import UserError
from jax_to_ir.native.settings import CHOICES, MatmulChoice, Settings

FORMAT = "rules_jax.profile"
FORMAT_VERSION = 1
MAX_BYTES = 1 << 20
_MAX_BLOCK = 1 << 16

# What a profile was measured for: `program`, `cpu`, `threads` and `xla`.
Subject = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Profile:
    subject: Subject
    settings: Settings

    def differences(self, actual: Subject) -> list[str]:
        return [f"{k} {v}, not {actual[k]}" for k, v in self.subject.items() if v != actual[k]]

    def checked_settings(self) -> Settings:
        """One for another XLA is never used, and so may name settings that no longer exist."""
        _check(self.settings)
        return self.settings

    def to_text(self, speedup: float) -> str:
        fields = {"format": FORMAT, "format_version": FORMAT_VERSION, **self.subject}
        fields |= {
            "speedup": round(speedup, 2),
            "compiler": dict(sorted(self.settings.compiler.items())),
        }
        fields["products"] = {
            k: dataclasses.asdict(v) for k, v in sorted(self.settings.matmuls.items())
        }
        return json.dumps(fields, indent=2) + "\n"


def parse(content: bytes) -> Profile | None:
    """An empty file is no profile yet."""
    if not content.strip():
        return None
    if len(content) > MAX_BYTES:
        raise UserError(f"it has more than {MAX_BYTES:,} bytes")
    try:
        fields = json.loads(content)
        if fields["format"] != FORMAT:
            raise UserError("it is not a profile")
        if fields["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise UserError(f"its format version is {fields['format_version']!r}; update rules_jax")
        subject = {key: fields[key] for key in ("program", "cpu", "threads", "xla")}
        matmuls = {key: MatmulChoice(**choice) for key, choice in fields["products"].items()}
        settings = Settings(dict(fields["compiler"]), matmuls)
    except UserError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"it is damaged ({type(error).__name__}: {error})") from None
    return Profile(subject, settings)


def _check(settings: Settings) -> None:
    for name, value in settings.compiler.items():
        if name not in CHOICES:
            raise UserError(f"it sets {name!r}, which is not one of {', '.join(CHOICES)}")
        if not any(value == choice and type(value) is type(choice) for choice in CHOICES[name]):
            raise UserError(f"its {name} is {value!r}, not one of {list(CHOICES[name])}")
    for key, choice in settings.matmuls.items():
        sizes_fit = all(
            type(n) is int and 1 <= n <= _MAX_BLOCK for n in (choice.rows, choice.depth)
        )
        if choice.routine not in ("runtime", "xla") or not sizes_fit:
            raise UserError(
                f'{key!r} needs the routine "runtime" or "xla", and sizes of 1 to {_MAX_BLOCK}'
            )
