"""Says which stage a parity test is in, as it goes and when Bazel stops it."""

import contextlib
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from types import FrameType


class Progress:
    """The stage is kept in a file in `directory`, so that a test and its children share it."""

    def __init__(self, directory: Path) -> None:
        self._file = directory / "stage"
        self._start = directory / "start"
        if not self._start.exists():
            self._file.write_text("starting")
            self._start.write_text(str(time.monotonic()))

    @property
    def stage(self) -> str:
        return self._file.read_text()

    @property
    def seconds(self) -> float:
        return time.monotonic() - float(self._start.read_text())

    def start(self, stage: str) -> None:
        self._file.write_text(stage)
        print(f"[{self.seconds:5.1f} s] {stage}", flush=True)

    @contextlib.contextmanager
    def explaining_a_timeout(self) -> Iterator[None]:
        """Bazel ends a test that has run out of time with SIGTERM."""
        terminate = signal.getsignal(signal.SIGTERM)

        def explain(number: int, frame: FrameType | None) -> None:
            message = (
                f"jax_parity_test: stopped after {self.seconds:.0f} s while {self.stage}. If the "
                'test timed out, raise its `timeout` attribute: "long" is 15 minutes, and '
                '"eternal" is an hour\n'
            )
            os.write(2, message.encode())  # The signal may have interrupted a print.
            assert callable(terminate)
            terminate(number, frame)

        if callable(terminate):
            signal.signal(signal.SIGTERM, explain)
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, terminate)
