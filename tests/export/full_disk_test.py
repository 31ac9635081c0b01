"""A full disk gives one line with the path. A limit on the size of files stands in for one."""

import json
import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from tests.support.driver import LIBRARY_OUTPUTS, XLA_TOOL
from tests.support.progress import without_progress

# Its StableHLO has 80 KB, and its HLO text three times that.
SOURCE = "import numpy as np\ndef f(x): return x * np.sin(np.arange(20000, dtype='f4'))\n"
EXPORT = ["jax_to_ir", "--fn=m.f", "--input_shapes={'x': 'f32[]'}", "--ir_dest=out.pb"]
EXPORT += [f"--xla_tool={XLA_TOOL}"]
ADVICE = "Make room there, or set TMPDIR to another directory\n"


@pytest.fixture
def limited(tmp_path):
    """Runs a tool that can write no file past some size, and returns what it printed."""
    (tmp_path / "tmp").mkdir()
    (tmp_path / "m.py").write_text(SOURCE)

    def run(kilobytes, *arguments, request=None):
        limit = ["bash", "-c", f'ulimit -f {kilobytes}; exec "$@"', "bash"]
        result = subprocess.run(
            [*limit, sys.executable, "-B", "-P", "-m", *arguments],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
            input=request and json.dumps(request),
            capture_output=True,
            text=True,
            check=False,
        )
        reply = json.loads(result.stdout) if request else None
        status, message = (
            (reply["exitCode"], reply["output"]) if reply else (result.returncode, result.stderr)
        )
        message = without_progress(message)
        assert status == 1 and message.count("\n") == 1, message
        assert sorted(path.name for path in tmp_path.rglob("*")) == ["m.py", "tmp"]
        return message

    return run


@pytest.mark.parametrize(
    ("kilobytes", "format"),
    [(10, "HLO"), (120, "HLO"), (10, "STABLEHLO")],
    ids=["python", "xla", "mlir"],
)
def test_an_export(limited, kilobytes, format):
    message = limited(kilobytes, *EXPORT, f"--ir_format={format}", "--ir_human_dest=out.txt")
    assert message.startswith("jax_to_ir: cannot write ") and "tmp/jax_to_ir." in message
    assert message.endswith(f": File too large. {ADVICE}")


def test_no_room_at_all(limited, tmp_path):
    message = limited(0, *EXPORT)
    assert str(tmp_path / "tmp") in message and message.endswith(ADVICE)


def test_a_worker_still_replies(limited, tmp_path):
    message = limited(0, "jax_to_ir", "--persistent_worker", request={"arguments": EXPORT[1:]})
    assert str(tmp_path / "tmp") in message and message.endswith(ADVICE)


def library_flags(built):
    return [f"--export={built.binary}", f"--constants={built.constants}", "--target=x86-64-v3"]


GENERATE = ["jax_to_ir.native", "--class_name=C", *(f"--{n}=f.{n}" for n in LIBRARY_OUTPUTS)]


def test_a_librarys_temporary_files(limited, driver, tmp_path):
    built = driver.export(lambda x: jax.random.normal(x, (5000,)), {"x": "key<fry>[]"})
    message = limited(2, *GENERATE, *library_flags(built))
    assert message.startswith(f"jax_cc_library: XLA cannot write its LLVM IR into {tmp_path}/tmp/")
    assert message.endswith(ADVICE)


def test_a_librarys_outputs(limited, driver):
    built = driver.export(lambda x: x * np.sin(np.arange(20000, dtype="f4")), {"x": "f32[]"})
    message = limited(40, *GENERATE, *library_flags(built))
    assert message == "jax_cc_library: cannot write --data=f.data: File too large\n"


def test_a_reports_outputs(limited, driver):
    built = driver.export(lambda x: x + 1, {"x": "f32[]"})
    (sources := driver.new_directory() / "sources").write_text("{}")
    flags = [*library_flags(built), f"--sources={sources}", "--name=f"]
    flags += [f"--{name}=f.{name}" for name in ("json", "html", "optimized_hlo")]
    message = limited(16, "jax_to_ir.report", "write", *flags)
    assert message == "jax_report: cannot write --html=f.html: File too large\n"
