"""The class for one checkpoint of SmolLM2."""

load("//:build_defs.bzl", "jax_cc_library", "jax_to_stablehlo")

visibility(["//benchmarks/llama"])

_CACHE = {"k": "f32[30,2048,3,64]", "length": "s32[]", "v": "f32[30,2048,3,64]"}

def llama(name, weights, extend = "models.llama.model.extend", srcs = []):
    """Defines the class `llama::Model`. The checkpoint has 269 MB, so all has the tag `manual`.

    Args:
      name: The name of the library.
      weights: The checkpoint.
      extend: The function behind `Prefill` and `Decode`.
      srcs: What that needs besides model.py.
    """
    common = {"check_with_xla": False, "srcs": srcs + [Label(":model.py")], "tags": ["manual"]}
    for method, tokens in {"decode": "1", "prefill": "length"}.items():
        jax_to_stablehlo(
            name = name + "_" + method,
            fn = extend,
            input_shapes = {"cache": _CACHE, "tokens": "s32[%s]" % tokens},
            constraints = ["length <= 2048"] if method == "prefill" else [],
            weights = {"params": weights},
            embed_weights = False,
            **common
        )
    jax_to_stablehlo(
        name = name + "_sample",
        fn = "models.llama.model.sample",
        # buildifier: disable=unsorted-dict-items
        input_shapes = {"key": "u32[2]", "logits": "f32[49152]", "temperature": "f32[]", "top_p": "f32[]"},
        **common
    )
    jax_cc_library(
        name = name,
        class_name = "llama::Model",
        programs = {method: name + "_" + method.lower() for method in ["Prefill", "Decode", "Sample"]},
        threads = 2,
        tags = ["manual"],
    )
