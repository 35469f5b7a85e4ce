"""What a checkpoint may name when it isn't trusted: things that only hold data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pickle import UnpicklingError
from typing import Any

from gotensor import _C
from gotensor._errors import coded
from gotensor._launcher.alias import torch_name
from gotensor._tensor import legacy_types
from gotensor.serialization._names import Name, names_of

_PATHS = "Path PosixPath PurePath PurePosixPath PureWindowsPath"
_BY_MODULE = {
    "_codecs": "encode",
    "argparse": "Namespace",
    "builtins": "bool bytearray bytes complex dict float frozenset int list range set slice tuple",
    "collections": "Counter OrderedDict defaultdict deque",
    "datetime": "date datetime time timedelta timezone",
    "pathlib": _PATHS,
    "pathlib._local": _PATHS,
    "types": "SimpleNamespace",
    "torch": "Size Tensor device",
    "torch._C": "Generator",
    "torch._tensor": "_rebuild_from_type_v2",
    "torch._utils": "_rebuild_parameter _rebuild_parameter_with_state _rebuild_sparse_tensor "
    "_rebuild_tensor _rebuild_tensor_v2 _rebuild_tensor_v3 _rebuild_meta_tensor_no_storage",
    "torch.nn.parameter": "Parameter",
    "torch.serialization": "_get_layout",
    "torch.torch_version": "TorchVersion",
    "torch.storage": "TypedStorage UntypedStorage _load_from_bytes",
}
PLAIN: set[Name] = {
    *((module, name) for module, names in _BY_MODULE.items() for name in names.split()),
    *(
        (home, name)
        for home in ("torch", "torch.cuda")
        for name in legacy_types.STORAGE_NAMES.values()
    ),
    *((cls.__module__.replace("gotensor", "torch"), cls.__name__) for cls in _C._legacy_types),
    *(("torch", n) for n, v in vars(_C).items() if isinstance(v, _C.dtype | _C.memory_format)),
}


def refusal(what: str) -> Exception:
    error = UnpicklingError(
        f"the checkpoint {what}, and loading that could run code. If you trust the file, pass "
        f"weights_only=False, or allow classes by serialization.add_safe_globals"
    )
    return coded("untrusted-checkpoint", error)


# NumPy's own functions would read a file's bytes as pointers, given the right dtype.
def _dtype(code: Any, *flags: object) -> Any:
    import numpy as np

    dtype = np.dtype(code, copy=True)
    if dtype.kind not in "biufcSU" or dtype.names:
        raise refusal(f"holds NumPy values of dtype {dtype}")
    return dtype


def _array(*placeholders: object) -> Any:
    import numpy as np

    return np.empty(0)


def _from_buffer(data: Any, dtype: Any, shape: Any, order: Any) -> Any:
    import numpy as np

    return np.frombuffer(data, _dtype(dtype)).reshape(shape, order=order).copy("K")


def _scalar(dtype: Any, data: bytes | str) -> Any:
    if dtype.itemsize == 0:
        return _dtype(dtype).type()
    return _from_buffer(data.encode("latin1") if isinstance(data, str) else data, dtype, 1, "C")[0]


NUMPY: dict[Name, Callable[..., Any]] = {("numpy", "dtype"): _dtype, ("numpy", "ndarray"): _array}
for _core in ("numpy.core", "numpy._core"):
    NUMPY[f"{_core}.multiarray", "_reconstruct"] = _array
    NUMPY[f"{_core}.multiarray", "scalar"] = _scalar
    NUMPY[f"{_core}.numeric", "_frombuffer"] = _from_buffer

_Entry = Callable[..., Any] | tuple[Callable[..., Any], str]
_added: list[_Entry] = []


def added() -> dict[str, object]:
    """What the program has allowed, by dotted name."""
    found: dict[str, object] = {}
    for entry in _added:
        if isinstance(entry, tuple):
            found[entry[1]] = entry[0]
        else:
            found[f"{torch_name(entry.__module__)}.{entry.__qualname__}"] = entry
            found.update(dict.fromkeys(map(".".join, names_of(entry)), entry))
    return found


def add_safe_globals(safe_globals: Iterable[_Entry]) -> None:
    """Let `load` use these classes and functions. A pair gives one with its name in the file."""
    _added.extend(entry for entry in safe_globals if entry not in _added)


def get_safe_globals() -> list[_Entry]:
    """What `add_safe_globals` has allowed."""
    return list(_added)


def clear_safe_globals() -> None:
    """Forget what `add_safe_globals` has allowed."""
    _added.clear()


@contextmanager
def safe_globals(safe_globals: Iterable[_Entry]) -> Iterator[None]:
    """Like `add_safe_globals`, for the length of a `with` block."""
    new = [entry for entry in safe_globals if entry not in _added]
    add_safe_globals(new)
    try:
        yield
    finally:
        _added[:] = [entry for entry in _added if entry not in new]
