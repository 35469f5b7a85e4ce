"""`__torch_function__` sees the calls that it sees in PyTorch, with the same functions."""

import importlib
import inspect
import threading

import numpy as np
import pytest
import torch

import gotensor
from support.outcomes import last_step, snippets

each_library = pytest.mark.parametrize("T", [gotensor, torch], ids=lambda T: T.__name__)


def part(T, name):
    return importlib.import_module(f"{T.__name__}.{name}")


def recorder(T):
    class Recorder(part(T, "overrides").TorchFunctionMode):
        def __init__(self):
            self.names = []

        def __torch_function__(self, func, types, args=(), kwargs=None):
            self.names.append(part(T, "overrides").resolve_name(func))
            return func(*args, **(kwargs or {}))

    return Recorder()


def outsider(result):
    class Outsider:
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            return result(func, types, args, kwargs or {})

    return Outsider()


CALLS = snippets("""
    x + 1, 1 + x, x - 1, 1 - x, x * 2, 2 * x, x / 2, x // 2, 2 // x, x % 2, 2 % x, 2**x, x @ v
    -x, +x, abs(x), x == x, x != x, x < x, x >= 1, i & i, 1 & i, ~i, i << 1
    x.__iadd__(1), x.__itruediv__(2), i.__iand__(1), i.__imod__(2), x.__setitem__(0, 1)
    x[0], len(x), x.shape, x.T, w.grad, w.requires_grad, x._version, setattr(w, "grad", v)
    T.ones(2), T.tensor([1]), T.as_tensor(i), T.cat([v, v]), T.linalg.norm(x), T.fft.fft(v)
    T.einsum("ij", x), T.atleast_2d(v), T.broadcast_tensors(x, v), T.tensordot(x, v, 1)
    F.softmax(x, 0), F.relu6(x), F.linear(x, x), F.gelu(x), F.sigmoid(x), F.layer_norm(x, (3,))
    F.dropout(x), F.pad(x, (1, 1)), F.cross_entropy(x, i[:2]), F.normalize(x), F.embedding(i, x.T)
    w.sum().backward(), repr(x), x.numpy(), 1 in x, x.new(1), x.type(), x.untyped_storage()
    T.nn.init.normal_(x), T.nn.init.constant_(x, 1)
    T.is_tensor(x), hash(x), T.get_default_dtype(), T.is_grad_enabled(), T.FloatTensor(1)
    x.as_subclass(T.Tensor), T.nn.Parameter(x), T.from_numpy(np.ones(1))
""")


@pytest.mark.parametrize("code", CALLS)
def test_a_mode_sees_each_call_once(code):
    def seen(T):
        with last_step(T, code) as step, recorder(T) as mode:
            step()
        return mode.names

    assert seen(gotensor) == seen(torch)


def python_functions():
    overridable = torch.overrides.get_overridable_functions()[torch.nn.functional]
    names = {f.__name__.lstrip("_") for f in overridable if inspect.isfunction(f)}
    return sorted(names & {*gotensor.nn.functional.__all__})


@pytest.mark.parametrize("name", python_functions())
def test_an_object_takes_over_each_function_of_nn(name):
    function = getattr(gotensor.nn.functional, name)
    other = outsider(lambda func, types, args, kwargs: func)
    required = [p for p in inspect.signature(function).parameters.values() if p.default is p.empty]
    assert function(*[other] * len(required)) is function


@each_library
def test_an_object_is_found_wherever_a_tensor_may_be(T):
    x, F = T.ones(2), part(T, "nn.functional")
    other = outsider(lambda func, types, args, kwargs: func)
    assert T.add(x, other) is T.add(x, other=other) is T.add
    assert T.cat([x, other]) is T.cat
    assert x.matmul(other) == x @ other == T.Tensor.matmul
    assert x[other] == x[0, other] == T.Tensor.__getitem__
    assert F.layer_norm(x, (2,), weight=other) is F.layer_norm
    assert F.conv2d(x, other) is T.conv2d
    assert T.einsum("i,i", [x, other]) is T.einsum
    assert T.autograd.grad(other, x) is T.autograd.grad


@each_library
def test_an_override_gets_optional_arguments_by_keyword(T):
    other = outsider(lambda func, types, args, kwargs: (types, args, kwargs))
    types, args, kwargs = part(T, "nn.functional").leaky_relu(other, 0.5)
    assert (types, args) == ((type(other),), (other,))
    assert kwargs == {"negative_slope": 0.5, "inplace": False}


@each_library
def test_classes_are_asked_from_the_left_but_before_their_bases(T):
    asked = []

    class Base:
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            asked.append(cls.__name__)
            return NotImplemented

    class Derived(Base):
        def __radd__(self, other):
            return "reflected"

    other = outsider(lambda *call: asked.append("other") or NotImplemented)
    with pytest.raises(TypeError):
        T.stack([other, Base(), Base(), Derived()])
    assert asked == ["other", "Derived", "Base"]
    assert T.ones(1) + Derived() == "reflected"


@each_library
def test_a_subclass_wraps_the_default(T):
    class Unit(T.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            result = super().__torch_function__(func, types, args, kwargs)
            if isinstance(result, Unit) and func is not T.Tensor.__repr__:
                result.last = func.__name__
            return result

    class Sibling(T.Tensor):
        pass

    leaf = T.ones(2, 2, requires_grad=True)
    x = leaf.as_subclass(Unit)
    assert [y.last for y in (x * 2, T.exp(x), x.t())] == ["mul", "exp", "t"]
    assert {type(y) for y in (*x.max(0), *x.unbind(), x.data, x.detach() + np.ones(2))} == {Unit}
    part(T, "nn.functional").relu(x * 3).sum().backward()
    assert type(leaf.grad) is T.Tensor and leaf.grad.tolist() == [[3, 3], [3, 3]]
    with T._C.DisableTorchFunctionSubclass():
        assert type(x * 2) is T.Tensor
    with pytest.raises(TypeError):
        T.add(x, T.ones(1).as_subclass(Sibling))


@each_library
def test_modes_nest_and_belong_to_their_thread(T):
    with recorder(T) as outer, recorder(T) as inner:
        T.ones(1)
        other = threading.Thread(target=T.zeros, args=(1,))
        other.start()
        other.join()
        with T._C.DisableTorchFunction():
            T.empty(1)
        with pytest.raises(RuntimeError):
            T.eye(-1)
    T.rand(1)
    assert outer.names == inner.names == ["torch.ones", "torch.eye"]


@each_library
def test_a_program_makes_its_own_function_overridable(T):
    overrides = part(T, "overrides")
    function = overrides.wrap_torch_function(lambda x: (x,))(lambda x: "plain")
    other = outsider(lambda func, types, args, kwargs: func)
    assert (function(T.ones(1)), function(other)) == ("plain", function)
    parameter = T.nn.Parameter(T.ones(1))
    assert overrides.has_torch_function([1, other]) and not overrides.has_torch_function(
        [parameter]
    )
    assert overrides.is_tensor_like(other) and not overrides.is_tensor_like(np.ones(1))
    assert overrides.is_tensor_method_or_property(T.Tensor.add)
    assert not overrides.is_tensor_method_or_property(T.add)
    assert T.add in overrides.get_overridable_functions()[T]
    assert T.is_tensor in overrides.get_ignored_functions()


@each_library
def test_a_redispatched_function_shows_its_inner_calls(T):
    overrides, F, seen = part(T, "overrides"), part(T, "nn.functional"), []

    class Inner(T.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            seen.append(func.__name__)
            return overrides.redispatch_function(func, types, args, kwargs)

    F.tanhshrink(T.ones(1).as_subclass(Inner))
    assert seen == ["tanhshrink", "tanh", "sub"]
