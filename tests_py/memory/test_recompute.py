"""Dropping a tensor's memory, and computing its value again."""

import gc
import threading

import pytest

import gotensor as torch
from gotensor import nn


def in_use():
    gc.collect()
    return torch._C._host_bytes_in_use()


def test_a_dropped_tensor_comes_back_with_its_views(device):
    x = torch.randn(4, 4, device=device)
    with torch.recompute():
        y = (x @ x).relu_().add(torch.tensor([1.0, 2, 3, 4], device=device)).softmax(0)
    row, expected = y[1], y.tolist()
    for _ in range(2):
        assert y.drop_() is y
        assert not y.is_allocated and not row.is_allocated
        assert y.shape == (4, 4)
        assert row.tolist() == expected[1]
        assert y.is_allocated


def test_dropping_frees_the_memory_and_keeps_no_temporary():
    x = torch.randn(1000)
    before = in_use()
    with torch.recompute():
        y = (x * 2).exp() + 1
    assert in_use() == before + y.nbytes
    y.drop_()
    assert in_use() == before
    assert torch.equal(y, (x * 2).exp() + 1)
    del x, y
    assert in_use() == before - 4000


def test_random_values_come_back_and_the_generator_stays(device):
    with torch.recompute():
        y = nn.functional.dropout(torch.randn(40, device=device)) + torch.rand(1, device=device)
    expected = y.tolist()
    y.drop_()
    torch.manual_seed(5)
    assert y.tolist() == expected
    following = torch.rand(2, device=device)
    torch.manual_seed(5)
    assert torch.equal(following, torch.rand(2, device=device))


def test_side_effects_are_not_repeated():
    layer = nn.BatchNorm1d(3)
    with torch.recompute():
        y = layer(torch.randn(5, 3))
    expected, mean = y.tolist(), layer.running_mean.tolist()
    assert (y.drop_().tolist(), layer.running_mean.tolist()) == (expected, mean)


CHANGES = [
    lambda x: x.add_(1),
    lambda x: x.data.mul_(2),
    lambda x: x[:1].zero_(),
    lambda x: x.normal_(),
    lambda x: x.index_fill_(0, torch.tensor([0]), 5),
    lambda x: x.numpy().fill(3),
]


@pytest.mark.parametrize("made_inside", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_input_is_an_error(change, made_inside):
    with torch.recompute(made_inside):
        x = torch.ones(3)
    with torch.recompute():
        y = (x * 2).sin()
    y.drop_()
    change(x)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="input has been modified"):
            y.sum()


def test_what_could_not_come_back_is_not_dropped():
    x = torch.ones(2)
    with torch.recompute():
        stale, written, shared = x * 2, torch.ones(2), torch.ones(2)
    x.add_(1)
    written.add_(1)
    array = shared.numpy()
    cases = [(x, "recompute"), (stale, "input"), (written, "modified"), (shared, "NumPy")]
    for tensor, cause in cases:
        with pytest.raises(RuntimeError, match=cause):
            tensor.drop_()
    assert [stale.tolist(), written.tolist(), array.tolist()] == [[2, 2], [2, 2], [1, 1]]


def test_backward_through_dropped_layers_gives_the_same_gradients_in_little_memory():
    layers = [nn.Sequential(nn.Linear(16, 16), nn.Tanh(), nn.Dropout(0.0)) for _ in range(50)]
    parameters, x = [p for layer in layers for p in layer.parameters()], torch.randn(2000, 16)

    def run(drops):
        start, values, peaks = in_use(), [x], []
        with torch.recompute(drops):
            for layer in layers:
                values.append(layer(values[-1]))
                values[-1].register_hook(lambda _: peaks.append(torch._C._host_bytes_in_use()))
                if drops and len(values) > 2:
                    values[-2].drop_()
        gradients = torch.autograd.grad(values[-1].sum(), parameters)
        assert values[10].is_allocated != drops
        return [gradient.tolist() for gradient in gradients], max(peaks) - start

    (expected, whole), (found, dropped) = run(False), run(True)
    assert found == expected
    assert dropped < whole / 4


def test_a_long_chain_is_computed_and_freed():
    with torch.recompute():
        x = torch.zeros(1)
        for _ in range(20_000):
            x = x + 1
    assert x.drop_().item() == 20_000


def test_backward_frees_what_it_borrowed_while_other_threads_may_run():
    # The layers are large enough for their kernels to release the GIL, and no hook is in between.
    layers, peaks = [nn.Linear(128, 128) for _ in range(30)], []
    layers[0].weight.register_hook(lambda _: peaks.append(in_use()))
    with torch.recompute():
        value = layers[0](torch.randn(4096, 128)).tanh()
        for layer in layers[1:]:
            before, value = value, layer(value).tanh()
            before.drop_()
    seen, done = [], threading.Event()

    def watch():
        while not done.wait(0.001):
            seen.append(torch._C._host_bytes_in_use())

    start, watcher = in_use(), threading.Thread(target=watch)
    watcher.start()
    value.sum().backward()
    done.set()
    watcher.join()
    assert max(seen + peaks) - start < 15 * value.nbytes


@pytest.mark.filterwarnings("ignore:.*resiz")
def test_an_input_that_its_operator_enlarged_comes_back_whole(device):
    with torch.recompute():
        x = torch.arange(9.0, device=device)
        result = torch.vstack([x[1:], x[:-1]], out=x[1:])
    expected, size = result.tolist(), result.untyped_storage().nbytes()
    assert expected == [list(range(1, 9)), list(range(8))]
    assert result.drop_().tolist() == expected
    assert result.untyped_storage().nbytes() == size


def dropped_chain(value, weight):
    with torch.recompute():
        value = value * weight
        for _ in range(5):
            before, value = value, value.tanh()
            before.drop_()
        return value.cos()


def test_a_drop_sees_a_change_behind_links_that_were_checked_before():
    weight = torch.ones(3)
    last = dropped_chain(torch.ones(3), weight)
    weight.add_(1)
    with pytest.raises(RuntimeError, match="input has been modified"):
        last.drop_()
    assert last.is_allocated


def test_a_drop_sees_that_a_value_which_cannot_come_back_has_been_freed():
    source = torch.ones(3)
    with torch.recompute():
        stale = source.exp()
    source.add_(1)
    first, second = (dropped_chain(stale, 2) for _ in range(2))
    first.drop_()
    del stale
    with pytest.raises(RuntimeError, match="input has been modified"):
        second.drop_()
