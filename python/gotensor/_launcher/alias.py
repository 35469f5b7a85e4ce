"""Makes `torch`, `torchvision` and their submodules other names for gotensor's own modules.

Child interpreters load this file before the package, so it imports gotensor only on demand.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

__all__ = ["install_as_torch"]

_PACKAGES = {"torchvision": "gotensor.vision", "torch": "gotensor"}


def install_as_torch() -> None:
    """Make `import torch` give gotensor, here and in the interpreters that this one starts.

    `torchvision` becomes `gotensor.vision`. From then on `__version__` is that of the PyTorch
    release whose behaviour gotensor follows. Raises RuntimeError if PyTorch has been imported.
    """
    import gotensor
    from gotensor._launcher import children

    if (taken := sys.modules.get("torch")) not in (None, gotensor):
        raise RuntimeError(
            f"install_as_torch() must run before PyTorch is imported, but `torch` is already "
            f"{taken!r}: call it earlier, or start the program with `python -m gotensor`"
        )
    add_finder()
    _publish()
    children.pass_on(children.AS_TORCH)


def add_finder() -> None:
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def own_name(name: str) -> str:
    """Turn "torch.nn" into "gotensor.nn", and leave the names of other packages as they are."""
    package, dot, rest = name.partition(".")
    return f"{_PACKAGES.get(package, package)}{dot}{rest}"


def torch_name(name: str) -> str:
    """The reverse of `own_name`."""
    for theirs, ours in _PACKAGES.items():
        if name == ours or name.startswith(f"{ours}."):
            return theirs + name.removeprefix(ours)
    return name


def _publish() -> None:
    import gotensor
    from gotensor.torch_version import TORCH_VERSION

    gotensor.__version__ = TORCH_VERSION
    # Importing a second name rebinds the parent's attribute, which may be a function by now
    # (`autograd.gradcheck`). A name that is already listed is never imported.
    for name, module in sys.modules.copy().items():
        if name.partition(".")[0] == "gotensor":
            sys.modules[torch_name(name)] = module


class _TorchImporter:
    """Finds and loads `torch.x` by importing `gotensor.x`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in _PACKAGES:
            return None
        from importlib.machinery import ModuleSpec
        from importlib.util import find_spec

        if (own := find_spec(own_name(name))) is None:
            # None passes the question on, and an editable PyTorch would answer it.
            if any(other.find_spec(name, path) for other in sys.meta_path if other is not self):
                message = f"No module named {name!r}: gotensor doesn't have it"
                raise ModuleNotFoundError(message, name=name)
            return None
        spec = ModuleSpec(name, self, origin=own.origin)  # type: ignore[arg-type]
        spec.submodule_search_locations = own.submodule_search_locations
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        # Returning the module would overwrite its __spec__, so importlib gets a placeholder.
        __import__(own_name(spec.name))

    def exec_module(self, placeholder: ModuleType) -> None:
        sys.modules[placeholder.__name__] = sys.modules[own_name(placeholder.__name__)]
        _publish()


_FINDER = _TorchImporter()
