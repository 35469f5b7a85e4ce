"""Runs a snippet on gotensor or on PyTorch, and describes what came of it in comparable terms."""

import ast
import importlib
import warnings

import numpy as np

from support.samples import as_array


def snippets(text):
    """The lines of a block of text."""
    return [line.strip() for line in text.splitlines() if line.strip()]


def describe(library, value):
    """A value as plain data: a tensor by its dtype, shape, strides, elements and requires_grad."""
    if library.is_tensor(value):
        steps = [step for step, size in zip(value.stride(), value.shape, strict=True) if size > 1]
        return {
            "dtype": str(value.dtype),
            "shape": tuple(value.shape),
            "strides": steps if value.numel() else [],
            "values": repr(as_array(value).tolist()),
            "requires_grad": value.requires_grad,
        }
    if type(value) in (list, tuple):
        return [describe(library, item) for item in value]
    return repr(value).replace("gotensor", "torch")


def outcome(library, snippet):
    """A description of the snippet's last expression, or the class of the exception it raised."""
    names = {
        "T": library,
        "F": importlib.import_module(f"{library.__name__}.nn.functional"),
        "np": np,
        "x": library.tensor([[0.0, 1, 2], [3, 4, 5]]),
        "v": library.tensor([1.0, 2, 3]),
        "w": library.tensor([1.0, 2, 3], requires_grad=True),
        "i": library.tensor([1, 0, 2]),
        "mask": library.tensor([True, False, True]),
        "cube": library.arange(24).reshape(2, 3, 4),
        "scalar": library.tensor(2.0),
        "empty": library.zeros(0, 3),
    }
    program = ast.parse(snippet)
    last = ast.Expression(program.body.pop().value)
    library.manual_seed(0)
    with warnings.catch_warnings(action="ignore"):
        try:
            exec(compile(program, snippet, "exec"), names)
            value = eval(compile(last, snippet, "eval"), names)
        except Exception as error:
            return type(error)
        finally:
            library.set_default_tensor_type(library.FloatTensor)
    return describe(library, value)
