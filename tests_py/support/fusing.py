"""Compares programs under `trace` and `compile` with their eager selves."""

import gotensor

# The CPU puts off no kernel on fewer elements.
LARGE = 1 << 17


def snapshot(value):
    """A value with each tensor as its dtype, shape and bytes, and every NaN as the same one."""
    if isinstance(value, (list, tuple)):
        return [snapshot(item) for item in value]
    if not isinstance(value, gotensor.Tensor):
        return value
    values = value.detach().cpu().double()
    values = values.masked_fill(values.isnan(), float("nan"))
    return value.dtype, value.shape, hash(values.contiguous().numpy().tobytes())


def assert_as_eager(program, wrappers=(gotensor.trace, gotensor.compile)):
    """Runs a generator, which takes the decorator, and checks that it yields the same each time."""
    runs = []
    for wrap in (lambda fn: fn, *wrappers):
        gotensor.manual_seed(0)
        runs.append([snapshot(value) for value in program(wrap)])
    assert runs[0]
    assert runs[1:] == runs[:1] * len(wrappers)
