"""llama.cpp, with the arguments of timed.cc and then whether to use its flash attention."""

import ctypes
import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import ml_dtypes  # noqa: F401 It lets NumPy read bf16.
import numpy as np
from safetensors.numpy import load_file

TOKENS = [1000 + 37 * i for i in range(128)]
LAYERS, HEADS, KV_HEADS, VOCABULARY = 30, 9, 3, 49152


def write_gguf(checkpoint: Path, kind: str, path: Path) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(LAYERS)
    writer.add_context_length(2048)
    writer.add_embedding_length(576)
    writer.add_feed_forward_length(1536)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_freq_base(100000.0)
    writer.add_vocab_size(VOCABULARY)
    writer.add_tokenizer_model("none")
    names, encoding = (
        gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, LAYERS),
        gguf.GGMLQuantizationType[kind],
    )
    for name, stored in load_file(checkpoint).items():
        weights, own_name = (
            stored.astype(np.float32),
            names.get_name(name, try_suffixes=[".weight"]),
        )
        if "q_proj" in name or "k_proj" in name:  # Its rotations pair neighbouring features.
            weights = (
                weights.reshape(-1, 2, 32, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
            )
        if weights.ndim == 1:
            writer.add_tensor(own_name, weights)
        else:
            writer.add_tensor(own_name, gguf.quantize(weights, encoding), raw_dtype=encoding)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


class Model:
    def __init__(self, path: str, threads: int, has_flash_attention: bool) -> None:
        llama_cpp.llama_backend_init()
        self._silence = llama_cpp.llama_log_callback(lambda *_: None)
        llama_cpp.llama_log_set(self._silence, None)
        weights = llama_cpp.llama_model_load_from_file(
            path.encode(), llama_cpp.llama_model_default_params()
        )
        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx, settings.flash_attn_type = 2048, int(has_flash_attention)
        settings.n_threads = settings.n_threads_batch = threads
        self._context = llama_cpp.llama_init_from_model(weights, settings)

    def extend(self, position: int, tokens: list[int]) -> Any:
        """The logits after those tokens, which follow the first `position` of the cache."""
        llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(self._context), 0, position, -1)
        array = (llama_cpp.llama_token * len(tokens))(*tokens)
        if llama_cpp.llama_decode(self._context, llama_cpp.llama_batch_get_one(array, len(tokens))):
            raise RuntimeError("llama_decode failed")
        logits = llama_cpp.llama_get_logits_ith(self._context, -1)
        return np.ctypeslib.as_array(logits, (VOCABULARY,))

    def fill_cache(self, length: int, saved: Path) -> None:
        """That is slow, so the next process reads it from a file."""
        name, count = bytes(saved), ctypes.byref(ctypes.c_size_t())
        if saved.exists():
            assert llama_cpp.llama_state_load_file(self._context, name, None, 0, count)
            return
        for start in range(0, length, len(TOKENS)):
            self.extend(start, TOKENS)
        assert llama_cpp.llama_state_save_file(self._context, name, None, 0)


def main(path: str, threads: str, work: str, flash_attention: str) -> None:
    model = Model(path, int(threads), flash_attention == "True")
    number = int(work.removeprefix("prompt"))
    position, count = (0, number) if work.startswith("prompt") else (number, 1)
    if position:
        model.fill_cache(position, Path(f"{path}.{position}.{flash_attention}"))
    for _ in sys.stdin:
        times: list[float] = []
        while len(times) < 2 or sum(times) < 0.05:
            begin = time.perf_counter()
            model.extend(position, TOKENS[:count])
            times.append(time.perf_counter() - begin)
        # The first call only warms it up, as in timed.cc.
        print(json.dumps({"median_us": 1e6 * statistics.median(times[1:]), "calls": 1}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
