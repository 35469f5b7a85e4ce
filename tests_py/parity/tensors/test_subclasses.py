"""A subclass's tensor lives as long, and makes the same Parameter, as in PyTorch."""

import copy
import gc
import weakref

import pytest

from parity.support.side_by_side import compare

HOLDERS = {
    "a graph, as a leaf": lambda T, x: x.requires_grad_() + 1,
    "a graph, as a constant": lambda T, x: T.ones(2, requires_grad=True) * x,
    "a view": lambda T, x: x[0],
    "a gradient": lambda T, x: (y := T.ones(2), setattr(y, "grad", x))[0],
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_slots_last_and_del_waits_while_the_tensor_is_held(holder):
    def run(T):
        events = []

        class Labelled(T.Tensor):
            __slots__ = ("label",)
            __torch_function__ = T._C._disabled_torch_function_impl

            def __del__(self):
                events.append(f"deleted {self.label}")

        x = T.Tensor._make_subclass(Labelled, T.ones(2))
        x.label, reference = "x", weakref.ref(x)
        held = HOLDERS[holder](T, x)
        del x
        gc.collect()
        events.append(reference().label)
        del held
        return [*events, reference() is None]

    compare(run)


def test_a_parameter_keeps_its_datas_class():
    def run(T):
        class Image(T.Tensor):
            def new_empty(self, *size):  # PyTorch's deepcopy asks for it.
                return T.empty(*size).as_subclass(Image)

        module = T.nn.Module()
        module.weight = T.nn.Parameter(T.ones(2).as_subclass(Image))
        (module.weight * 3).sum().backward()
        T.optim.SGD(module.parameters(), 0.5).step()
        twin = copy.deepcopy(module).double()
        return [
            [type(w).__name__, type(w * 2).__name__, isinstance(w, T.nn.Parameter), repr(w), w]
            for w in (*module.parameters(), *twin.parameters())
        ], isinstance(module.weight * 2, T.nn.Parameter)

    compare(run)


def test_adding_what_is_no_number_in_place_leaves_the_name_alone():
    def run(T):
        class Image(T.Tensor):
            pass

        class Offset:
            def __radd__(self, other):
                return "reflected"

        results = []
        for x in (T.ones(2), T.ones(2).as_subclass(Image), T.nn.Parameter(T.ones(2), False)):
            with pytest.raises(TypeError):
                x += None
            results.append(x.tolist())
            x += Offset()
            results.append(x)
        return results

    compare(run)


def test_a_function_that_returns_its_input_keeps_the_class():
    def run(T):
        class Image(T.Tensor):
            pass

        class Reversed(T.autograd.Function):
            forward = staticmethod(lambda ctx, x: x)
            backward = staticmethod(lambda ctx, gradient: -gradient)

        x = T.ones(2).as_subclass(Image).requires_grad_()
        y = Reversed.apply(x)
        y.sum().backward()
        return [type(y).__name__, y.data_ptr() == x.data_ptr(), x.grad.tolist()]

    compare(run)


@pytest.mark.parametrize("layer", ["RNN", "GRU", "LSTM", "RNNCell", "GRUCell", "LSTMCell"])
def test_recurrent_layers_keep_the_class(layer):
    def run(T):
        class Signal(T.Tensor):
            pass

        T.manual_seed(0)
        output = getattr(T.nn, layer)(2, 3)(T.ones(4, 2).as_subclass(Signal))[0]
        return [type(output).__name__, output.as_subclass(T.Tensor)]

    compare(run)
