from vendored import factor, generated


def scaled(x):
    return x * factor.FACTOR + generated.OFFSET
