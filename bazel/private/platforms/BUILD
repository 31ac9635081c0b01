load("//bazel/private:targets.bzl", "PLATFORMS")
load(":platforms.bzl", "current_platform")

# The macros put these into the select() calls of users' targets.
package(default_visibility = ["//visibility:public"])

[
    config_setting(
        name = name,
        constraint_values = target["constraints"],
    )
    for name, target in PLATFORMS.items()
]

current_platform(
    name = "current",
    platform = select({name: name for name in PLATFORMS} | {"//conditions:default": ""}),
    visibility = ["//:__subpackages__"],
)

# No platform has this. Bazel shows its name when someone asks for NAME_run on bare metal.
constraint_setting(name = "command_line")

constraint_value(
    name = "has_files_and_a_command_line",
    constraint_setting = ":command_line",
)
