"""On PyTorch's operator samples, the meta device gives the CPU's forms wherever PyTorch's can."""

import argparse
import importlib
import re
import warnings

import pytest
import torch

import gotensor
from parity.support.opscore import scoring
from parity.support.opscore.observing import Library, walk

SAMPLING = argparse.Namespace(
    seed=0, max_samples=12, device="cpu", grad=True, dtypes=[torch.float32, torch.int64]
)


def operators():
    with warnings.catch_warnings(action="ignore"):
        database = importlib.import_module("torch.testing._internal.common_methods_invocations")
    excluded = re.compile("|".join(scoring.EXCLUDED))
    return [op for op in database.op_db if scoring.forms(op) and not excluded.search(op.full_name)]


def forms(module, device, case):
    """The forms of a call's results and gradients, or the class of its error."""
    library = Library(module, device)
    try:
        args, kwargs = library.convert(case)
        with module.device(device):
            results = [x for _, x in walk(library.call(case, args, kwargs))]
        tracked = [t for t in library.tensors(results).values() if t.requires_grad]
        leaves = [t for t in library.tensors([args, kwargs]).values() if t.requires_grad]
        if tracked and leaves:
            seeds = [module.ones_like(t) for t in tracked]
            results += module.autograd.grad(tracked, leaves, seeds, materialize_grads=True)
    except Exception as error:
        return error
    dense = [t for t in results if isinstance(t, module.Tensor) and t.layout is module.strided]
    return [(t.shape, t.dtype, t.stride()) for t in dense]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("op", operators(), ids=lambda op: op.full_name)
def test_meta_gives_the_cpus_forms_or_pytorchs_error(op):
    for case in scoring.prepare(op, SAMPLING):
        if case.raises or isinstance(on_cpu := forms(gotensor, "cpu", case), Exception):
            continue
        on_meta = forms(gotensor, "meta", case)
        if isinstance(on_meta, Exception):
            theirs = forms(torch, "meta", case)
            assert type(on_meta) is type(theirs), f"{case.label}: {on_meta!r}, not {theirs!r}"
        else:
            assert on_meta == on_cpu, case.label
