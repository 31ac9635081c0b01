"""The targets for one size of GPT-2."""

load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_to_hlo")

visibility("private")

_PROMPT_CAPACITY = 32
_CACHE_CAPACITY = 128

def gpt2(name, weights, layers, heads, width, vocabulary, atol = None, **kwargs):
    """Defines the class `name`, its parity test `name_test` and the binary `name_generate`.

    Args:
      name: The name of the library.
      weights: The checkpoint.
      layers: The number of layers in the checkpoint.
      heads: The number of attention heads.
      width: The length of a token's vector.
      vocabulary: The number of different tokens.
      atol: For the parity test.
      **kwargs: Bazel's common attributes.
    """
    common = kwargs | {"embed_weights": False, "srcs": ["model.py"], "weights": {"params": weights}}
    jax_to_hlo(
        name = name + "_prefill",
        fn = "models.gpt2.model.prefill",
        input_shapes = {"tokens": "s32[%d]" % _PROMPT_CAPACITY, "length": "s32[]"},
        constants = {"capacity": _CACHE_CAPACITY, "heads": heads},
        **common
    )
    cached = ["f32[%d,%d,%d]" % (heads, _CACHE_CAPACITY, width // heads)] * layers
    jax_to_hlo(
        name = name + "_decode",
        fn = "models.gpt2.model.decode",
        input_shapes = {
            "cache": {"keys": cached, "values": cached, "length": "s32[]"},
            "token": "s32[]",
        },
        **common
    )
    jax_cc_library(
        name = name,
        class_name = "gpt2::Model",
        programs = {"Prefill": name + "_prefill", "Decode": name + "_decode"},
        **kwargs
    )
    jax_parity_test(name = name + "_test", target = name, atol = atol, **kwargs)
    cc_binary(
        name = name + "_generate",
        srcs = ["generate.cc"],
        local_defines = [
            'MODEL_HEADER=\\"models/gpt2/%s.h\\"' % name,
            "PROMPT_CAPACITY=%d" % _PROMPT_CAPACITY,
            "VOCABULARY=%d" % vocabulary,
        ],
        deps = [name],
        **kwargs
    )
