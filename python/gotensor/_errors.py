"""Names that programs import, for work that gotensor can't do."""

from collections.abc import Callable
from typing import NoReturn


def refusing(name: str, reason: str) -> Callable[..., NoReturn]:
    """A function that raises NotImplementedError, whatever it is given."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(f"{name} isn't supported, since {reason}")

    refuse.__name__ = refuse.__qualname__ = name.rpartition(".")[2]
    refuse.__doc__ = f"Raise NotImplementedError, since {reason}."
    return refuse
