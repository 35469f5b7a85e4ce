"""TorchScript's decorators, under the private path from which libraries import them."""

from gotensor.jit import Final, export, ignore, is_scripting, unused

__all__ = ["Final", "export", "ignore", "is_scripting", "unused"]

_copy_to_script_wrapper = _overload = _overload_method = export
