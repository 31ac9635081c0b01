from jax_to_ir.report import build


def report_of(driver, fn, shapes, sources=None, cpu="x86-64-v3", **options):
    built = driver.compile(driver.export(fn, shapes, **options), cpu)
    options = built.plan.options
    return build.of_program("tested", built.manifest, options, built.compiled, sources or {})
