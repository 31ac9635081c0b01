from jax_to_ir.native.settings import Settings
from jax_to_ir.report import build


def report_of(driver, fn, shapes, sources=None, cpu="x86-64-v3", packages=(), **options):
    library = driver.read({"": driver.export(fn, shapes, **options)}, is_program=True, cpu=cpu)
    method = build.CompiledMethod.of(library, [Settings()], 0, driver.jaxlib)
    return build.of_method("tested", method, sources or {}, packages)
