"""Puts back what Python and the packages around PyTorch have removed, as each is imported.

Child interpreters load this file before the package, so it imports that only on demand.
"""

from __future__ import annotations

import sys
from functools import cache, partial, wraps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

_NUMPY_NAMES = {
    "Inf": "inf", "Infinity": "inf", "NAN": "nan", "NaN": "nan", "PINF": "inf", "infty": "inf",
    "alltrue": "all", "sometrue": "any", "cumproduct": "cumprod", "product": "prod",
    "round_": "round", "trapz": "trapezoid", "row_stack": "vstack", "mat": "asmatrix",
    "bool8": "bool_", "complex_": "complex128", "float_": "float64", "int0": "intp",
    "string_": "bytes_", "unicode_": "str_",
}  # fmt: skip
_NUMPY_TYPES = {
    "bool": bool, "complex": complex, "float": float, "int": int, "long": int, "object": object,
    "str": str, "unicode": str,
}  # fmt: skip
_PILLOW_NAMES = {"ANTIALIAS": "LANCZOS", "CUBIC": "BICUBIC", "LINEAR": "BILINEAR"}


@cache
def is_installed(file: str) -> bool:
    """Whether a file is Python's or an installed package's, and so not the program's own."""
    import os
    import sysconfig

    homes = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    homes.append(os.path.dirname(os.path.dirname(__file__)))
    return "-packages/" in file or file.startswith(("<frozen", *(f"{home}/" for home in homes)))


def _add(module: ModuleType, **names: Any) -> None:
    for name, value in names.items():
        vars(module).setdefault(name, value)


def _collections(collections: ModuleType) -> None:
    from collections import abc

    _add(collections, **{name: vars(abc)[name] for name in abc.__all__ if name in vars(abc)})


def _time(time: Any) -> None:
    _add(time, clock=time.process_time)


def _fractions(fractions: ModuleType) -> None:
    from math import gcd

    _add(fractions, gcd=gcd)


def _inspect(inspect: Any) -> None:
    from collections import namedtuple

    spec = namedtuple("spec", "args varargs keywords defaults")
    _add(inspect, ArgSpec=spec, getargspec=lambda f: spec(*inspect.getfullargspec(f)[:4]))


def _summing_generators(modern: Callable[..., Any], a: Any, *args: Any, **kwargs: Any) -> Any:
    from types import GeneratorType

    return sum(a) if isinstance(a, GeneratorType) else modern(a, *args, **kwargs)


def _joining_iterators(modern: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if args and not hasattr(args[0], "__getitem__"):
        args = list(args[0]), *args[1:]
    return modern(*args, **kwargs)


def _making_ragged(modern: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if kwargs.get("copy") is False and sys.modules["numpy"].__version__ >= "2":
        kwargs["copy"] = None  # It meant: only where needed.
    try:
        return modern(*args, **kwargs)
    except ValueError:
        if len(args) != 1 or kwargs.get("dtype") is not None:
            raise
    return modern(*args, **kwargs | {"dtype": object})


_NUMPY_RULES = {
    "sum": _summing_generators,
    **dict.fromkeys(("stack", "hstack", "vstack", "dstack", "column_stack"), _joining_iterators),
    **dict.fromkeys(("array", "asarray", "asanyarray"), _making_ragged),
}


def _numpy(numpy: Any) -> None:
    import math

    members, missing = vars(numpy), numpy.__getattr__
    restored = {old: members[new] for old, new in _NUMPY_NAMES.items() if new in members}
    restored |= _NUMPY_TYPES | {"NINF": -math.inf, "math": math, "asscalar": lambda a: a.item()}
    # Libraries know NumPy's functions by identity and rely on their errors, so they keep them.
    modern = {name: members.pop(name) for name in _NUMPY_RULES}
    old = {name: _under(_NUMPY_RULES[name], function) for name, function in modern.items()}

    def attribute(name: str) -> Any:
        if name in modern:
            frame = sys._getframe().f_back
            return (modern if not frame or is_installed(frame.f_code.co_filename) else old)[name]
        return restored[name] if name in restored else missing(name)

    members["__getattr__"] = attribute
    members["__dir__"] = partial(lambda listed: [*listed(), *modern], numpy.__dir__)


def _under(rule: Callable[..., Any], modern: Callable[..., Any]) -> Callable[..., Any]:
    return wraps(modern)(lambda *args, **kwargs: rule(modern, *args, **kwargs))


def _pillow(package: Any) -> None:
    _add(package, PILLOW_VERSION=package.__version__)


def _pillow_images(image: Any) -> None:
    _add(image, **{old: getattr(image, new) for old, new in _PILLOW_NAMES.items()})


def _yaml(yaml: Any) -> None:
    def safely(modern: Callable[..., Any], stream: Any, Loader: Any = yaml.SafeLoader) -> Any:
        return modern(stream, Loader)

    yaml.load, yaml.load_all = _under(safely, yaml.load), _under(safely, yaml.load_all)


def _attrs(attr: Any) -> None:
    def converting(modern: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return modern(*args, **{"converter" if k == "convert" else k: v for k, v in kwargs.items()})

    attr.ib = attr.attr = attr.attrib = _under(converting, attr.attrib)


def _scipy(scipy: Any) -> None:
    def attribute(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        from gotensor.legacy import _scipy_misc

        return _scipy_misc.find(name)

    # What is left of the real module only warns that it is going.
    misc = scipy.misc = sys.modules["scipy.misc"] = type(sys)("scipy.misc")
    vars(misc).update(__getattr__=attribute, __all__=_SCIPY_MISC.split())


_SCIPY_MISC = "bytescale comb factorial fromimage imread imresize imrotate imsave logsumexp toimage"


def _scipy_ndimage(ndimage: ModuleType) -> None:
    _add(ndimage, imread=lambda *args, **kwargs: sys.modules["scipy.misc"].imread(*args, **kwargs))


_PATCHES: dict[str, Callable[[Any], None]] = {
    "collections": _collections,
    "fractions": _fractions,
    "inspect": _inspect,
    "time": _time,
    "attr": _attrs,
    "numpy": _numpy,
    "PIL": _pillow,
    "PIL.Image": _pillow_images,
    "scipy": _scipy,
    "scipy.ndimage": _scipy_ndimage,
    "yaml": _yaml,
}


@cache
def install() -> None:
    after_import = sys.modules["gotensor._loading.after_import"].after_import
    for name in _PATCHES:
        after_import(name, partial(lambda name: _PATCHES[name](sys.modules[name]), name))
