"""Scores gotensor against PyTorch on the samples in PyTorch's operator database.

An op passes when its function, method and in-place forms agree with PyTorch (on the
CPU) in structure, shape, dtype, values and effect on the inputs, for every sample.
Run `python -m parity.support.opscore` in tests_py.
It needs torch, scipy, expecttest and hypothesis.
Exit status: 0 if nothing is wrong, nothing crashed and --min-pass is met, 1 if not,
2 if there is no score (bad usage, a failed import, no op selected).
"""
