"""gotensor's private members leave a subclass every name that PyTorch leaves it."""

import dis
import importlib
import pkgutil
import re
from types import FunctionType

import pytest

import gotensor

# These are in pickles, whose keys stay as they are.
PICKLED = {
    "Odds": {"_given"},
    "Weights": {"_given", "_num_events"},
    "Covariance": {"_unbroadcasted_scale_tril"},
    "LowRankMultivariateNormal": {
        *("_diagonal", "_factor", "_inner_factor", "_weighted", "_unbroadcasted_scale_tril")
    },
    "_Dependent": {"_known"},
    "DistributedDataParallel": {"_averages_next", "_used", "_watched"},
}
# PyTorch has these, with the same meaning, in some of the subclasses.
RAISED_TO_A_BASE = {"LRScheduler": {"_get_closed_form_lr"}, "Odds": {"_param"}}


def names(cls):
    """A class's own members, and the attributes that its methods assign."""
    methods = [member for member in vars(cls).values() if isinstance(member, FunctionType)]
    steps = [step for method in methods for step in dis.get_instructions(method)]
    return {*vars(cls), *(step.argval for step in steps if step.opname == "STORE_ATTR")}


def twins(package):
    """Each class in a package that PyTorch has at the same path, with PyTorch's."""
    root = importlib.import_module(f"gotensor.{package}")
    inner = pkgutil.walk_packages(root.__path__, f"{root.__name__}.")
    for path in [root.__name__, *(module.name for module in inner)]:
        try:
            theirs = importlib.import_module(path.replace("gotensor", "torch"))
        except ModuleNotFoundError:
            continue
        for name, cls in vars(importlib.import_module(path)).items():
            twin = getattr(theirs, name, None)
            if isinstance(cls, type) and isinstance(twin, type):
                yield cls, twin


@pytest.mark.parametrize("package", ["nn", "optim", "distributions", "utils.data"])
def test_a_private_name_is_pytorchs_or_mangled_or_ends_in_an_underscore(package):
    pairs = {(cls, twin) for cls, twin in twins(package) if not issubclass(cls, gotensor.Tensor)}
    assert len(pairs) > 15
    taken = set()
    for cls, twin in pairs:
        theirs = set().union(*map(names, twin.__mro__))
        for base in cls.__mro__:
            if not base.__module__.startswith(f"gotensor.{package}"):
                continue
            owner = base.__name__
            allowed = theirs | PICKLED.get(owner, set()) | RAISED_TO_A_BASE.get(owner, set())
            plain = (name for name in names(base) - allowed if "__" not in name)
            taken |= {f"{owner}.{name}" for name in plain if re.fullmatch("_.*[^_]", name)}
    assert not taken
