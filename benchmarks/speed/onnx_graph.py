"""Builds an ONNX graph a node at a time."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *operands: Any, result: int = 0, **attributes: Any) -> str:
        """Operands are names or arrays."""
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                self.constants.append(
                    numpy_helper.from_array(np.asarray(operand), f"c{len(self.constants)}")
                )
            names.append(operand if isinstance(operand, str) else self.constants[-1].name)
        outputs = [""] * result + [f"v{len(self.nodes)}"]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs[-1]
