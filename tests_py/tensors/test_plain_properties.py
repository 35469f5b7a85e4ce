"""Shapes, dtypes and the like, which C reads without entering Go."""

import threading

import pytest

import gotensor as torch
from gotensor.overrides import TorchFunctionMode

PROPERTIES = "shape ndim dtype device is_cpu is_cuda is_meta is_sparse requires_grad"
PROPERTIES += " layout is_leaf grad_fn"
METHODS = "size stride dim numel element_size is_floating_point is_complex is_contiguous __len__"
METHODS += " storage_offset"


class Passing(TorchFunctionMode):
    """Sends every call to Go, and notes it."""

    def __init__(self):
        self.seen = []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.seen.append(func)
        return func(*args, **(kwargs or {}))


def describe(x):
    def outcome(method, *args):
        try:
            return getattr(x, method)(*args)
        except (IndexError, TypeError, ValueError) as error:
            return type(error)

    found = [getattr(x, name) for name in PROPERTIES.split()]
    found += [outcome(name) for name in METHODS.split()]
    dims = (-3, -1, 0, 1, 2, 2**70, None, True, 1.0)
    found += [outcome(name, dim) for name in ("size", "stride") for dim in dims]
    return [(type(each), each) for each in found]


def describe_in_go(x):
    with Passing() as mode:
        found = describe(x)
    assert len(mode.seen) >= len(found)
    return found


def test_every_kind_of_tensor_gets_gos_answers(device):
    leaf = torch.ones(2, 3, device=device, requires_grad=True)
    with torch.no_grad():
        cut_off = leaf[0]
    tensors = [leaf, leaf.t(), cut_off, leaf.detach()[:, 1], leaf.sum(), torch.nn.Parameter(leaf)]
    tensors += [torch.empty(0, 4), torch.empty(5, device="meta"), torch.eye(3).to_sparse()]
    tensors += [torch.ones(2, dtype=d) for d in (torch.bool, torch.bfloat16, torch.complex128)]
    for x in tensors:
        assert describe(x) == describe_in_go(x)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.unsqueeze_(0),
        lambda x: x.t_(),
        lambda x: x.resize_(7),
        lambda x: x.set_(torch.ones(4, 1)),
        lambda x: setattr(x, "data", torch.ones(5, dtype=torch.int8)),
        lambda x: x.requires_grad_(),
        lambda x: x[0].add_(torch.ones(3, requires_grad=True)),
        lambda x: x.append_(torch.ones(1, 3)),
        lambda x: torch.ones(9, out=x.resize_(0)),
        lambda x: torch.utils.swap_tensors(x, torch.empty(1, device="meta")),
    ],
)
def test_a_change_by_another_thread_shows_at_once(change):
    x = torch.ones(2, 3)
    before = describe(x)
    thread = threading.Thread(target=change, args=(x,))
    thread.start()
    thread.join()
    assert before != describe(x) == describe_in_go(x)


def test_a_view_requires_grad_once_its_base_does():
    base = torch.ones(2, 3)
    view = base[0]
    assert not view.requires_grad
    base.add_(torch.ones(3, requires_grad=True))
    assert view.requires_grad


def test_a_subclass_overrides_them():
    class Flat(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            return "overridden"

    x = torch.ones(2, 3).as_subclass(Flat)
    assert x.shape == x.size(0) == x.dim() == x.dtype == "overridden"


def test_a_slice_of_a_shape_is_a_shape():
    shape = torch.ones(2, 3, 4).shape
    assert shape[-1] == 4
    assert type(shape[1:]) is type(shape[:]) is torch.Size
    assert shape[::-2] == (4, 2)
    with pytest.raises(IndexError):
        shape[3]


def test_sizes_that_are_given_out_again_are_the_tensors_own():
    shapes = [(n,) * rank for rank in range(9) for n in range(4)] + [(n, 2) for n in range(300)]
    tensors = [torch.empty(shape) for shape in shapes]
    for _ in range(2):
        assert [t.shape for t in tensors] == shapes
    before = tensors[-1].shape
    assert (tensors[-1].resize_(5).shape, before) == ((5,), (299, 2))


def test_contiguous_gives_the_tensor_itself_only_if_it_is_so():
    x = torch.ones(2, 3, 4, 5)
    assert x.contiguous() is x
    assert x.mT.contiguous().stride() == (60, 20, 4, 1)
    assert x.contiguous(memory_format=torch.channels_last).stride() == (60, 1, 15, 3)


def test_a_view_is_no_leaf_once_its_base_has_a_history():
    base = torch.ones(3)
    view = base[1:]
    assert (view.is_leaf, view.grad_fn) == (True, None)
    base.mul_(torch.ones(3, requires_grad=True))
    assert not view.is_leaf
    assert view.grad_fn is not None
