"""Runs a snippet on gotensor or on PyTorch, and describes what came of it in comparable terms.

A snippet must give a value, unless it ends in a mark such as `# raises TypeError`. Otherwise a
mistake in it would pass, since both libraries would raise.
"""

import ast
import builtins
import contextlib
import importlib
import warnings

import numpy as np
import pytest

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


def split_mark(snippet):
    """The snippet's code, and the class of exception that its mark names, or None."""
    code, _, name = snippet.partition("  # raises ")
    return code, getattr(builtins, name) if name else None


def class_raised(call, *args):
    """The class of the exception that a call must raise. An unknown name is the test's mistake."""
    with pytest.raises(Exception) as caught:
        call(*args)
    if isinstance(caught.value, AttributeError | NameError | SyntaxError):
        raise caught.value
    return caught.type


@contextlib.contextmanager
def last_step(library, code):
    """Runs all but the last statement, and gives a function that runs that one."""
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
    *before, last = ast.parse(code).body
    if isinstance(last, ast.Expr):
        step = compile(ast.Expression(last.value), code, "eval")
    else:
        step = compile(ast.Module([last], []), code, "exec")
    library.manual_seed(0)
    with warnings.catch_warnings(action="ignore"):
        try:
            exec(compile(ast.Module(before, []), code, "exec"), names)
            yield lambda: eval(step, names)
        finally:
            library.set_default_tensor_type(library.FloatTensor)


def refusal(library, code):
    """The class of the exception that the last statement must raise."""
    with last_step(library, code) as step:
        return class_raised(step)


def outcome(library, snippet, form="{}"):
    """A description of the last expression, or the class of exception that the mark demands.

    The snippet's code takes the place of `{}` in `form`.
    """
    code, expected = split_mark(snippet)
    code = form.replace("{}", code)
    if expected:
        with last_step(library, code) as step, pytest.raises(expected) as caught:
            step()
        assert caught.type is expected, library.__name__
        return expected
    assert isinstance(ast.parse(code).body[-1], ast.Expr), "the snippet must end in a value"
    with last_step(library, code) as step:
        value = step()
    return describe(library, value)
