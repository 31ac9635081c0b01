from jax_to_ir.native.passes.choose_blocks import choose_blocks
from jax_to_ir.native.plan import matmuls, steps
from jax_to_ir.native.settings import MatmulChoice, Settings
from tests.native.passes.plans import after, array, convolution, matmul, operation


def test_each_kind_of_gemm_has_its_key_in_a_profile():
    bytes_ = (array(4, 9, dtype="s8"), array(9, 6, dtype="s8"), array(4, 6, dtype="s32"))
    gemms = {
        "f32 1*[4,5]x[5,6]": matmul(array(4, 5), array(5, 6)),
        "bytes 1*[4,5]x[5,6]": matmuls.of_bytes(steps.Origin(operation("call")), False, *bytes_),
        "convolution 2*[14,6]x[6,3]": convolution(array(2, 9, 4), array(3, 2, 6), groups=2),
    }
    for key, gemm in gemms.items():
        settings = Settings(matmuls={key: MatmulChoice(rows=7, depth=9)})
        chosen = after(choose_blocks, *gemms.values(), settings=settings)
        assert [step.tuning.key for step in chosen] == list(gemms)
        assert [step.blocks for step in chosen] == [
            settings.matmuls[key] if other is gemm else MatmulChoice() for other in gemms.values()
        ]
