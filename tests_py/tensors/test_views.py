"""Views share their base's memory, and have the geometry that PyTorch gives them."""

import pytest

import gotensor


@pytest.fixture
def base(device):
    return gotensor.arange(24.0, device=device).view(2, 3, 4).clone()


@pytest.mark.parametrize(
    ("expression", "shape", "strides", "offset"),
    [
        ("x.view(4, -1)", (4, 6), (6, 1), 0),
        ("x[:, :, ::2].view(6, 2)", (6, 2), (4, 2), 0),
        ("x.reshape(-1)", (24,), (1,), 0),
        ("x.flatten(1)", (2, 12), (12, 1), 0),
        ("x.unflatten(2, (2, 2))", (2, 3, 2, 2), (12, 4, 2, 1), 0),
        ("x.permute(2, 0, 1)", (4, 2, 3), (1, 12, 4), 0),
        ("x.movedim(0, -1)", (3, 4, 2), (4, 1, 12), 0),
        ("x.mT", (2, 4, 3), (12, 1, 4), 0),
        ("x[1].t()", (4, 3), (1, 4), 12),
        ("x.unsqueeze(1)", (2, 1, 3, 4), (12, 12, 4, 1), 0),
        ("x[:1, 1:2].squeeze()", (4,), (1,), 4),
        ("x[:, :1].expand(5, -1, 3, 4)", (5, 2, 3, 4), (0, 12, 0, 1), 0),
        ("x.select(2, -1)", (2, 3), (12, 4), 3),
        ("x.narrow(1, 1, 2)", (2, 2, 4), (12, 4, 1), 4),
        ("x.diagonal(1, 1, 2)", (2, 3), (12, 5), 1),
        ("x.split(3, 2)[1]", (2, 3, 1), (12, 4, 1), 3),
        ("x.chunk(2, 1)[1]", (2, 1, 4), (12, 4, 1), 8),
        ("x.unbind(1)[2]", (2, 4), (12, 1), 8),
        ("x.as_strided((2, 2), (5, 3), 1)", (2, 2), (5, 3), 1),
    ],
)
def test_a_view_has_its_geometry_over_the_same_memory(base, expression, shape, strides, offset):
    view = eval(expression, {"x": base})
    assert (view.shape, view.stride(), view.storage_offset()) == (shape, strides, offset)
    assert view._base is base
    assert view.data_ptr() == base.data_ptr() + 4 * offset


def test_reshape_copies_where_view_cannot(base):
    with pytest.raises(RuntimeError, match="reshape"):
        base.mT.view(-1)
    copy = base.mT.reshape(-1)
    base.zero_()
    assert copy[:4].tolist() == [0, 4, 8, 1]


def test_contiguous_copies_only_if_it_has_to(base):
    assert base.contiguous() is base
    assert base[:1, :1].transpose(0, 1).is_contiguous()
    assert not base.mT.is_contiguous()
    assert base.mT.contiguous().stride() == (12, 3, 1)


def test_results_keep_a_dense_layout(base):
    image = base[None].contiguous(memory_format=gotensor.channels_last)
    assert image.stride() == (24, 1, 8, 2)
    for result in (image + 1, image.clone(), gotensor.empty_like(image)):
        assert result.is_contiguous(memory_format=gotensor.channels_last)


def test_the_in_place_forms_change_only_the_geometry(base):
    address = base.data_ptr()
    assert base.transpose_(0, 2).unsqueeze_(0) is base
    assert (base.shape, base.data_ptr()) == ((1, 4, 3, 2), address)


def test_view_as_another_dtype_shows_the_bits(device):
    bits = gotensor.tensor([1.0, -2.0], device=device).view(gotensor.int32)
    assert bits.tolist() == [0x3F800000, -0x40000000]
    assert bits.view(gotensor.uint8).shape == (8,)


def test_a_write_that_overlaps_itself_is_refused_and_changes_nothing(base):
    row = base[0, 0]
    with pytest.raises(RuntimeError):
        row.expand(2, 4).add_(1)
    with pytest.raises(RuntimeError):
        row[1:].add_(row[:-1])
    assert row.add_(row).tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("x.view(5, -1)", RuntimeError),
        ("x.view(-1, -1)", RuntimeError),
        ("x.permute(0, 1, 1)", RuntimeError),
        ("x.expand(2, 6, 4)", RuntimeError),
        ("x.narrow(0, 1, 2)", RuntimeError),
        ("x.as_strided((25,), (1,))", RuntimeError),
        ("x.as_strided((2,), (-1,), 5)", RuntimeError),
        ("x.transpose(0, 3)", IndexError),
        ("x.select(0, 2)", IndexError),
    ],
)
def test_an_impossible_view_is_refused(expression, error):
    with pytest.raises(error):
        eval(expression, {"x": gotensor.zeros(2, 3, 4)})


def test_a_shape_is_a_tuple_that_stays_a_size():
    shape = gotensor.zeros(2, 3, 4).shape
    assert repr(shape[:1] + shape[2:]) == "torch.Size([2, 4])"
    assert shape[1:].numel() == 12
