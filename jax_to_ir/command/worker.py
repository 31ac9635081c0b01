"""The tool as one of Bazel's persistent workers.

It imports jax once and forks for each request, so no user's code ever runs in this process.
"""

import gc
import importlib
import json
import os
import select
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from absl import flags as absl_flags

from jax_to_ir.command import cli, flag_files, flag_parser, flags, literals, termination
from jax_to_ir.errors import UserError
from jax_to_ir.export.xla_tool import XlaTool

# What every conversion imports. None starts a backend, which would hang a child.
_PRELOADED = (
    "jax_to_ir.command.constants",
    "jax_to_ir.export.convert",
    "jax.numpy",
)
# XLA keeps a little of each program that it compiles.
_REQUESTS_PER_XLA = 100
_FLAGS = {
    **flag_parser.set_by_rules("xla_tool", repeated=["packages"]),
    "persistent_worker": (False, ""),
}


def serve() -> NoReturn:
    with termination.handled():
        _serve()


def _serve() -> NoReturn:
    options, _ = flag_parser.parse("jax_to_ir --persistent_worker", _FLAGS)

    # Whatever a library prints must not pass for a reply.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def start_xla() -> XlaTool | None:
        try:
            return XlaTool(options.xla_tool) if options.xla_tool else None
        except (OSError, UserError):  # Each request will try again, and report it.
            return None

    startup = [argument for argument in sys.argv[1:] if argument != "--persistent_worker"]
    xla = start_xla()
    sys.path[:0] = map(os.path.abspath, options.packages)
    is_loaded = _preload()
    for count, line in enumerate(requests, start=1):
        request = json.loads(line)
        arguments = [*startup, *request.get("arguments", [])]
        status, output = _run_in_child(arguments, xla, is_loaded)
        if status < 0:
            output += f"jax_to_ir: the conversion ended with signal {-status}\n"
        reply = {"exitCode": int(status != 0), "output": output}
        reply["requestId"] = request.get("requestId", 0)
        print(json.dumps(reply), file=replies, flush=True)
        # After a failure, XLA may be dead or in the middle of a reply.
        if xla and (status or count % _REQUESTS_PER_XLA == 0):
            xla.close()
            xla = start_xla()
    os._exit(0)


def _preload() -> bool:
    try:
        for name in _PRELOADED:
            importlib.import_module(name)
    except Exception:  # Each request will meet the same error, and report it.
        return False
    gc.freeze()  # Or a child's collections would copy every page.
    return True


def _run_in_child(
    arguments: Sequence[str], xla: XlaTool | None, is_loaded: bool
) -> tuple[int, str]:
    """Returns its status and what it printed."""
    assert not xla or xla.identity  # Reads the greeting here, where every later child inherits it.
    # A pipe, since a file could not take the message that the disk is full.
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(writing)
        return _wait_for(child, reading)
    try:
        for stream in (1, 2):
            os.dup2(writing, stream)
        if not is_loaded or _needs_a_fresh_process(arguments):
            start = sys.orig_argv[: sys.orig_argv.index("-m") + 2]
            os.execv(sys.executable, [*start, *arguments])
        cli.run(arguments, xla)
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def _wait_for(child: int, pipe: int) -> tuple[int, str]:
    chunks, has_ended = [], False
    # A process that the user's code started may keep the pipe open after the child has ended.
    while (is_ready := select.select([pipe], [], [], 0 if has_ended else 1)[0]) or not has_ended:
        if not is_ready:
            has_ended = bool(os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT))
        elif chunk := os.read(pipe, 1 << 16):
            chunks.append(chunk)
        else:
            break
    os.close(pipe)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status, b"".join(chunks).decode(errors="replace")


def _needs_a_fresh_process(arguments: Sequence[str]) -> bool:
    values = absl_flags.FlagValues()
    flags.define(values)
    try:
        values(["jax_to_ir", *flag_files.expand(arguments)])
    except absl_flags.Error:
        return False  # The tool reports it.
    # There is no telling which variables jax, NumPy and their native code read as they were loaded.
    return bool(values.env) or _shadows_a_loaded_module(values)


def _shadows_a_loaded_module(values: absl_flags.FlagValues) -> bool:
    """Whether a fresh process would import the user's module where this one has another."""
    roots = ["" if root == "." else f"{root}/" for root in map(os.path.normpath, values.imports)]
    names = (
        path.removeprefix(root).partition("/")[0].partition(".")[0]
        for path in literals.parse(values.sources or "{}", "--sources")
        for root in roots
        if path.startswith(root) and path.endswith((".py", ".so"))
    )
    return any(name in sys.modules for name in names)
