"""Groups of spellings of the same work. Each is timed against the first of its group."""

visibility("private")

def _spelling(fn, inputs, weights = None, embed = False):
    return {"embed": embed, "fn": "benchmarks.spellings." + fn, "inputs": inputs, "weights": weights}

def _of_layers(rows, names):
    x = {"x": "f32[%d,256]" % rows}
    listed = ["python_loop", "stack_and_scan", "cond"]
    return {
        name: _spelling(module + "." + name, x, "listed" if name in listed else "stacked")
        for module, _, name in [each.partition(".") for each in names]
    }

def _of_attention(queries, keys, dtype = "f32", cache = None):
    cached = "%s[%d,3,64]" % (cache or dtype, keys)
    return {"k": cached, "q": "%s[%d,9,64]" % (dtype, queries), "v": cached}

def _map_and_vmap(name, inputs):
    return {each: _spelling("functions.%s_%s" % (each, name), inputs) for each in ["map", "vmap"]}

_ROW = {"x": "f32[1,256]"}
_CHOSEN = {"chosen": "s32[2]"}
_OWN = "python_loop scan stack_and_scan cast_and_scan fori_loop while_loop cond remat nested_jit custom_vjp einsum"

# buildifier: disable=unsorted-dict-items
GROUPS = {
    "one_row": _of_layers(1, ["layers." + name for name in _OWN.split(" ")]),
    "32_rows": _of_layers(32, [
        "layers.python_loop",
        "layers.scan",
        "libraries.nnx_scan",
        "libraries.linen_scan",
        "libraries.filter_vmap",
    ]),
    "embedded": {
        "python_loop": _spelling("layers.python_loop", _ROW, "listed", embed = True),
        "scan": _spelling("layers.scan", _ROW, "stacked", embed = True),
    },
    "expert": {
        "fixed": _spelling("layers.fixed_expert", _ROW | _CHOSEN, "listed"),
        "indexed": _spelling("layers.indexed_expert", _ROW | _CHOSEN, "stacked"),
        "switch": _spelling("layers.switched_expert", _ROW | _CHOSEN, "listed"),
    },
    "two_experts": {
        "fixed": _spelling("layers.two_fixed_experts", _ROW | _CHOSEN, "listed"),
        "vmap": _spelling("layers.two_mapped_experts", _ROW | _CHOSEN, "stacked"),
    },
    "attention": {
        "plain": _spelling("functions.attention", _of_attention(512, 512)),
        "check": _spelling("functions.checked_attention", _of_attention(512, 512)),
        "print": _spelling("functions.printing_attention", _of_attention(512, 512)),
        "bf16": _spelling("functions.attention", _of_attention(512, 512, "bf16")),
    },
    "cache": {
        "used_length": _spelling("functions.attention", _of_attention(1, 128)),
        "masked": _spelling("functions.masked_cache", _of_attention(1, 2048) | _CHOSEN),
        "masked_bf16": _spelling("functions.masked_cache", _of_attention(1, 2048, cache = "bf16") | _CHOSEN),
    },
    "convolutions": {
        "nhwc": _spelling("functions.nhwc", {"x": "f32[1,28,28,64]"}),
        "nchw": _spelling("functions.nchw", {"x": "f32[1,64,28,28]"}),
    },
    "hessian": _map_and_vmap("hessian", {"multipliers": "f32[50,13]", "u": "f32[50,4]", "x": "f32[50,13]"}),
    "solve": _map_and_vmap("solve", {"a": "f32[64,6,6]", "b": "f32[64,6]"}),
    "jacobian": _map_and_vmap("jacobian", {"x": "f32[256,6]"}),
}
