"""A compiled or a traced function can be copied, pickled and inspected as the function could."""

import copy
import functools
import inspect
import pickle

import pytest

import gotensor as torch
from gotensor import nn

each_wrapper = pytest.mark.parametrize(
    "wrap", [torch.compile, torch.trace, torch.trace(frozen=True)]
)


@torch.compile
def compiled(x):
    return -x


@torch.trace
def traced(x):
    return -x


class Negation:
    @torch.trace(frozen=True)
    def frozen(self, x):
        return -x


def plain(x):
    return -x


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("fn", [compiled, traced, Negation.frozen])
def test_a_decorated_function_is_pickled_by_its_name(fn):
    assert pickled(fn) is fn


@each_wrapper
@pytest.mark.parametrize("fn", [plain, functools.partial(plain), Negation().frozen])
def test_any_other_is_pickled_with_its_function(wrap, fn):
    assert pickled(wrap(fn))(torch.ones(1)).item() == -1


@each_wrapper
@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled])
def test_a_copy_of_a_model_uses_its_own_weights(wrap, duplicate):
    model, x = nn.Linear(1, 1, bias=False), torch.ones(1)
    model.forward = wrap(model.forward)
    before = model(x).item()
    twin = duplicate(model)
    nn.init.constant_(twin.weight, 5)
    assert (model(x).item(), twin(x).item()) == (before, 5)


@each_wrapper
def test_inspect_sees_the_function(wrap):
    async def serve(request, *, size=1):
        """Answers."""

    def batches():
        yield

    serve.route = "/"
    assert inspect.iscoroutinefunction(wrap(serve)) and inspect.isgeneratorfunction(wrap(batches))
    assert inspect.signature(wrap(serve)) == inspect.signature(serve)
    assert (wrap(serve).__doc__, wrap(serve).route) == ("Answers.", "/")


@each_wrapper
def test_a_keyword_can_be_called_self(wrap):
    assert wrap(lambda self: -self)(self=torch.ones(1)).item() == -1


@each_wrapper
def test_a_function_mode_sees_only_the_functions_own_calls(wrap):
    class Noting(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.append(func.__name__)
            return func(*args)

    seen, x, fn = [], torch.ones(1), wrap(torch.neg)
    with Noting():
        fn(x), fn(x)
    assert seen == ["neg", "neg"]


def test_an_interruption_as_a_listing_begins_leaves_later_calls_their_graphs(monkeypatch):
    def interrupted(*args, begin=torch._C._begin_listing):
        begin(*args)
        raise KeyboardInterrupt

    fn = torch.trace(plain)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(torch._C, "_begin_listing", interrupted)
        fn(torch.ones(1))
    fn(torch.ones(1))
    assert "neg" in str(fn.graph)


@each_wrapper
@pytest.mark.parametrize(
    "fn", [torch.neg, staticmethod(plain), Negation().frozen, Negation.frozen, lambda self, x: -x]
)
def test_an_attribute_of_a_class_takes_self_only_if_the_function_would(wrap, fn):
    class Owner:
        negate = wrap(fn)

    assert Owner().negate(torch.ones(1)).item() == -1
