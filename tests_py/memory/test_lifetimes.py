"""Memory returns with the last reference, and a tensor keeps one Python object."""

import gc
import sys
import weakref

import numpy as np
import pytest

import gotensor
from gotensor.autograd import Function

COUNT = 1 << 16
BYTES = 4 * COUNT


@pytest.fixture
def blocks():
    """Counts the tensors of COUNT floats made since, with the cycle collector off."""
    gc.collect()
    gc.disable()
    start = gotensor._C._host_bytes_in_use()
    yield lambda: round((gotensor._C._host_bytes_in_use() - start) / BYTES)
    gc.enable()


class Tagged(gotensor.Tensor):
    pass


class Keeps(Function):
    """Doubles a tensor, and lets the caller put things in the context."""

    @staticmethod
    def forward(ctx, x, keep):
        result = x * 2
        keep(ctx, x, result)
        return result

    @staticmethod
    def backward(ctx, gradient):
        return gradient * 2, None


def leaf():
    return gotensor.ones(COUNT, requires_grad=True)


@pytest.mark.parametrize(
    "holder",
    [
        lambda t: t,
        lambda t: t[:1],
        lambda t: t.detach(),
        lambda t: t.storage(),
        lambda t: t.untyped_storage(),
        lambda t: t.numpy()[:1],
        lambda t: gotensor.from_numpy(t.numpy()),
    ],
)
def test_memory_returns_with_its_last_holder(blocks, holder):
    held = holder(gotensor.ones(COUNT))
    assert blocks() == 1
    del held
    assert blocks() == 0


def test_small_tensors_return_too(blocks):
    many = [gotensor.ones(64) for _ in range(4096)]
    assert blocks() >= 4
    del many
    assert blocks() == 0


def test_a_graph_keeps_only_what_backward_needs(blocks):
    w = leaf()
    loss = ((w + 1) * 2 - 3).exp().sum()
    assert blocks() == 2
    loss.backward()
    w.grad = None
    assert blocks() == 1
    del w, loss
    assert blocks() == 0


def test_a_graph_with_writes_to_views_needs_no_collector(blocks):
    result = leaf() * 1
    result[1:].exp_()
    result.retain_grad()
    result.sum().backward(retain_graph=True)
    del result
    assert blocks() == 0


def test_failed_calls_leak_nothing(blocks):
    w = leaf()
    w.register_hook(lambda g: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        w.exp().sum().backward()
    with pytest.raises(IndexError):
        (w * 2)[gotensor.arange(COUNT) + 1]
    with pytest.raises(TypeError):
        gotensor.FloatTensor([0.0] * COUNT + [None])
    del w
    gc.collect()
    assert blocks() == 0


def test_calls_keep_no_reference_to_their_arguments():
    tensor, sizes, array = gotensor.ones(2), [2, 1], np.ones(2)
    watched = (tensor, sizes, array, gotensor.Tensor, gotensor.float64)

    def counts_after_calls():
        for _ in range(100):
            tensor.add_(1).view(sizes).to(gotensor.float64), gotensor.cat([tensor, tensor])
            gotensor.tensor(array), gotensor.from_numpy(array), tensor[sizes[1:]], tensor.dtype
        return [sys.getrefcount(item) for item in watched]

    assert counts_after_calls() == counts_after_calls()


def test_an_array_lives_as_long_as_a_tensor_over_it():
    array = np.ones(3)
    alive, view = weakref.ref(array), gotensor.from_numpy(array)[1:]
    del array
    assert alive() is not None
    del view
    assert alive() is None


def test_a_tensor_has_one_object(device):
    w = gotensor.ones(2, device=device, requires_grad=True)
    result = w * 2
    result.sum().backward()
    assert w.grad is w.grad
    assert result.grad_fn is result.grad_fn
    assert result[0]._base is result
    assert result.add_(1) is result.contiguous() is result.to(device) is result


def test_attributes_and_class_last_as_long_as_the_tensor():
    w = gotensor.ones(2, requires_grad=True)
    w.grad = Tagged([1, 2])
    w.grad.note = ["kept"]
    gc.collect()
    assert (type(w.grad), w.grad.note) == (Tagged, ["kept"])


def test_a_weak_reference_dies_with_the_tensor_and_not_before():
    w, deaths = gotensor.ones(2, requires_grad=True), []
    w.grad = gotensor.ones(2)
    alive = weakref.ref(w.grad, deaths.append)
    gc.collect()
    assert alive() is w.grad
    w.grad = None
    assert (alive(), deaths) == (None, [alive])


def test_a_tensor_found_through_a_weak_reference_outlives_its_owner():
    w = gotensor.ones(2, requires_grad=True)
    w.grad = gotensor.tensor([3.0, 4])
    alive = weakref.ref(w.grad)
    found = alive()
    del w
    gc.collect()
    assert found.tolist() == [3, 4]


def test_a_new_tensor_inherits_nothing_from_a_dead_one():
    old = gotensor.ones(1)
    old.note = 1
    alive = weakref.ref(old)
    del old
    assert vars(gotensor.ones(1)) == {}
    assert alive() is None


def test_operators_pass_a_subclass_on():
    tagged = Tagged([1, 2])
    assert {type(t) for t in (tagged + 1, gotensor.ones(2) * tagged, tagged[0])} == {Tagged}
    assert type(tagged.as_subclass(gotensor.Tensor) + 1) is gotensor.Tensor


def test_a_subclass_is_finalized_with_its_values_intact():
    finalized = []

    class Noisy(gotensor.Tensor):
        def __del__(self):
            finalized.append(self.tolist())

    tensor = Noisy([5])
    del tensor
    assert finalized == [[5]]


def cycle_through_an_attribute():
    tensor = gotensor.ones(COUNT)
    tensor.itself = tensor


def cycle_through_a_leafs_hook():
    w = leaf()
    w.register_hook(lambda g: w)


def cycle_through_a_results_hook():
    result = leaf() * 2
    result.register_hook(lambda g: result)


def cycle_through_a_hook_upstream():
    middle = leaf() * 2
    loss = middle.exp().sum()
    middle.register_hook(lambda g: loss)


def cycle_through_a_context():
    Keeps.apply(leaf(), lambda ctx, x, result: setattr(ctx, "result", result))


def cycle_through_a_saved_output():
    Keeps.apply(leaf(), lambda ctx, x, result: ctx.save_for_backward(x, result))


def cycle_through_a_gradients_attribute():
    w = leaf()
    w.sum().backward()
    w.grad.owner = w


def cycle_through_a_module():
    module = gotensor.nn.Linear(COUNT, 1)
    module.weight.register_hook(lambda g: g * module.out_features)
    module(gotensor.ones(COUNT)).backward()


def cycle_through_a_hook_far_upstream():
    loss = leaf()[:1].clone()
    loss.register_hook(lambda g: loss)
    for _ in range(5000):
        loss = loss + 1


@pytest.mark.parametrize("make", [f for name, f in globals().items() if name.startswith("cycle_")])
def test_a_cycle_is_collected(blocks, make):
    make()
    gc.collect()
    gc.collect()
    assert blocks() == 0


def test_the_collector_spares_a_hook_that_a_live_graph_needs():
    def make():
        w = gotensor.ones(1, requires_grad=True)
        w.scale = 5
        w.register_hook(lambda g: seen.append(g.item() * w.scale))
        return (w * 2).sum()

    seen = []
    loss = make()
    gc.collect()
    loss.backward()
    assert seen == [10]


def test_a_deep_graph_is_walked_and_freed_without_recursion(blocks):
    w = gotensor.ones(1, requires_grad=True)
    result = w
    for _ in range(1_000_000):
        result = result + w
    result.backward()
    assert w.grad.item() == 1_000_001
    w.note = leaf()  # Goes only once the graph has let go of w.
    del result, w
    assert blocks() == 0


def test_a_long_chain_of_python_references_is_freed(run_python):
    run_python("""
        import gotensor

        class Keeps(gotensor.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.x = x
                return x + 1

        link, result = None, gotensor.ones(1, requires_grad=True)
        for _ in range(50_000):
            result, previous, link = Keeps.apply(result), link, gotensor.ones(1)
            link.previous = previous
        del result, previous, link
        assert gotensor._C._host_bytes_in_use() < 10_000
    """)


def test_a_long_chain_of_borrowed_memory_is_freed(run_python):
    run_python("""
        import gotensor

        link = gotensor.ones(1)
        for _ in range(200_000):
            link = gotensor.from_dlpack(link)
        del link
        assert gotensor._C._host_bytes_in_use() == 0
    """)


def test_a_functions_gradients_go_as_the_pass_moves_on():
    in_use = []

    class Copy(gotensor.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x.clone()

        @staticmethod
        def backward(ctx, gradient):
            in_use.append(gotensor._C._host_bytes_in_use())
            return gradient.clone()

    result = leaf()
    for _ in range(10):
        result = Copy.apply(result)
    result.sum().backward()
    assert in_use[-1] == in_use[1]
