"""What a native library can be compiled for. The rules, the compiler and the runtime read this."""

visibility("//...")

# jax_to_ir/native/targets.py runs this file as Python, so it may load nothing. Its `Target` explains
# the fields.

_HOSTED = {
    "has_custom_calls": True,
    "has_fma_and_f16": True,
    "has_openblas": False,
    "has_threads": True,
    "pointer_bytes": 8,
    "wider": "",
}

_SINGLE_THREADED_32_BIT = {
    "has_custom_calls": False,
    "has_openblas": False,
    "has_threads": False,
    "pointer_bytes": 4,
    "wider": "",
}

_X86_64 = _HOSTED | {
    "constraints": ["@platforms//cpu:x86_64", "@platforms//os:linux"],
    "has_openblas": True,
    "llvm_features": "",
    "os": "linux",
    "platform": "linux_x86_64",
    "triple": "x86_64-unknown-linux-gnu",
}

_AARCH64 = _HOSTED | {
    "copts": [],
    "cpu": "armv8-a",
    "llvm_cpu": "generic",
    # The same code may run on a Cortex-A53, which has an erratum.
    "llvm_features": "+neon,+fix-cortex-a53-835769",
    "microkernels": "neon",
    "panel_bytes": 32,
    "vector_bytes": 16,
}

# The first target of each platform is its default.
TARGETS = {
    "x86-64-v3": _X86_64 | {
        "copts": ["-mavx2", "-mfma"],
        "cpu": "x86-64-v3",
        "llvm_cpu": "x86-64-v3",
        "microkernels": "x86_64_v3",
        "panel_bytes": 64,
        "vector_bytes": 32,
        "wider": "x86-64-v4",
    },
    "x86-64-v2": _X86_64 | {
        "copts": ["-msse4.2"],
        "cpu": "x86-64-v2",
        "has_fma_and_f16": False,
        "llvm_cpu": "x86-64-v2",
        "microkernels": "x86_64_v2",
        "panel_bytes": 32,
        "vector_bytes": 16,
    },
    "x86-64-v4": _X86_64 | {
        "copts": ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mfma"],
        "cpu": "x86-64-v4",
        "llvm_cpu": "x86-64-v4",
        "microkernels": "x86_64_v4",
        "panel_bytes": 64,
        "vector_bytes": 64,
    },
    "linux_aarch64": _AARCH64 | {
        "constraints": ["@platforms//cpu:aarch64", "@platforms//os:linux"],
        "os": "linux",
        "platform": "linux_aarch64",
        "triple": "aarch64-unknown-linux-gnu",
    },
    "android_arm64": _AARCH64 | {
        "constraints": ["@platforms//cpu:aarch64", "@platforms//os:android"],
        "os": "android",
        "platform": "android_arm64",
        "triple": "aarch64-unknown-linux-android21",
    },
    "macos_arm64": _AARCH64 | {
        "constraints": ["@platforms//cpu:aarch64", "@platforms//os:macos"],
        "llvm_cpu": "apple-m1",
        "llvm_features": "+neon",
        "os": "macos",
        "platform": "macos_arm64",
        "triple": "arm64-apple-macosx11.0.0",
    },
    "wasm32": _SINGLE_THREADED_32_BIT | {
        "constraints": ["@platforms//cpu:wasm32"],
        "copts": ["-msimd128"],
        "cpu": "simd128",
        "has_fma_and_f16": False,
        "llvm_cpu": "generic",
        "llvm_features": "+simd128,+nontrapping-fptoint",
        "microkernels": "simd128",
        "os": "wasi",
        "platform": "wasm32",
        "triple": "wasm32-unknown-wasi",
        "panel_bytes": 32,
        "vector_bytes": 16,
    },
    "cortex_m4": _SINGLE_THREADED_32_BIT | {
        "constraints": ["@platforms//cpu:armv7e-mf", "@platforms//os:none"],
        "copts": [],
        "cpu": "cortex-m4",
        "has_fma_and_f16": True,
        "llvm_cpu": "cortex-m4",
        "llvm_features": "",
        "microkernels": "cortex_m4",
        "os": "none",
        "platform": "cortex_m4",
        # Without the vendor, LLVM would pass floats in integer registers.
        "triple": "thumbv7em-unknown-none-eabihf",
        "panel_bytes": 16,
        # It has no vectors. A tile of this width fills its 32 floating-point registers.
        "vector_bytes": 8,
    },
}

# The default target of each platform.
PLATFORMS = {target["platform"]: target for target in reversed(TARGETS.values())}

# The one platform where XLA itself runs.
XLA_PLATFORM = "linux_x86_64"
