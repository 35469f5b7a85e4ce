"""Carries the launcher's settings into a child interpreter, which finds this file on PYTHONPATH.

Any Python on the machine may inherit that variable, so only the parent's own environment acts.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

folder = os.path.dirname(__file__)
package = os.path.dirname(os.path.dirname(folder))
sys.path[:] = [entry for entry in sys.path if entry != folder]


def load(name: str) -> "ModuleType":
    # Importing the package would start Go in children that never use it, a fork server among them.
    from importlib.machinery import ModuleSpec, SourceFileLoader

    module = type(sys)(f"gotensor.{name}")
    module.__file__ = os.path.join(package, *name.split(".")) + ".py"
    loader = SourceFileLoader(module.__name__, module.__file__)
    module.__spec__ = ModuleSpec(module.__name__, loader, origin=module.__file__)
    loader.exec_module(module)
    sys.modules[module.__name__] = module
    return module


settings = [value for name, value in os.environ.items() if name.startswith("GOTENSOR_")]
if sys.prefix in settings and "gotensor._launcher.children" not in sys.modules:
    load("_loading.after_import")
    children = load("_launcher.children")
    children.apply_flags_on_import()
    if children.inherits(children.AS_TORCH):
        load("_launcher.alias").add_finder()
    if children.inherits(children.LEGACY):
        load("legacy._async").install()
        load("legacy._neighbours").install()

# Run the sitecustomize that this one hid. If there is none, `site` ignores the ImportError.
del sys.modules[__name__]
__import__(__name__)
