"""Divides a sweep between .ci/run and .ci/extended."""

import pytest


def extended(*values):
    """A case of `pytest.mark.parametrize` that only .ci/extended runs."""
    return pytest.param(*values, marks=pytest.mark.extended)


def one_in(count, cases):
    """All of `cases`, which are tuples. One in every `count` stays in .ci/run."""
    return [extended(*case) if index % count else case for index, case in enumerate(cases)]
