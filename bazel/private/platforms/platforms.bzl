"""Finds the entry of the table of targets that Bazel's target platform stands for."""

load("//bazel/private:targets.bzl", "PLATFORMS", "TARGETS", "XLA_PLATFORM")
load(":host.bzl", "HOST_HAS_XLA")

visibility("//...")

_CurrentPlatformInfo = provider(doc = "The target platform.", fields = {"name": "string: a key of PLATFORMS, or empty."})

current_platform = rule(
    implementation = lambda ctx: [_CurrentPlatformInfo(name = ctx.attr.platform)],
    attrs = {"platform": attr.string()},
)

# For a rule that calls the functions below.
PLATFORM_ATTRS = {"_platform": attr.label(default = Label(":current"))}

def platform_name(ctx):
    return ctx.attr._platform[_CurrentPlatformInfo].name

def target_of(ctx, name):
    """The entry of TARGETS for the rule's `cpu`.

    Args:
      ctx: The rule's context.
      name: The user's name for the target, for messages.

    Returns:
      A dict, with its key as `name`.
    """
    platform = platform_name(ctx)
    if not platform:
        fail("%s: rules_jax cannot compile for the platform %s, because it has the CPU and OS constraints of none of %s." %
             (name, ctx.fragments.platform.platform, ", ".join(sorted(PLATFORMS))))
    by_cpu = {target["cpu"]: target | {"name": key} for key, target in TARGETS.items() if target["platform"] == platform}
    if ctx.attr.cpu and ctx.attr.cpu not in by_cpu:
        fail("%s: `cpu` must be %s on %s, not %r, so leave it out or choose it with select()." %
             (name, " or ".join([repr(cpu) for cpu in sorted(by_cpu)]), platform, ctx.attr.cpu))
    return by_cpu[ctx.attr.cpu or PLATFORMS[platform]["cpu"]]

def on_platforms(value, otherwise = [], **fields):
    """A select() of `value` on the platforms whose entries have these fields."""
    matching = [name for name, target in PLATFORMS.items() if all([target[key] == fields[key] for key in fields])]
    return select({Label(":" + name): value for name in matching} | {"//conditions:default": otherwise})

# Add it to a list attribute of a target that loads XLA at run time.
NEEDS_XLA = select(
    {Label(":" + XLA_PLATFORM if HOST_HAS_XLA else "@platforms//:incompatible"): []},
    no_match_error = 'Program, hlo_runner and backend = "xla" load XLA at run time, which works only on ' +
                     'x86-64 Linux and builds only there, so use a jax_cc_library with backend = "native".',
)
