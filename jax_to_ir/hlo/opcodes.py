"""XLA's opcodes, and how many operands each takes."""

_BY_OPERANDS = {
    (0, 0): "constant iota parameter partition-id replica-id rng-get-and-update-state",
    (1, 1): """abs acos acosh all-gather-done all-reduce-done asin asinh async-done atanh bitcast
        bitcast-convert broadcast cbrt ceil cholesky collective-permute-done convert copy copy-done
        copy-start cosh cosine count-leading-zeros domain erf exponential exponential-minus-one fft
        floor get-dimension-size get-tuple-element imag infeed is-finite log log-plus-one logistic
        negate not opt-barrier popcnt real recv recv-done reduce-precision reshape reverse
        rng-bit-generator round-nearest-afz round-nearest-even rsqrt send-done sign sine sinh slice
        sqrt tan tanh topk transpose while""",
    (2, 2): """add add-dependency and atan2 compare complex divide gather maximum minimum mulhi
        multiply or outfeed pad power remainder send set-dimension-size shift-left
        shift-right-arithmetic shift-right-logical stochastic-convert subtract triangular-solve
        xor""",
    (3, 3): "batch-norm-training clamp ragged-dot select select-and-scatter",
    (4, 4): "scaled-dot",
    (5, 5): "batch-norm-grad batch-norm-inference",
    (6, 6): "ragged-all-to-all",
    (0, None): """after-all all-gather all-gather-start all-reduce all-reduce-start all-to-all
        async-start async-update call collective-broadcast collective-permute
        collective-permute-start collective-reduce custom-call fusion reduce-scatter rng tuple""",
    (1, None): "concatenate dynamic-reshape dynamic-slice map scan sort",
    # A sparse dot or convolution has more than two.
    (2, None): "conditional convolution dot dynamic-update-slice reduce reduce-window",
    (3, None): "scatter",
}

# The least and the most, if there is a most.
OPERANDS: dict[str, tuple[int, int | None]] = {
    opcode: counts for counts, names in _BY_OPERANDS.items() for opcode in names.split()
}

ELEMENTWISE = frozenset(
    """abs acos acosh add and asin asinh atan2 atanh cbrt ceil clamp compare complex convert cosh
    cosine count-leading-zeros divide erf exponential exponential-minus-one floor imag is-finite log
    log-plus-one logistic maximum minimum mulhi multiply negate not or popcnt power real
    reduce-precision remainder round-nearest-afz round-nearest-even rsqrt select shift-left
    shift-right-arithmetic shift-right-logical sign sine sinh sqrt subtract tan tanh
    xor""".split()  # noqa: SIM905
)
