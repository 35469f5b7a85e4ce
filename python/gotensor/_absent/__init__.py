"""Stand-ins for what gotensor lacks, so that libraries which only import those names can load.

`table.py` lists them. Using one raises NotImplementedError.
"""

from abc import ABCMeta
from functools import cache
from typing import Any

from gotensor._absent.table import FEATURES
from gotensor._errors import refusing

# For each module and name, why it is absent and whether it can be called.
NAMES = {
    (module, name.removeprefix("@")): (reason, name.startswith("@"))
    for reason, modules in FEATURES.items()
    for module, names in modules.items()
    for name in names.split()
}
_LISTED = [module.split(".") for module, _ in NAMES if not module.startswith("ops.")]
MODULES = {".".join(path[: end + 1]) for path in _LISTED for end in range(len(path))}


class AbsentClass(ABCMeta):
    """A class that can be subclassed and tested for, but has no instances that do anything."""

    _reason: str
    _is_description: bool

    def __call__(cls, *args: object, **kwargs: object) -> Any:
        if "_reason" in vars(cls) and cls._is_description:
            return super().__call__()
        refusing(cls.__name__, cls._reason)()

    def __getitem__(cls, parameters: object) -> type:
        return cls

    def __getattr__(cls, name: str) -> Any:
        # Libraries put an enum's members in default arguments and in tables.
        if name.startswith("_") or "_reason" not in vars(cls):
            raise AttributeError(f"type object {cls.__name__!r} has no attribute {name!r}")
        setattr(cls, name, refusing(f"{cls.__name__}.{name}", cls._reason))
        return getattr(cls, name)


def _accept_registration(*args: object, **kwargs: object) -> Any:
    """Only the absent feature would read it. The result can decorate, and changes nothing."""
    return lambda decorated: decorated


@cache
def _class(name: str, reason: str, is_description: bool) -> type:
    """One class serves each module that has this name."""
    home = next(
        module for (module, other), (why, _) in NAMES.items() if (other, why) == (name, reason)
    )
    members = {
        "_reason": reason,
        "_is_description": is_description,
        "__module__": f"torch.{home}".rstrip("."),
    }
    return AbsentClass(name, (), members | {"__doc__": f"Absent, since {reason}."})


@cache
def _stand_in(module: str, name: str) -> Any:
    reason, can_be_called = NAMES[module, name]
    if name.lstrip("_")[0].isupper() and not name.isupper():
        return _class(name, reason, can_be_called)
    return (
        _accept_registration if can_be_called else refusing(f"{module}.{name}".lstrip("."), reason)
    )


def find(module: str, name: str) -> Any:
    """The stand-in for a name in a module such as "cuda", or None if the table has none."""
    return _stand_in(module, name) if (module, name) in NAMES else None
