"""Says which stage a command is in, once it has run for long enough that someone would wonder."""

import contextlib
import dataclasses
import sys
import threading
import time
from collections.abc import Iterator

QUIET_SECONDS = 10


@dataclasses.dataclass
class _Reporter:
    command: str
    started: float
    stage: str = "starting"
    is_speaking: bool = False

    def speak(self) -> None:
        self.is_speaking = True
        seconds = time.monotonic() - self.started
        sys.stderr.write(f"{self.command}: [{seconds:.0f} s] {self.stage}\n")


_reporters: list[_Reporter] = []


def start(stage: str) -> None:
    """Outside of `reported`, it does nothing."""
    for reporter in _reporters:
        reporter.stage = stage
        if reporter.is_speaking:
            reporter.speak()


@contextlib.contextmanager
def reported(command: str) -> Iterator[None]:
    _reporters.append(_Reporter(command, time.monotonic()))
    timer = threading.Timer(QUIET_SECONDS, _reporters[-1].speak)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        _reporters.pop()
