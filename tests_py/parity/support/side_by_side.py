"""Running the same seeded code in both libraries."""

import collections
import warnings

import numpy as np
import torch

import gotensor


def evaluate(library, expression):
    scope = {"torch": library, "nn": library.nn, "F": library.nn.functional}
    scope |= {"randn": library.randn, "rand": library.rand, "randint": library.randint}
    scope |= {"OrderedDict": collections.OrderedDict, "init": library.nn.init}
    return eval(expression, scope | vars(library.nn))


def plain(value):
    """Turns nested tensors into nested pairs of dtype and array."""
    if hasattr(value, "detach"):
        return str(value.dtype), value.detach().numpy()
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def assert_alike(ours, theirs, tolerance):
    if isinstance(theirs, np.ndarray):
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)
    elif isinstance(theirs, list | tuple):
        for our_item, their_item in zip(ours, theirs, strict=True):
            assert_alike(our_item, their_item, tolerance)
    else:
        assert ours == theirs


def compare(run, tolerance=1e-5):
    """Compares run's results, its kinds of warning, and where it leaves the generator."""
    outcomes = []
    for library in (gotensor, torch):
        library.manual_seed(7)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = plain(run(library))
        outcomes.append([result, {w.category for w in caught}, library.rand(2).tolist()])
    assert_alike(*outcomes, tolerance)


def compare_quietly(run, tolerance=1e-5):
    """For where PyTorch warns of its own workings: prototypes, slow paths and deprecations."""

    def quiet(library):
        with warnings.catch_warnings(action="ignore"):
            return run(library)

    compare(quiet, tolerance)


def forward_and_backward(library, module_text, inputs_text):
    module = evaluate(library, module_text)
    first, *others = evaluate(library, f"[{inputs_text}]")
    if first.is_floating_point():
        first.requires_grad_()
    outputs = module(first.clone(), *others)
    output = outputs[0] if isinstance(outputs, tuple) else outputs
    output.backward(library.rand(output.shape, dtype=output.dtype))
    gradients = [first.grad, *(parameter.grad for parameter in module.parameters())]
    return repr(module), module.state_dict(), outputs, gradients
