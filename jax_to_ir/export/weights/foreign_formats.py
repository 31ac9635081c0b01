"""Names the files that people mistake for weights. formats/foreign_weights.cc says the same."""

from collections.abc import Iterable

_STARTS: dict[bytes | tuple[bytes, ...], str] = {
    b"\x80\x02": "a pickle, such as an old PyTorch checkpoint",
    (b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle",
    b"\x89HDF": "an HDF5 file, such as Keras writes",
    b"\x93NUMPY": "a .npy file, whose array has no name",
    b"\x1f\x8b": "compressed with gzip",
    (b"\xff\xfe", b"\xfe\xff"): "UTF-16 text, not UTF-8",
    b"GGUF": "a GGUF file",
    b"version https://git-lfs": "a Git LFS pointer; `git lfs pull` fetches the file itself",
    (b"<!", b"<html"): "a web page, perhaps from a failed download",
}
# These formats start with no magic number.
_EXTENSIONS = {
    ".msgpack": "a Flax msgpack checkpoint",
    ".onnx": "an ONNX model",
    ".tflite": "a TensorFlow Lite model",
}
_ENTRIES = {"/data.pkl": "a PyTorch checkpoint", ".weights.h5": "a Keras model"}


def refusal(what: str) -> ValueError:
    return ValueError(
        f"it is {what}. Weights are .safetensors or .npz files, or a .safetensors.index.json"
    )


def describe(path: str, start: bytes) -> str:
    """What a file with these first bytes is."""
    if not start:
        return "empty"
    found = [what for magic, what in _STARTS.items() if start.startswith(magic)]
    found += [what for extension, what in _EXTENSIONS.items() if path.endswith(extension)]
    return found[0] if found else "cut short, or in an unknown format"


def refuse_foreign_archive(entries: Iterable[str]) -> None:
    for entry in entries:
        for suffix, what in _ENTRIES.items():
            if entry.endswith(suffix):
                raise refusal(what)
