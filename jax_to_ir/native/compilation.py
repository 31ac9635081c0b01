"""Has XLA compile a program ahead of time."""

import json
import mmap
import tempfile
from collections.abc import Sequence
from pathlib import Path

from jax_to_ir import stages
from jax_to_ir.errors import UserError, cannot_write
from jax_to_ir.export.xla_tool import XlaError, XlaTool
from jax_to_ir.native.fusion.edits import Edits
from jax_to_ir.native.fusion.find import find_edits
from jax_to_ir.native.plan.compiled import Compilation
from jax_to_ir.native.plan.from_xla import operations
from jax_to_ir.native.settings import Options
from jax_to_ir.native.targets import TARGETS
from jax_to_ir.signature import stamp

# At this level XLA expands its mathematical functions, and leaves loops for LLVM to vectorize.
_STOP_AT_IR = 'xla_backend_optimization_level: 0 xla_dump_emitter_re: "llvm"'
# Its vectors are 128 bits wide, and no other target's are wider.
_IR_TARGET = TARGETS["x86-64-v2"]


def compile_program(
    program: Path,
    options: Options,
    libraries: Sequence[str],
    xla: XlaTool,
    more_options: str = "",
    dump: Path | None = None,
) -> Compilation:
    """`more_options` are XLA's debug options. If they ask for dumps, those go to `dump`."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        chosen = options.settings.debug_options(options.threads)
        debug_options = [chosen, more_options]
        target = options.target
        if target.is_retargeted:
            dump = dump or directory / "dump"
            debug_options.append(_STOP_AT_IR)
            target = _IR_TARGET
        if dump:
            debug_options.append(f"xla_dump_to: {json.dumps(str(dump), ensure_ascii=False)}")
        try:
            stages.start(f"finding what to fuse in {program.name}")
            edits = _write_edits(program, options, libraries, xla, directory)
            stages.start(f"compiling {program.name} with XLA")
            xla.compile(
                program,
                target.triple,
                target.llvm_cpu,
                directory,
                libraries,
                "\n".join(debug_options),
            )
        except XlaError as error:
            if not _loads_at_run_time(program, libraries, xla):
                raise UserError(f"{program}: {error}") from None
            raise UserError(
                f"XLA cannot compile this program ahead of time: {error}. A jax_cc_library with "
                'backend = "xla" can run it'
            ) from None
        kernels = (directory / "kernels.o").read_bytes()
        description = json.loads((directory / "plan.json").read_bytes(), parse_int=_integer)
        literals = _mapped(directory / "constants.bin")
        if len(literals) != sum(size for _, size, _ in description["constants"].values()):
            raise cannot_write(f"cannot write all the constants into {directory}")
        return Compilation(
            description=description,
            literals=literals,
            kernels=_read_ir(dump)
            if kernels and dump and options.target.is_retargeted
            else kernels,
            original_text=(directory / "original.txt").read_text(errors="replace"),
            optimized_text=(directory / "optimized.txt").read_text(errors="replace"),
            fused_steps=edits.steps,
        )


def _write_edits(
    program: Path, options: Options, libraries: Sequence[str], xla: XlaTool, directory: Path
) -> Edits:
    xla.write_graph(program, libraries, directory / "graph.json")
    computations = json.loads((directory / "graph.json").read_bytes(), parse_int=_integer)
    edits = find_edits(operations.read(computations), stamp.read(program) or {}, options)
    if text := edits.to_text():
        (directory / "edits.txt").write_text(text)
    return edits


def _mapped(path: Path) -> memoryview:
    """It outlasts the file's name. An empty file cannot be mapped."""
    with path.open("rb") as file:
        is_empty = not path.stat().st_size
        return memoryview(b"" if is_empty else mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))


def _read_ir(dump: Path) -> bytes:
    # XLA only logs a dump that it cannot write. A whole one ends with its metadata.
    texts = [path.read_bytes() for path in dump.glob("*.ir-with-opt.ll")]
    if len(texts) != 1 or not texts[0].endswith(b"}\n"):
        raise UserError(f"XLA could not write its LLVM IR into {dump}. Is that disk full?")
    return texts[0]


def _integer(text: str) -> float:
    # Protobuf prints a float that is whole as an integer, and Python's integers have no -0.
    return -0.0 if text == "-0" else int(text)


def _loads_at_run_time(program: Path, libraries: Sequence[str], xla: XlaTool) -> bool:
    # XLA crashed, so it had accepted the file, which the export has compiled as Program does.
    if not xla.is_running:
        return True
    try:
        manifest = stamp.read(program)
        inputs = manifest["inputs"] if manifest else []
        xla.check(program, [entry["shape"] for entry in inputs], libraries)
    except (OSError, KeyError, ValueError):
        return False
    return True
