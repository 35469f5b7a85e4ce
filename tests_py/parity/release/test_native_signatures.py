"""The names, order and defaults of native parameters.

PyTorch's are read from the strings that its argument parser is built from. Its stubs and its
operators' schemas are not the truth: they say that `torch.kl_div` reduces by default.
"""

import collections
import re
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import torch

import gotensor
from parity.support.side_by_side import compare

SIGNATURE = re.compile(r"(\w+)\((.*)\)")
REQUIRED = object()
# gotensor accepts each of these for the other.
SPELLINGS = {"self": "input", "split_size_or_sections": "split_size", "from_": "from", "x": "input"}
SPELLINGS |= {"axis0": "dim0", "axis1": "dim1", "element": "elements", "scalar2": "other"}
SPELLINGS |= {"test_element": "test_elements", "scalar1": "tensor"}
# What gotensor lacks of an overload. A call that uses one of these raises TypeError.
LACKING = {
    "addmm": "out_dtype", "baddbmm": "out_dtype", "bmm": "out_dtype", "mm": "out_dtype",
    "expand": "implicit", "expand_copy": "implicit", "is_pinned": "device", "pin_memory": "device",
    "sparse_coo_tensor": "pin_memory", "sparse_csr_tensor": "layout pin_memory",
    "sparse_csc_tensor": "layout pin_memory", "to_sparse_csc": "dense_dim",
    "special_round": "decimals", "to_dense": "dtype masked_grad", "to_sparse_csr": "dense_dim",
    "to_sparse": "layout blocksize dense_dim", "result_type": "scalar", "copy_": "src",
}  # fmt: skip
# A call that omits one of these, or passes it by position, fits another of gotensor's overloads.
ELSEWHERE = {
    "std": "unbiased", "std_mean": "unbiased", "var": "unbiased", "var_mean": "unbiased",
    "scatter": "value", "scatter_": "value", "nonzero": "as_tuple",
}  # fmt: skip


class Parameter(NamedTuple):
    name: str
    default: object
    positional: bool


def default_of(kind, text):
    if not text:
        return REQUIRED
    if kind == "int64_t" and text.startswith("at::Reduction"):
        return 0  # The parser reads this name with atol.
    text = text.strip("\"'").removeprefix("torch.")
    if numbers := re.fullmatch(r"[\[{]([-\d, ]*)[\]}]", text):
        values = tuple(map(float, filter(None, numbers[1].split(","))))
        return values[0] if len(set(values)) == 1 else values or None
    try:
        return float(text)
    except ValueError:
        return {"None": None, "True": True, "False": False}.get(text, text)


def parameters(text):
    found, positional = [], True
    for piece in filter(None, re.split(r", (?![^\[{]*[\]}])", text)):
        if piece == "*":
            positional = False
            continue
        declaration, _, default = piece.partition("=")
        kind, _, name = declaration.rpartition(" ")
        found.append(Parameter(SPELLINGS.get(name, name), default_of(kind, default), positional))
    return found


def their_overloads():
    binary = (Path(torch.__file__).parent / "lib/libtorch_python.so").read_bytes()
    overloads = collections.defaultdict(list)
    for match in re.finditer(rb"(?<=\0)(\w+)\(((?:\*, )?[A-Za-z][ -~]* [ -~]*)\)(?=\0)", binary):
        overloads[match[1].decode()].append(parameters(match[2].decode()))
    return overloads


def our_overloads(function):
    lines = (line.partition(" -> ")[0] for line in function.__doc__.splitlines() if " -> " in line)
    return [parameters(match[2]) for match in map(SIGNATURE.fullmatch, lines) if match]


def natives():
    """Each of gotensor's native callables that is native in PyTorch too, and its parser's name."""
    homes = {"": "", "Tensor": "", "nn.functional": ""}
    homes |= {name: f"{name}_" for name in ("linalg", "special", "fft")}
    for path, prefix in homes.items():
        ours, theirs = (attrgetter(path)(lib) if path else lib for lib in (gotensor, torch))
        for name in dir(ours):
            pair = [getattr(home, name, None) for home in (ours, theirs)]
            kinds = {type(function).__name__ for function in pair}
            native = kinds <= {"builtin_function_or_method", "method_descriptor"}
            if native and prefix + name in THEIRS and our_overloads(pair[0]):
                yield f"{path}.{name}".strip("."), pair[0], prefix + name


THEIRS = their_overloads()
NATIVES = {path: (function, name) for path, function, name in natives()}
# gotensor writes these defaults as None.
IMPLIED = {
    "layout": "strided",
    "memory_format": "contiguous_format",
    "dim": (-2, -1),
    "dims": (0, 1),
}


def has_default_of(given, wanted):
    if wanted.default is REQUIRED or wanted.default == given.default:
        return True
    if given.default is None:
        return wanted.default is False or wanted.default == IMPLIED.get(wanted.name)
    return given.default is False and wanted.default is None


def differences(ours, theirs):
    """The names of the parameters in which one overload can't stand in for the other."""
    ours, theirs = ([p for p in each if p.name not in ("input", "out")] for each in (ours, theirs))
    by_name, found = {p.name: p for p in ours}, set()
    for place, wanted in enumerate(theirs):
        given = by_name.pop(wanted.name, None)
        if (
            given is None
            or not has_default_of(given, wanted)
            or (wanted.positional and not (given.positional and ours.index(given) == place))
        ):
            found.add(wanted.name)
    return found or {name for name, p in by_name.items() if p.default is REQUIRED}


def takes_input(overload):
    return any(p.name == "input" for p in overload)


def test_the_signatures_were_found():
    assert len(NATIVES) > 1000


@pytest.mark.parametrize("path", NATIVES)
def test_each_of_pytorch_s_overloads_has_its_like(path):
    function, name = NATIVES[path]
    # The parser has a name's functions and methods in one list. Only functions declare the input.
    is_method, mixed = path.startswith("Tensor."), any(map(takes_input, THEIRS[name]))
    excused = set(f"{LACKING.get(name, '')} {ELSEWHERE.get(name, '')}".split())
    for theirs in THEIRS[name]:
        if takes_input(theirs) == is_method and (is_method or mixed):
            continue
        if (path, [p.name for p in theirs]) == ("Tensor.where", ["condition"]):
            continue  # This is the function's.
        found = [differences(ours, theirs) for ours in our_overloads(function)]
        if name in ("subtract", "subtract_"):  # It takes alpha only by name, as sub does.
            excused = {"alpha"}
        assert any(each <= excused or each & {"out_dtype", "scalar"} & excused for each in found), (
            theirs,
            found,
        )


@pytest.mark.parametrize(
    "call",
    [
        "kl_div(x, y)", "hinge_embedding_loss(x, y.sign())", "margin_ranking_loss(x, y, y.sign())",
        "cosine_embedding_loss(x, y, y[:, 0].sign())", "triplet_margin_loss(x, y, x * y)",
        "binary_cross_entropy_with_logits(x, y)", "kl_div(x, y, 1)", "rsub(x, 2, 3)",
        "ctc_loss(x.expand(4, 2, 3), y[:, :1].ceil().long(), [4, 4], [1, 1])",
        "ctc_loss(x.expand(4, 2, 3), y[:, :1].ceil().long(), *torch.tensor([[4, 4], [1, 1]]))",
        "Tensor.to(x, tensor=y.double())",
        "isin(element=1, test_elements=x)", "std(x, 0)", "scatter(x, 0, y.long(), value=2)",
        "_foreach_abs(self=[x - 1])", "_foreach_add([x], other=[y], alpha=2)",
        "_foreach_mul(self=[x, y], scalars=[2, 3])", "_foreach_div([x], scalar=2)",
        "_foreach_lerp([x], tensors1=[y], weight=0.2)", "_foreach_pow(self=2, exponent=[x])",
        "_foreach_addcmul(self=[x], tensor1=[y], tensor2=[y], scalars=[3])",
        "_foreach_add_(self=[x], scalar=2)", "_foreach_copy_([x], src=[y])",
        "_foreach_clamp_min([x], scalar=0.5)", "_foreach_norm(self=[x], ord=1)",
        "nn.Unfold(torch.tensor([2, 1]))(x[None])",
        "nn.Fold(range(2, 4), np.ones(2, int))(x.view(1, 6))",
        "nn.AdaptiveAvgPool2d(np.array([1, 2]))(x[None])", "zeros(np.array(2))",
        "Tensor.type(x.cfloat(), x.cfloat().type())", "Tensor.type(x, x.cdouble().type())",
    ],
)  # fmt: skip
def test_calls_give_pytorch_s_values(call):
    def run(library):
        x, y = library.rand(2, 2, 3)
        return eval(f"torch.{call}", {"torch": library, "np": np, "x": x, "y": y})

    compare(run)
