"""Tensors that gain and lose rows in place."""

import copy
import io
import pickle
import random
import threading

import numpy as np
import pytest

import gotensor

CHANGES = {
    "reserve_": lambda t: t.reserve_(50),
    "extend_": lambda t: t.extend_(50),
    "extend_to_": lambda t: t.extend_to_(50),
    "append_": lambda t: t.append_(t.detach()),
    "shrink_to_": lambda t: t.shrink_to_(1),
}


def table(rows, device="cpu"):
    return gotensor.arange(2.0 * rows, device=device).view(rows, 2)


def test_reserved_rows_are_filled_without_moving(device):
    t = table(2, device)
    assert t.reserve_(5) is t
    address, first = t.data_ptr(), t[0]
    assert (t.shape, t.capacity, t.reserve_(3).capacity) == ((2, 2), 5, 5)
    assert t.append_(table(5, device)[2:4]).append_(table(5, device)[4]) is t
    assert t.equal(table(5, device))
    assert t.data_ptr() == first.data_ptr() == address


@pytest.mark.parametrize(
    ("rows", "n", "percent", "capacity"),
    [(10, 1, 40, 14), (10, 7, 40, 17), (50, 1, 10, 55), (3, 1, 40, 5), (0, 1, 40, 1),
     (10, 1, 0, 11), (1000, 1, 0.2, 1002), (8, 1, 12.5, 9), (5, 0, 40, 5)],
)  # fmt: skip
def test_a_full_tensor_grows_by_the_exact_percentage(rows, n, percent, capacity):
    for t in table(rows).extend_(n, percent), table(rows).extend_to_(rows + n, growth_pct=percent):
        assert (len(t), t.capacity) == (rows + n, capacity)
        assert t[:rows].equal(table(rows))


def test_shrinking_keeps_the_memory(device):
    for shrink in lambda t: t.shrink_to_(2), lambda t: t.resize_(2, 2):
        t = table(6, device)
        address = t.data_ptr()
        assert shrink(t).equal(table(2, device))
        assert t.capacity == 6
        assert t.extend_(4).data_ptr() == address


@pytest.mark.parametrize("change", CHANGES)
def test_only_a_contiguous_tensor_outside_a_graph_has_rows_to_change(change):
    weight = table(3).requires_grad_()
    unfit = [(gotensor.tensor(1.0), "0-dim"), (table(3).t(), "not contiguous")]
    for t, cause in [*unfit, (weight, "graph"), (weight * 2, "graph"), (weight[:2], "graph")]:
        with pytest.raises(RuntimeError, match=cause):
            CHANGES[change](t)
    with pytest.raises(RuntimeError, match="while tracing"):
        gotensor.trace(CHANGES[change], frozen=True)(table(3))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda t: t.reserve_(-1), "negative"),
        (lambda t: t.reserve_(2**62), "too many"),
        (lambda t: t.extend_(-1), "negative"),
        (lambda t: t.extend_(2**63 - 1), "too many"),
        (lambda t: t.extend_(2**50), "memory"),
        (lambda t: t.extend_(1, -1), "percentage"),
        (lambda t: t.extend_(1, float("nan")), "percentage"),
        (lambda t: t.extend_(1, 1e300), "too many"),
        (lambda t: t.extend_to_(2), "3 rows to 2"),
        (lambda t: t.shrink_to_(4), "3 rows to 4"),
        (lambda t: t.shrink_to_(-1), "negative"),
        (lambda t: t.append_(gotensor.ones(3)), r"a row has shape \[2\]"),
        (lambda t: t.append_(gotensor.ones(2, 1)), "a row has shape"),
        (lambda t: t.append_(t.double()), "float64"),
        (lambda t: t.append_(gotensor.ones(2, requires_grad=True)), "require grad"),
        (lambda t: t.append_(gotensor.empty(2, lazy=True)), "no memory"),
    ],
)
def test_a_call_that_fails_changes_nothing(call, cause):
    t = table(3)
    address = t.data_ptr()
    with pytest.raises(RuntimeError, match=cause):
        call(t)
    assert t.equal(table(3))
    assert (t.capacity, t.data_ptr(), t._version) == (3, address, 0)


def test_rows_must_be_on_the_same_device(cuda):
    with pytest.raises(RuntimeError, match="on cpu"):
        table(2, cuda).append_(table(1))


def test_a_tensor_appends_itself_and_its_strided_views(device):
    for t in table(2, device), table(2, device).reserve_(9):
        t.append_(t).append_(t[:2].t())
        assert t.tolist() == [[0, 1], [2, 3], [0, 1], [2, 3], [0, 2], [1, 3]]


def test_vectors_take_numbers_and_rows_may_be_empty():
    assert gotensor.zeros(0).append_(gotensor.tensor(3.0)).tolist() == [3]
    assert gotensor.zeros(2, 0).append_(gotensor.zeros(0)).extend_(2).shape == (5, 0)


@pytest.mark.parametrize(
    "take", [gotensor.Tensor.numpy, np.from_dlpack, np.asarray, lambda t: t[:]]
)
def test_what_was_taken_earlier_keeps_its_values(take):
    changes = lambda t: t.extend_(99), lambda t: t.shrink_to_(0).extend_(3)
    for change in (*changes, gotensor.Tensor.free_memory_):
        t = table(3)
        taken = take(t)
        change(t).fill_(-1)
        del t
        others = [gotensor.full((3, 2), 7.0) for _ in range(8)]
        assert taken.tolist() == table(3).tolist() != others[0].tolist()


def test_foreign_memory_is_left_alone_and_released():
    array, released = np.zeros((3, 2), np.float32), []
    t = gotensor.from_pointer(
        array.ctypes.data, (3, 2), dtype=gotensor.float32, on_release=lambda: released.append(1)
    )
    assert t.shrink_to_(1).append_(gotensor.ones(2)).tolist() == [[0, 0], [1, 1]]
    assert not array.any()
    assert released == [1]


def test_growth_never_changes_what_another_tensor_shows():
    choose = random.Random(0)
    pairs = [(table(4), table(4).tolist())]
    for step in range(3000):
        t, rows = choose.choice(pairs)
        cut = choose.randint(0, len(rows))
        match choose.randrange(8):
            case 0:
                pairs.append((t[cut:], rows[cut:]))
            case 1:
                pairs.append((t.detach()[:cut].detach(), rows[:cut]))
            case 2:
                t.shrink_to_(cut)
                del rows[cut:]
            case 3:
                assert t.reserve_(cut + 3).capacity >= cut + 3
            case 4:
                pairs.append((t.alias(), rows[:]))
            case _:
                t.append_(gotensor.full((2,), float(step)))
                rows.append([step, step])
        pairs = choose.sample(pairs, min(len(pairs), choose.randint(1, 12)))
        assert [t.tolist() for t, _ in pairs] == [rows for _, rows in pairs]


def test_threads_lose_no_rows():
    t = gotensor.zeros(0, 1 << 17)

    def work():
        for _ in range(10):
            t.append_(gotensor.ones(1 << 17))

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(t) == 30
    assert t.eq(1).all()


def test_pinned_memory_stays_pinned(cuda):
    assert table(2).pin_memory().extend_(5).is_pinned()


def test_a_pickle_leaves_the_spare_rows_out_and_a_shallow_copy_shares(device):
    t = table(2, device).reserve_(1000)
    data = pickle.dumps(t)
    assert len(data) < 1000
    assert pickle.loads(data).equal(t)
    assert copy.copy(t).data_ptr() == t.data_ptr()
    whole, part = pickle.loads(pickle.dumps([t, t[1]]))
    assert whole.equal(t) and part.equal(t[1])


def test_a_checkpoint_leaves_the_spare_rows_out(device):
    t, file = table(2, device).reserve_(10**4), io.BytesIO()
    gotensor.save([t, t], file)
    first, second = gotensor.load(io.BytesIO(file.getvalue()))
    assert first is second
    assert first.equal(t)
    assert (first.capacity, t.capacity) == (2, 10**4)


def test_a_dropped_tensor_grows_from_its_value():
    source = table(2)
    with gotensor.recompute():
        t = source * 1
        t.drop_().append_(source)
    assert t.tolist() == 2 * source.tolist()


def test_a_traced_function_sees_a_captured_tensor_grow():
    t = table(1)
    total = gotensor.trace(lambda x: x + t.sum(), frozen=True)
    assert total(gotensor.zeros(())).item() == 1
    t.append_(gotensor.ones(2))
    assert total(gotensor.zeros(())).item() == 3


def test_an_alias_shares_values_and_gradients_but_not_its_shape(device):
    t = table(3, device)
    alias = t.alias().shrink_to_(1).fill_(9)
    assert (alias.shape, t[:2].tolist()) == ((1, 2), [[9, 9], [2, 3]])
    t.requires_grad_().alias().sum().backward()
    assert t.grad.eq(1).all()


def test_a_debug_string_is_bounded(device):
    t = table(3, device).t()
    head = f"float32 tensor of shape [2, 3] on {t.device}: "
    assert t.debug_string() == head + "[0, 2, 4, 1, 3, 5]"
    assert t.debug_string(limit=4) == head + "[0, 2, 4, 1, ...]"
    t.name = "t"
    assert t.debug_string(0) == f'"t", {head}[...]'
    huge = gotensor.tensor(True, device=device).expand(10**6, 10**6, 10**3)
    assert huge.debug_string().count("true") == 1000
    assert gotensor.tensor(0.1).debug_string().endswith("[0.1]")
    assert gotensor.tensor([2**62 + 1]).debug_string().endswith(f"[{2**62 + 1}]")
    assert gotensor.eye(2).to_sparse().debug_string().endswith("[1, 1]")
    with pytest.raises(ValueError, match="negative"):
        t.debug_string(-1)
