"""The expected values are PyTorch 1.1's, or 0.3's where 1.1 raises."""

import operator
import pickle
import warnings

import numpy as np
import pytest

import gotensor as torch
from gotensor import nn


def test_index_0_of_a_scalar_is_its_number(device):
    loss = torch.tensor(1.5, device=device, requires_grad=True) * 2
    assert type(loss.data[0]) is float and loss.data[0] == 3
    assert type(torch.tensor(2, device=device)[0]) is int
    assert loss[0] is loss
    assert round(loss.data, 1) == 3
    loss.data[0] = 4
    assert loss.item() == 4
    with pytest.raises(IndexError):
        loss[1]


def test_a_scalar_as_an_array_takes_index_0_and_is_otherwise_plain():
    array = torch.tensor(1.5).numpy()
    assert array[0] == array[()] == 1.5
    assert type(array + 1) is np.float32
    assert type(array + np.ones(1)) is type(pickle.loads(pickle.dumps(array))) is np.ndarray
    assert repr(array) == "array(1.5, dtype=float32)"


def test_an_integer_element_finds_its_key(device):
    best = torch.tensor([[0.1, 0.9]], device=device).topk(1)[1][0][0]
    assert {0: "a", 1: "b"}[best] == "b"
    assert len({torch.tensor(1), torch.tensor(1)}) == 2


def test_an_integer_scalar_is_a_size(device):
    size, kinds = torch.tensor(3, device=device), torch.cuda if device == "cuda" else torch
    for make in (torch.Tensor, kinds.FloatTensor, kinds.LongTensor, size.new):
        assert make(size).shape == (3,)
        assert make(2, size).shape == (2, 3)
    assert torch.LongTensor(torch.tensor([3])).tolist() == [3]


@pytest.mark.parametrize(
    "divide",
    [
        operator.truediv,
        operator.itruediv,
        operator.floordiv,
        operator.ifloordiv,
        torch.div,
        torch.Tensor.div,
        torch.Tensor.div_,
        lambda a, b: torch.div(input=a, other=b, out=a.new()),
    ],
)
@pytest.mark.parametrize("dtype", [torch.int64, torch.int16])
def test_integer_division_truncates(divide, dtype, device):
    for divisor in (2, 2.0, np.int64(2), torch.tensor([2, 2], dtype=dtype, device=device)):
        result = divide(torch.tensor([-7, 7], dtype=dtype, device=device), divisor)
        assert (result.tolist(), result.dtype) == ([-3, 3], dtype)


def test_reflected_division_truncates(device):
    x = torch.tensor([2, -2], device=device)
    assert (7 / x).tolist() == (7 // x).tolist() == torch.div(7, x).tolist() == [3, -3]


def test_division_with_a_fraction_in_it_stays_true(device):
    count = torch.tensor(7, device=device)
    assert (count / 2.0).item() == (count.float() / 2).item() == (100.0 * count / 200).item() == 3.5
    assert count.div(2, rounding_mode=None).item() == 3.5


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_comparisons_give_bytes(name, device):
    x, compare = torch.arange(3.0, device=device), getattr(operator, name)
    forms = [compare, getattr(torch, name), getattr(torch.Tensor, name)]
    forms.append(lambda a, b: getattr(torch, name)(a, b, out=a.new().byte()))
    for result in (form(x, 1) for form in forms):
        assert result.dtype == torch.uint8
        assert result.tolist() == [compare(i, 1) for i in range(3)]
    assert compare(1, x).dtype == torch.isnan(x).dtype == torch.uint8
    assert operator.eq(x, None) is False


def test_bytes_serve_as_masks_without_a_warning(device):
    x = torch.arange(3.0, device=device)
    mask, source = x > 0, x + 7
    with warnings.catch_warnings(action="error"):
        assert (~mask).tolist() == (1 - mask).tolist() == [1, 0, 0]
        for picked in (x[mask], x[None][0, mask], torch.masked_select(x, mask=mask)):
            assert picked.tolist() == [1, 2]
        assigned = x.clone()
        assigned[mask] = 7
        for filled in (
            assigned,
            x.masked_fill(mask, 7),
            x.clone().masked_fill_(mask=mask, value=7),
            x.index_put((mask,), source[0]),
            torch.where(mask, source[0], x),
            x.where(~mask, source[0]),
        ):
            assert filled.tolist() == [0, 7, 7]
        assert x.clone().masked_scatter_(mask, source).tolist() == [0, 7, 8]


def test_attention_takes_byte_masks():
    layer, x = nn.TransformerEncoderLayer(4, 2, 4, dropout=0), torch.randn(3, 1, 4)
    future, padding = torch.ones(3, 3).triu(1) > 0, torch.arange(3)[None] == 2
    assert torch.equal(layer(x, future, padding), layer(x, future.bool(), padding.bool()))


def test_a_cuda_index_picks_from_a_cpu_tensor(cuda):
    x = torch.arange(3.0)
    assert x[x.to(cuda) > 0].tolist() == [1, 2]


def test_full_gives_floats_unless_told(device):
    assert torch.full((1,), 1, device=device).dtype == torch.float32
    assert torch.full((1,), 1, dtype=torch.int64).dtype == torch.int64
    assert torch.full((1,), 1, out=torch.LongTensor()).dtype == torch.int64


def test_view_copies_only_where_it_must(device):
    x = torch.arange(6.0, device=device).view(2, 3)
    assert x.t().view(-1).tolist() == [0, 3, 1, 4, 2, 5]
    assert x.t().view_as(x).tolist() == [[0, 3, 1], [4, 2, 5]]
    assert x.t().view(3, 2, 1).data_ptr() == x.data_ptr()
    with pytest.raises(RuntimeError):
        x.t().view(4)


def test_shapes_with_as_many_elements_fit(device):
    x = torch.arange(4.0, device=device).view(2, 2)
    assert x.new(4).copy_(x).tolist() == [0, 1, 2, 3]
    assert x.dot(x).item() == 14
    assert torch.cat([x.sum(), x[0]]).tolist() == [6, 0, 1]


def test_a_replaced_function_pickles():
    assert pickle.loads(pickle.dumps(torch.div)) is torch.div


def test_a_count_of_byte_elements_does_not_wrap_around(device):
    assert sum(torch.ones(300, device=device) > 0).item() == 300
    assert (1 + torch.ByteTensor([255])).tolist() == [0]


def test_a_count_updated_by_a_float_keeps_its_fraction(device):
    for update, expected in [
        (operator.itruediv, 1.5),
        (operator.ifloordiv, 1),
        (operator.imul, 6),
        (operator.iadd, 5),
        (operator.isub, 1),
    ]:
        count = torch.tensor(3, device=device)
        result = update(count, 2.0)
        assert (result.item(), result.dtype, count.item()) == (expected, torch.float32, 3)


def test_a_whole_float_updates_a_vector_of_integers(device):
    indices = alias = torch.tensor([7], device=device)
    indices *= 2.0
    indices += np.float32(1)
    assert alias.tolist() == [15] and (indices / np.float32(2)).tolist() == [7]
    with pytest.raises(RuntimeError):
        indices *= 0.5


def test_a_share_that_truncates_to_nothing_gets_a_warning(device):
    correct = torch.tensor(3, device=device)
    for divide, total in [(operator.truediv, correct + 1), (operator.itruediv, 4)]:
        with pytest.warns(UserWarning, match="accuracy") as caught:
            assert divide(correct.clone(), total).item() == 0
        assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert (correct // 4, correct / 2, correct * 0 / 4) == (0, 1, 0)
        quarter = torch.trace(lambda count: count / 4, frozen=True)
        assert (quarter(correct), quarter(correct * 3)) == (0, 2)


def test_one_minus_bools_inverts_them(device):
    assert (1 - torch.tensor([True, False], device=device)).tolist() == [0, 1]


def test_an_assignment_takes_an_overlap_or_another_shape(device):
    frames = torch.arange(4.0, device=device)
    frames[1:] = frames[:-1]
    assert frames.tolist() == [0, 0, 1, 2]
    frames[:2] = frames[[0, 3]] = torch.tensor([[7.0], [8.0]], device=device)
    assert frames.tolist() == [7, 8, 1, 8]
    with pytest.raises(RuntimeError):
        frames[:2] = torch.ones(3, device=device)


def test_a_scalar_is_a_number_to_numpy_and_to_scatter(device):
    two = torch.tensor(2.0, device=device)
    assert np.mean([two, two * 2]) == 3
    index = torch.tensor([0, 2], device=device)
    assert torch.zeros(3, device=device).scatter_(0, index, two).tolist() == [2, 0, 2]


def test_old_arguments_of_joins_and_ranges():
    x = torch.arange(4).view(2, 2)
    assert torch.cat(x).tolist() == torch.cat(seq=iter(x), dimension=0).tolist() == [0, 1, 2, 3]
    assert torch.stack(x, 1).tolist() == [[0, 2], [1, 3]]
    assert torch.stack([x.sum(), x.sum()]).shape == (2,)
    assert len(torch.linspace(0, 1)) == len(torch.logspace(0, 1)) == 100
    assert len(torch.linspace(0, 1, 3)) == len(torch.linspace(0, 1, steps=3)) == 3


def test_cuda_takes_its_old_keywords(device):
    if torch.device(device).type == "cuda":
        assert torch.ones(1).cuda(device_id=0, **{"async": True}).is_cuda
    with pytest.raises(TypeError, match="only one"):
        torch.ones(1).cuda(device_id=0, device=0)


def test_a_mask_needs_only_as_many_elements(device):
    losses = torch.arange(4.0, device=device).view(4, 1)
    positive = losses.view(2, 2) > 1
    assert losses[positive].tolist() == [2, 3]
    assert losses[positive.view(4)].tolist() == [[2], [3]]
    losses[positive] = 0
    assert losses.tolist() == [[0], [1], [0], [0]]
