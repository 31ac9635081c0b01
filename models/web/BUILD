load("@rules_cc//cc:defs.bzl", "cc_binary")

package(default_visibility = ["//:__subpackages__"])

# A reactor is a module without a main, whose exports JavaScript calls.
cc_binary(
    name = "rollout.wasm",
    srcs = ["exports.cc"],
    linkopts = [
        "-mexec-model=reactor",
        "-Wl,--strip-all",
    ],
    target_compatible_with = ["@platforms//cpu:wasm32"],
    deps = ["//models:rollout"],
)

genrule(
    name = "web",
    srcs = [
        "index.html",
        "page.js",
        ":rollout.wasm",
    ],
    outs = [
        "site/index.html",
        "site/page.js",
        "site/rollout.wasm",
    ],
    cmd = "cp $(SRCS) $(RULEDIR)/site",
)
