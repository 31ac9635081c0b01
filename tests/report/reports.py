from jax_to_ir.native import compilation
from jax_to_ir.report import build


def report_of(driver, fn, shapes, sources=None, cpu="x86-64-v3", **options):
    built = driver.build(fn, shapes, **options)
    compiled = compilation.compile_program(built.binary, compilation.Target(cpu), [], driver.xla)
    return build.of_program("tested", built.manifest, cpu, compiled, sources or {})
