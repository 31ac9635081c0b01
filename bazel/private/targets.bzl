"""What a native library can be compiled for. The rules, the compiler and the runtime read this."""

visibility("//...")

# jax_to_ir/native/targets.py reads this without Bazel, so it must stay a literal. Its `Target`
# explains the fields.
TARGETS = {
    "x86-64-v2": {
        "architecture": "x86",
        "cpu": "x86-64-v2",
        "elf_machine": 62,
        "features": ["sse4.2"],
        "microkernels": "x86_64_v2",
        "os": "linux",
        "pointer_bytes": 8,
        "triple": "x86_64-unknown-linux-gnu",
        "vector_bytes": 16,
    },
    "x86-64-v3": {
        "architecture": "x86",
        "cpu": "x86-64-v3",
        "elf_machine": 62,
        "features": ["avx2", "fma"],
        "microkernels": "x86_64_v3",
        "os": "linux",
        "pointer_bytes": 8,
        "triple": "x86_64-unknown-linux-gnu",
        "vector_bytes": 32,
    },
    "x86-64-v4": {
        "architecture": "x86",
        "cpu": "x86-64-v4",
        "elf_machine": 62,
        "features": ["avx512f", "avx512bw", "avx512dq", "avx512vl", "fma"],
        "microkernels": "x86_64_v4",
        "os": "linux",
        "pointer_bytes": 8,
        "triple": "x86_64-unknown-linux-gnu",
        "vector_bytes": 64,
    },
}

DEFAULT_TARGET = "x86-64-v3"
