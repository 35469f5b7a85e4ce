"""Carries install_as_torch() into a child interpreter, which finds this file on PYTHONPATH.

Any Python on the machine may inherit that variable, so only the parent's own environment acts.
"""

import os
import sys

folder = os.path.dirname(__file__)
sys.path[:] = [entry for entry in sys.path if entry != folder]

if os.environ.get("GOTENSOR_AS_TORCH") == sys.prefix and "gotensor._alias" not in sys.modules:
    from importlib.machinery import SourceFileLoader

    # Importing the package would start Go in children that never use it, a fork server among them.
    alias = type(sys)("gotensor._alias")
    alias.__file__ = os.path.join(os.path.dirname(folder), "_alias.py")
    SourceFileLoader(alias.__name__, alias.__file__).exec_module(alias)
    sys.modules[alias.__name__] = alias
    alias.add_finder()

# Run the sitecustomize that this one hid. If there is none, `site` ignores the ImportError.
del sys.modules[__name__]
__import__(__name__)
