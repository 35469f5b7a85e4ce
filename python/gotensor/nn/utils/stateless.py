"""The older home of `func.functional_call`."""

from gotensor.func import functional_call

__all__ = ["functional_call"]
