"""Decides whether an observation is as good an answer as PyTorch's."""

import copy
from typing import Any

import numpy as np
import torch

from .observing import TORCH, Case, Leaf, Seen, last, rebuild

TOLERANCES = {  # (rtol, atol) of torch.testing.assert_close; other dtypes are exact
    "bfloat16": (1.6e-2, 1e-5),
    **dict.fromkeys(("float16", "complex32"), (1e-3, 1e-5)),
    **dict.fromkeys(("float32", "complex64"), (1.3e-6, 1e-5)),
    **dict.fromkeys(("float64", "complex128", "float", "complex"), (1e-7, 1e-7)),
}
# Ops that may report any of several tied elements, with the position of `dim`.
TIES = dict.fromkeys(("sort", "argsort", "mode", "median", "nanmedian"), 1)
TIES |= {"topk": 2, "kthvalue": 2}


def invariants(case: Case, x: Any, out: list[Any]) -> dict[str, Any]:
    """What all correct answers share, for ops with more than one; otherwise nothing."""
    name, (args, kwargs) = last(case.op.name), case.inputs
    if name in TIES and not kwargs.get("stable") and (len(out) == 2 or name == "argsort"):
        dim = args[TIES[name]] if len(args) > TIES[name] else kwargs.get("dim", -1)
        x, index = np.atleast_1d(x), out[-1]
        index = np.expand_dims(index, dim) if index.ndim < x.ndim else index
        valid = (index >= 0).all() and np.diff(np.sort(index, dim), axis=dim).all()
        picked = np.take_along_axis(x, index, dim)
        return {"values": out[:-1], "indexed elements": picked, "indices valid": valid}
    if name not in ("svd", "qr", "eigh", "eig", "eigvals"):
        return {}
    a, *rest = (m.astype(np.complex128) for m in out)

    def adjoint(m: Any) -> Any:
        return m.conj().swapaxes(-1, -2)

    if name == "svd":
        s, k = rest[0], rest[0].shape[-1]
        v = rest[1] if case.op.name == "svd" else adjoint(rest[1])
        product = a[..., :k] * s[..., None, :] @ adjoint(v[..., :k])
        return {"S": s, "U S V*": product, "U* U": adjoint(a) @ a, "V* V": adjoint(v) @ v}
    if name == "qr":
        return {"|R|": abs(rest[0]), "Q R": a @ rest[0], "Q* Q": adjoint(a) @ a}
    # The slanted key keeps the members of a conjugate pair apart under rounding.
    order = np.argsort(a.real + 0.37 * a.imag)
    found = {"L": a if name == "eigh" else np.take_along_axis(a, order, -1)}
    for v in rest:
        found["V L V^-1"] = v * a[..., None, :] @ np.linalg.inv(v)
        found["V* V"] = adjoint(v) @ v if name == "eigh" else np.linalg.norm(v, axis=-2)
    return found


def comparable(case: Case, seen: Seen) -> Seen:
    """The parts of an observation whose values are to be compared."""
    leaves = {path: leaf for path, leaf in seen.items() if leaf.dtype not in ("", "NoneType")}
    out = [leaf for path, leaf in leaves.items() if path.startswith("result")]
    x = case.expected.get("args[0]", Leaf("")).values
    if found := invariants(case, x, [leaf.values for leaf in out]):
        leaves = {path: leaf for path, leaf in leaves.items() if not path.startswith("result")}
        leaves |= {path: Leaf("", out[0].dtype, np.asarray(v)) for path, v in found.items()}
    return leaves


def tolerance(op: Any, dtype: str, device: str) -> tuple[float, float]:
    """The usual tolerance, widened by the database's overrides for this op."""
    rtol, atol = TOLERANCES[dtype]
    for info in op.decorators:
        if getattr(info, "device_type", None) in (None, "cpu", device):
            for decorator in getattr(info, "decorators", [info]):
                if type(decorator).__name__ in ("precisionOverride", "toleranceOverride"):
                    wider = {last(key): v for key, v in decorator.d.items()}.get(dtype, 0)
                    rtol = max(rtol, getattr(wider, "rtol", 0))
                    atol = max(atol, getattr(wider, "atol", wider))
    return rtol, atol


def in_float64(case: Case, path: str) -> Any:
    """PyTorch's answer for the same inputs in double precision, or None if it has none."""

    def widen(x: Any) -> Any:
        if isinstance(x, torch.Tensor) and (x.is_floating_point() or x.is_complex()):
            return x.to(torch.promote_types(x.dtype, torch.float64))
        return x

    try:
        seen = TORCH.observe(case, *rebuild(copy.deepcopy(case.inputs), widen))
        return comparable(case, seen)[path].values
    except (RuntimeError, TypeError, ValueError, KeyError):
        return None


def is_more_accurate(case: Case, path: str, want: Leaf, got: Any) -> bool:
    """Whether a half-precision result is PyTorch's own double-precision one, rounded.

    PyTorch's CPU rounds some operators' steps to the half type, where gotensor rounds once.
    """
    if want.dtype not in ("float16", "bfloat16") or (exact := in_float64(case, path)) is None:
        return False
    rounded = torch.as_tensor(exact).to(getattr(torch, want.dtype)).float().numpy()
    return bool(np.allclose(got, rounded, *TOLERANCES[want.dtype], equal_nan=True))


def rounding_allowance(case: Case, path: str, want: Leaf) -> float:
    """A few times PyTorch's own rounding error, measured by rerunning it in float64.

    Without this, summing in another order (or more accurately) would count as wrong.
    """
    exact = in_float64(case, path)
    if exact is None or exact.shape != want.values.shape:
        return 0.0
    error = abs(exact - want.values)
    finite = np.isfinite(error)
    limit = TOLERANCES[want.dtype][0] ** 0.5 * np.max(abs(want.values), initial=0, where=finite)
    return float(min(4 * np.max(error, initial=0, where=finite), limit))


def difference(case: Case, seen: Seen, device: str) -> str:
    """Describe the first way in which `seen` is not PyTorch's answer, if any."""
    for path, want in case.expected.items():
        if (kind := seen.get(path, Leaf("nothing")).kind) != want.kind:
            return f"{path}: expected {want.kind}, got {kind}"
    if case.shape_only:
        return ""
    try:
        actual = comparable(case, seen)
    except (IndexError, np.linalg.LinAlgError) as error:
        return f"result is not a valid answer: {error}"
    for path, want in comparable(case, case.expected).items():
        a, b = actual[path].values, want.values
        if a.shape != b.shape:
            return f"{path}: expected {b.shape} values, got {a.shape}"
        same = a == b
        if not same.all() and want.dtype in TOLERANCES:
            rtol, atol = tolerance(case.op, want.dtype, device)
            if not (same := np.isclose(a, b, rtol, atol, equal_nan=True)).all():
                atol += rounding_allowance(case, path, want)
                same = np.isclose(a, b, rtol, atol, equal_nan=True)
        if not same.all() and not is_more_accurate(case, path, want, a):
            at = tuple(np.argwhere(~same)[0].tolist())
            return (
                f"{path} at {at}: expected {b[at]}, got {a[at]} ({(~same).sum()}/{b.size} differ)"
            )
    return ""
