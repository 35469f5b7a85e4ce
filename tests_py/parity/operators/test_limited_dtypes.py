"""In the dtypes that serve mostly for storage, operators give what PyTorch's CPU does."""

import argparse

import pytest
import torch

import gotensor
from parity.operators.test_on_meta import operators
from parity.support.opscore import scoring
from parity.support.opscore.observing import TORCH, Library, last, rebuild

# Each dtype, and the one whose samples are converted to it.
SOURCES = {
    torch.uint16: torch.uint8,
    torch.uint32: torch.uint8,
    torch.uint64: torch.uint8,
    torch.complex32: torch.complex64,
    torch.float8_e4m3fn: torch.float32,
    torch.float8_e5m2: torch.float32,
}


# These round their partial results, and the two libraries form those in different orders.
ROUNDS_ON_THE_WAY = {
    *("addbmm", "multi_dot"),
    *(f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)),
}


def results(module, case, source, dtype):
    """The dtypes of a call's tensors, and their values in PyTorch's double precision."""
    library, source, dtype = Library(module), getattr(module, last(source)), last(dtype)

    def narrow(x):
        if x is source:
            return getattr(module, dtype)
        return x.to(getattr(module, dtype)) if getattr(x, "dtype", None) is source else x

    module.manual_seed(0)
    found = library.tensors(library.call(case, *rebuild(library.convert(case), narrow))).values()
    wide = [t.to_dense().to(module.cdouble if t.is_complex() else module.double) for t in found]
    return [str(t.dtype) for t in found], [torch.from_numpy(t.numpy(force=True)) for t in wide]


def tolerance(op, dtype, expected):
    if last(op.name) in ROUNDS_ON_THE_WAY and SOURCES[dtype] != torch.uint8:
        largest = max(t.nan_to_num(0, 0, 0).abs().max().item() for t in expected)
        return {"rtol": 0, "atol": 4 * torch.finfo(dtype).eps * largest}
    return dict.fromkeys(["rtol", "atol"], 4e-3 if dtype.is_complex else 1e-5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", SOURCES, ids=last)
@pytest.mark.parametrize("op", operators(), ids=lambda op: op.full_name)
def test_results_are_pytorchs(op, dtype):
    source = SOURCES[dtype]
    sampling = argparse.Namespace(seed=0, max_samples=4, device="cpu", grad=False, dtypes=[source])
    for case in scoring.prepare(op, sampling):
        # With no elements, PyTorch doesn't look at the dtype.
        if case.raises or any(t.numel() == 0 for t in TORCH.tensors(case.inputs).values()):
            continue
        try:
            dtypes, expected = results(torch, case, source, dtype)
        except (RuntimeError, TypeError, ValueError):
            continue
        found_dtypes, found = results(gotensor, case, source, dtype)
        assert found_dtypes == dtypes, case.label
        # A running product that saturates on the way depends wholly on the order.
        if "empty" not in op.name and (op.full_name, dtype.itemsize) != ("index_reduce.prod", 1):
            allowed = tolerance(op, dtype, expected)
            torch.testing.assert_close(found, expected, equal_nan=True, **allowed)
