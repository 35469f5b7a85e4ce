"""Makes one call in either library, and records what came of it."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch

NUMPY_CARRIER = {"bfloat16": "float32", "complex32": "complex64"}
# Entries whose samples hold the first two arguments in the opposite order.
SWAPPED = r"(einsum|where|polygamma(\..*)?|embedding(_bag)?|normal\.number_mean)$"
# Entries whose samples hold two factors of the one (low-rank) argument.
FACTORED = r"(svd_lowrank|pca_lowrank|linalg\.pinv\.singular)$"


class Leaf(NamedTuple):
    """One part of an observation: `kind` must match exactly, `values` closely."""

    kind: str
    dtype: str = ""
    values: Any = None


Seen = dict[str, Leaf]


@dataclasses.dataclass
class Case:
    """One call of one form of an op, and what PyTorch made of it."""

    op: Any
    target: str  # such as "linalg.svd" or "Tensor.add_"
    inputs: Any  # (args, kwargs)
    label: str
    inplace: bool = False
    differentiate: Callable[[Any], Any] | None = None
    shape_only: bool = False
    expected: Seen = dataclasses.field(default_factory=dict)
    raises: str = ""


def last(name: object) -> str:
    return str(name).rpartition(".")[2]


def walk(x: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield `x` and everything nested in it, each with its path."""
    yield path, x
    if isinstance(x, (list, tuple, dict)):
        for key, item in x.items() if isinstance(x, dict) else enumerate(x):
            yield from walk(item, f"{path}[{key}]")


def rebuild(x: Any, change: Callable[[Any], Any]) -> Any:
    """Copy nested arguments, passing everything but the containers through `change`."""
    if type(x) in (list, tuple):
        return type(x)(rebuild(item, change) for item in x)
    if isinstance(x, dict):
        return {key: rebuild(item, change) for key, item in x.items()}
    if isinstance(x, slice):
        return slice(*rebuild((x.start, x.stop, x.step), change))
    return change(x)


@dataclasses.dataclass
class Library:
    """PyTorch or the candidate, reached only through the API they share."""

    module: Any
    device: str = "cpu"

    def upload(self, array: Any, dtype: str) -> Any:
        t = self.module.tensor(np.array(array, NUMPY_CARRIER.get(dtype, dtype), order="C"))
        t = t.to(getattr(self.module, dtype)) if dtype in NUMPY_CARRIER else t
        return t if self.device == "cpu" else t.to(self.device)

    def download(self, t: Any) -> Leaf:
        dtype, layout = last(t.dtype), last(getattr(t, "layout", "strided"))
        kind = f"{dtype}{list(t.shape)}"
        if layout != "strided":
            kind, t = f"{kind} {layout}", t.to_dense()
        for step in ("detach", "cpu", "resolve_conj", "resolve_neg"):
            t = getattr(t, step)() if hasattr(t, step) else t
        if dtype in NUMPY_CARRIER:
            t = t.to(getattr(self.module, NUMPY_CARRIER[dtype]))
        return Leaf(kind, dtype, np.array(t.numpy()))

    def convert(self, case: Case) -> Any:
        """Make this library's copy of a sample, keeping strides and shared storage."""
        module = self.module
        made: dict[int, Any] = {}
        storages: dict[tuple[int, str], Any] = {}

        def tensor(t: torch.Tensor) -> Any:
            dtype, storage = last(t.dtype), t.untyped_storage()
            key, size = (storage.data_ptr(), dtype), storage.nbytes() // t.element_size()
            if not t.numel() or not hasattr(module.Tensor, "as_strided"):
                return self.upload(TORCH.download(t).values, dtype)
            if key not in storages:
                whole = t.is_contiguous() and t.numel() == size
                source = t if whole else t.as_strided((size,), (1,), 0)
                storages[key] = self.upload(TORCH.download(source).values, dtype)
                if whole:
                    return storages[key]
            return storages[key].as_strided(tuple(t.shape), t.stride(), t.storage_offset())

        def change(x: Any) -> Any:
            if isinstance(x, torch.Tensor):
                if id(x) not in made:
                    made[id(x)] = tensor(x).requires_grad_() if x.requires_grad else tensor(x)
                return made[id(x)]
            if isinstance(x, (torch.dtype, torch.layout, torch.memory_format)):
                return getattr(module, last(x))
            if isinstance(x, torch.device):
                return module.device(self.device)
            if isinstance(x, torch.Size):
                return module.Size(list(x))
            if isinstance(x, torch.nn.PairwiseDistance):
                return module.nn.PairwiseDistance(x.norm, x.eps, x.keepdim)
            if dataclasses.is_dataclass(x) and not isinstance(x, type):
                fields = rebuild(dataclasses.asdict(x), change)
                return getattr(module.nn, type(x).__name__)(**fields)
            return self.device if isinstance(x, str) and x == "cpu" else x

        args, kwargs = rebuild(case.inputs, change)
        if case.op.name == "tensor_split" and self.device != "cpu":  # indices stay on the CPU
            args = (args[0], *Library(module).convert(case)[0][1:])
        return args, kwargs

    def call(self, case: Case, args: Any, kwargs: Any) -> Any:
        if re.match(FACTORED, case.op.full_name):
            args = (args[0] @ args[1].mT, *args[2:])
        if case.target.startswith("Tensor."):
            member = getattr(args[0], last(case.target))
            is_property = not callable(attrgetter(case.target)(torch))
            return member if is_property else member(*args[1:], **kwargs)
        if re.match(rf"(.*\.)?{SWAPPED}", case.op.full_name):
            args = (args[1], args[0], *args[2:])
        kwargs = {**kwargs, "inplace": True} if case.inplace else kwargs
        return attrgetter(case.target)(self.module)(*args, **kwargs)

    def tensors(self, x: Any, path: str = "") -> dict[str, Any]:
        return {p: t for p, t in walk(x, path) if isinstance(t, self.module.Tensor)}

    def observe(self, case: Case, args: Any, kwargs: Any) -> Seen:
        """Make the call and record its result, its inputs afterwards and its gradients."""
        inputs = self.tensors(args, "args") | self.tensors(kwargs, "kwargs")
        out = self.call(case, args, kwargs)
        seen = {path: self.download(t) for path, t in inputs.items()}
        for path, x in walk(out, "result"):
            if isinstance(x, self.module.Tensor):
                seen[path] = self.download(x)
                if self.device != "cpu" and "args[0]" in inputs and x.device != args[0].device:
                    seen[path] = Leaf(f"a tensor on {x.device}")
                if case.differentiate:
                    seen[f"{path}.requires_grad"] = Leaf(str(x.requires_grad))
            elif isinstance(x, (list, tuple)):
                seen[path] = Leaf(f"{'list' if isinstance(x, list) else 'tuple'} of {len(x)}")
            else:
                seen[path] = Leaf(type(x).__name__, type(x).__name__, np.array(x))
        wanted = [last(path) for path in case.expected if path.startswith("field.")]
        for field in wanted or getattr(out, "__match_args__", []):
            places = [i for i, x in enumerate(out) if x is getattr(out, field, None)]
            seen[f"field.{field}"] = Leaf(f"result{places}")
        if case.inplace:
            seen["result is input"] = Leaf(str(out is args[0]))
        if case.differentiate:
            seen |= self.gradients(case.differentiate(out), inputs)
        return seen

    def gradients(self, out: Any, inputs: dict[str, Any]) -> Seen:
        outputs = [t for t in self.tensors(out).values() if t.requires_grad]
        leaves = {path: t for path, t in inputs.items() if t.requires_grad}
        if not outputs or not leaves:
            return {}
        rng, cotangents, seen = np.random.default_rng(0), [], {}
        for t in outputs:
            real, imag = rng.standard_normal((2, *t.shape))
            dtype = last(t.dtype)
            cotangent = real + 1j * imag if "complex" in dtype else real
            cotangents.append(self.upload(cotangent, dtype))
        grads = self.module.autograd.grad(
            outputs, [*leaves.values()], cotangents, allow_unused=True
        )
        for (path, t), grad in zip(leaves.items(), grads, strict=True):
            zero = self.upload(np.zeros(t.shape), last(t.dtype))  # says the same as None
            seen[f"gradient of {path}"] = self.download(zero if grad is None else grad.clone())
        return seen


TORCH = Library(torch)
