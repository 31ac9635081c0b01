"""Embeds real sentences with all-MiniLM-L6-v2 from C++, and compares with ONNX Runtime."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

ROOT = Path(__file__).absolute().parents[2]
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_MODEL = "Xenova/all-MiniLM-L6-v2"
TOLERANCE = 1e-4
SENTENCES = [
    "The robot balances a pole on a moving cart.",
    "Gradients flow backwards through every step of the simulation, one at a time.",
    "Rain again.",
    "She paid 4.50 euros for a coffee in Zürich and missed the 8:15 train.",
]


def export_command(batch: int | str, tokens: int | str, format: str, embed: bool) -> list[str]:
    """The conversion that the Bazel rules would run, but for its destinations."""
    shape = f"s32[{batch},{tokens}]"
    return [
        str(ROOT / "jax_to_ir/tool_with_tensorflow"),
        f"--xla_tool={ROOT / 'cc_consumer/xla_tool'}",
        f"--imports={ROOT}",
        "--fn=models.bert.encoder.embed",
        f"--input_shapes={ {'ids': shape, 'mask': shape} }",
        "--constants={'heads': 12}",
        f"--weights={ {'params': weights_file()} }",
        f"--embed_weights={embed}",
        f"--ir_format={format}",
    ]


def weights_file() -> str:
    return str(hf_hub_download(MODEL, "model.safetensors"))


def tokenize() -> tuple[np.ndarray, np.ndarray]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    encoded = [tokenizer.encode(sentence) for sentence in SENTENCES]
    ids, mask = np.zeros((2, len(encoded), max(len(e.ids) for e in encoded)), np.int64)
    for row, sentence in enumerate(encoded):
        ids[row, : len(sentence.ids)] = sentence.ids
        mask[row, : len(sentence.ids)] = sentence.attention_mask
    return ids, mask


def onnx_embeddings(ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
    import onnxruntime

    session = onnxruntime.InferenceSession(hf_hub_download(ONNX_MODEL, "onnx/model.onnx"))
    feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
    total = (session.run(None, feeds)[0] * mask[..., None]).sum(1)
    embeddings: np.ndarray = total / np.linalg.norm(total, axis=-1, keepdims=True)
    return embeddings


def main() -> None:
    ids, mask = tokenize()
    expected = onnx_embeddings(ids, mask)
    batch, tokens = ids.shape
    variants = {
        "HLO, weights embedded": export_command(batch, tokens, "HLO", True),
        "HLO, weights from the file": export_command(batch, tokens, "HLO", False),
        "StableHLO, open sizes, weights embedded": export_command("b", "t", "STABLEHLO", True),
        "GraphDef, open sizes, weights from the file": export_command("b", "t", "TF", False),
    }
    differences = []
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        np.save(directory / "ids.npy", ids)
        np.save(directory / "mask.npy", mask)
        for variant, command in variants.items():
            subprocess.run([*command, "--ir_dest=program"], cwd=directory, check=True)
            run = [str(ROOT / "cc_consumer/hlo_runner"), str(directory / "program")]
            run += [f"{key}=@{directory / key}.npy" for key in ("ids", "mask")]
            run += [f"--weights={weights_file()}"] if "from the file" in variant else []
            subprocess.run([*run, f"--output_dir={directory}"], check=True)
            differences.append(np.abs(np.load(directory / "out.npy") - expected).max())
            print(f"{variant}: within {differences[-1]:.1e} of ONNX Runtime", flush=True)
    sys.exit(0 if np.max(differences) <= TOLERANCE else f"that is more than {TOLERANCE}")


if __name__ == "__main__":
    main()
