"""The package's modules import each other in one direction."""

import ast
import graphlib
import pickle
from pathlib import Path

import pytest

import gotensor

PACKAGE = Path(gotensor.__file__).parent
PATHS = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported(node):
    """The modules that code imports when it runs, inside functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for name in (f"{node.module}.{alias.name}" for alias in node.names):
            yield name if name in PATHS or name == "gotensor._C" else node.module
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


@pytest.fixture(scope="module")
def graph():
    return {
        name: {*imported(ast.parse(path.read_text()))} & PATHS.keys() - {name}
        for name, path in PATHS.items()
    }


def test_there_is_no_import_circle(graph):
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("gotensor._tensor.printing") < order.index("gotensor._tensor")


def test_only_the_launcher_imports_the_rules_for_old_programs(graph):
    users = {name for name in graph if any(x.startswith("gotensor.legacy") for x in graph[name])}
    assert {name.split(".")[1] for name in users} == {"_launcher", "legacy"}


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        ("_alias", "install_as_torch", gotensor.install_as_torch),
        ("_apply", "apply", gotensor.apply),
        ("_asarray", "asarray", gotensor.asarray),
        ("_interop", "from_dlpack", gotensor.from_dlpack),
        ("_legacy_types", "is_tensor", gotensor.is_tensor),
        ("_printing", "set_printoptions", gotensor.set_printoptions),
        ("_recompute", "recompute", gotensor.recompute),
        ("_torch_version", "TorchVersion", gotensor.torch_version.TorchVersion),
        ("_typeinfo", "finfo", gotensor.finfo),
        ("autograd", "grad", gotensor.autograd.grad),
        ("nn.modules._sync_batchnorm", "SyncBatchNorm", gotensor.nn.SyncBatchNorm),
    ],
)
def test_a_stored_pickle_finds_what_has_moved(module, name, value):
    assert pickle.loads(f"cgotensor.{module}\n{name}\n.".encode()) is value
