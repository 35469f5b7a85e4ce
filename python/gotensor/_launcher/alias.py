"""Makes `torch`, `torchvision` and their submodules other names for gotensor's own modules.

Child interpreters load this file before the package, so it imports gotensor only on demand.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from importlib.machinery import ModuleSpec
    from importlib.metadata import Distribution, DistributionFinder
    from types import ModuleType

__all__ = ["install_as_torch"]

_VISION = "gotensor.vision"


def install_as_torch() -> None:
    """Make `import torch` give gotensor, here and in the interpreters that this one starts.

    `torchvision` is the real one if that is installed, and otherwise `gotensor.vision`. From then
    on gotensor's modules and classes have PyTorch's names, and `__version__` is that of the
    PyTorch release whose behaviour gotensor follows.

    Raises RuntimeError if PyTorch has been imported.
    """
    import gotensor
    from gotensor._launcher import children

    if (taken := sys.modules.get("torch")) not in (None, gotensor):
        raise RuntimeError(
            f"install_as_torch() must run before PyTorch is imported, but `torch` is already "
            f"{taken!r}: call it earlier, or start the program with `python -m gotensor`"
        )
    become_torch()
    children.pass_on(children.AS_TORCH)


def become_torch() -> None:
    """Take the name in this interpreter. Importing the distribution `torch` calls this."""
    add_finder()
    if _FINDER.has_renamed:
        return
    import gotensor
    from gotensor._launcher.naming import take_torch_names
    from gotensor.torch_version import TORCH_VERSION

    gotensor.__version__ = TORCH_VERSION
    _FINDER.has_renamed = True
    # The modules are in the order in which their imports ended.
    for name, module in sys.modules.copy().items():
        if name.partition(".")[0] == "gotensor":
            take_torch_names(name, module, _served_name)


def add_finder() -> None:
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
        _hide_built_in_vision()


def _hide_built_in_vision() -> None:
    """A library that finds `torchvision` expects all of it, so only imports get ours."""
    import importlib.util

    look_up = importlib.util.find_spec

    def find_spec(name: str, package: str | None = None) -> ModuleSpec | None:
        return None if name == "torchvision" and _serves_vision() else look_up(name, package)

    importlib.util.find_spec = find_spec


def _found_by_others(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    others = (finder for finder in sys.meta_path if finder is not _FINDER)
    return next(filter(None, (finder.find_spec(name, path) for finder in others)), None)


def _serves_vision() -> bool:
    """Whether `torchvision` means gotensor's own. Beside PyTorch the real one isn't ours to use."""
    if _FINDER not in sys.meta_path:
        return True
    if (loaded := sys.modules.get("torchvision")) is not None:
        return getattr(loaded.__spec__, "loader", None) is _FINDER or loaded is sys.modules.get(
            _VISION
        )
    real = _found_by_others("torchvision", None)
    return real is None or real.origin is None


def own_name(name: str) -> str:
    """Turn "torch.nn" into "gotensor.nn", and leave the names of other packages as they are."""
    package, dot, rest = name.partition(".")
    if name == "functorch":
        return "gotensor._transforms.functorch"
    if package == "torchvision" and _serves_vision():
        return f"{_VISION}{dot}{rest}"
    return f"gotensor{dot}{rest}" if package == "torch" else name


def torch_name(name: str) -> str:
    """The name that PyTorch or torchvision has for one of gotensor's modules."""
    for ours, theirs in ((_VISION, "torchvision"), ("gotensor", "torch")):
        if name == ours or name.startswith(f"{ours}."):
            return theirs + name.removeprefix(ours)
    return name


def _served_name(name: str) -> str:
    """`torch_name`, except where that name is the real torchvision's."""
    return theirs if own_name(theirs := torch_name(name)) == name else name


class _TorchImporter:
    """Finds and loads `torch.x` by importing `gotensor.x`, and answers for torch's metadata."""

    has_renamed = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith("gotensor.") and self.has_renamed:
            return self._renaming_spec(name, path)
        if (ours := own_name(name)) == name:
            return None
        from importlib.machinery import ModuleSpec
        from importlib.util import find_spec

        if (own := find_spec(ours)) is None:
            # None passes the question on, and an editable PyTorch would answer it.
            if _found_by_others(name, path):
                message = f"No module named {name!r}: gotensor doesn't have it"
                raise ModuleNotFoundError(message, name=name)
            return None
        spec = ModuleSpec(name, self, origin=own.origin)  # type: ignore[arg-type]
        spec.submodule_search_locations = own.submodule_search_locations
        return spec

    def _renaming_spec(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        from gotensor._launcher.naming import take_torch_names
        from gotensor._loading.after_import import followed_by

        spec = _found_by_others(name, path)
        return followed_by(spec, lambda: take_torch_names(name, sys.modules[name], _served_name))

    def create_module(self, spec: ModuleSpec) -> None:
        # Returning the module would overwrite its __spec__, so importlib gets a placeholder.
        __import__(own_name(spec.name))

    def exec_module(self, placeholder: ModuleType) -> None:
        sys.modules[placeholder.__name__] = sys.modules[own_name(placeholder.__name__)]
        become_torch()

    def get_code(self, name: str) -> object:
        """For `python -m torch.x`."""
        from importlib.util import find_spec

        return find_spec(own_name(name)).loader.get_code(own_name(name))  # type: ignore[union-attr]

    def find_distributions(self, context: DistributionFinder.Context) -> Iterator[Distribution]:
        # An installer asks about particular folders, and must learn only what is in them.
        if (context.name or "torch").lower() == "torch" and context.path is sys.path:
            from gotensor._launcher.distribution import InMemory

            yield InMemory()


_FINDER = _TorchImporter()
