"""Links a generated library for another platform, and runs it in that platform's emulator.

A test that uses this needs //tests/targets:PLATFORM in its data.
"""

import dataclasses
import json
import re
import subprocess
from pathlib import Path

import numpy as np

from jax_to_ir.errors import UserError
from jax_to_ir.native.graph import dimensions
from jax_to_ir.native.plan import ports
from jax_to_ir.parity import npy_files
from jax_to_ir.signature import dtypes

ROOT = Path(__file__).absolute().parents[2]
PLATFORMS = ["linux_aarch64", "wasm32", "cortex_m4"]


class Kit:
    def __init__(self, platform, directory):
        """`directory` stands in for Bazel's execution root."""
        self.platform, self.root = platform, directory
        self.kit = json.loads((ROOT / f"tests/targets/{platform}.json").read_text())
        (directory / "external").symlink_to(ROOT.parent)
        for name in ("bazel", "bazel-out", "cc_consumer"):
            (directory / name).symlink_to(ROOT / name)

    def link(self, directory):
        """Makes a binary of the generated files in `directory`, or fails as a build would."""
        source, binary = directory / "f.cc", directory / "binary"
        objects = [directory / name for name in ("f.o", "kernels.o", "data.o")]
        flags = ["-std=c++17", "-O1", "-Wall", "-Wextra", "-Werror", "-I."]
        linker, *link_flags = self.kit["link"]
        for command in (
            [*self.kit["compile"], *flags, "-c", source, "-o", objects[0]],
            [linker, "-o", binary, *objects, *self.kit["libraries"], *link_flags],
        ):
            done = subprocess.run(
                command, cwd=self.root, capture_output=True, text=True, check=False
            )
            if done.returncode:
                raise UserError(done.stderr)
        return binary

    def run(self, binary, manifest, inputs):
        """`inputs` and the result hold arrays by name."""
        directory = binary.parent
        input_ports, output_ports = ports.read(manifest)
        if of_sizes := ports.of_sizes(manifest):
            described = [dim for each in manifest["inputs"] for dim in each["shape"]]
            axes = [size for port in input_ports for size in np.shape(inputs[port.name])]
            values = dimensions.of(manifest).values_in(described, axes)
            inputs = inputs | {of_sizes.name: np.array(list(values.values()))}
            input_ports, output_ports = (
                [
                    dataclasses.replace(p, shape=[int(dimensions.at(n, values)) for n in p.shape])
                    for p in side
                ]
                for side in ([of_sizes, *input_ports], output_ports)
            )
        sizes = [port.size for port in input_ports + output_ports]
        arrays = [np.array([len(input_ports), len(output_ports), *sizes], "u4")]
        arrays += [
            npy_files.widen(inputs[p.name]).astype(dtypes.to_numpy(p.dtype)) for p in input_ports
        ]
        (directory / "inputs.bin").write_bytes(b"".join(array.tobytes() for array in arrays))

        command = [ROOT / self.kit["emulator"], binary]
        done = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"status {done.returncode}: {done.stdout}{done.stderr}"

        content, start, outputs = (directory / "outputs.bin").read_bytes(), 4, {}
        if stated := re.search(r"_STACK_BYTES (\d+)", (directory / "f.h").read_text()):
            used = int.from_bytes(content[:4], "little")
            assert 0 < used <= int(stated[1]), f"it used {used} bytes of stack, not {stated[1]}"
        for port in output_ports:
            array = np.frombuffer(content, dtypes.to_numpy(port.dtype), port.count, start)
            outputs[port.name] = npy_files.widen(array.reshape(port.shape))
            start += port.size
        return outputs
