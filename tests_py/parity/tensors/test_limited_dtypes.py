"""The dtypes that serve mostly for storage convert, promote, print and are saved as in PyTorch."""

import io
import itertools

import numpy as np
import pytest
import torch

import gotensor

pytestmark = pytest.mark.filterwarnings("ignore:ComplexHalf", "ignore:Casting complex")

FLOAT8 = [f"float8_{kind}" for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")]
LIMITED = ["uint16", "uint32", "uint64", "complex32", *FLOAT8]
USUAL = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
ALL = [*USUAL.split(), *LIMITED]


def outcome(run, library):
    try:
        return str(run(library))
    except RuntimeError:
        return RuntimeError


def converted(library, bits, source, target):
    """The bytes of elements with these bits after a conversion."""
    elements = library.from_numpy(bits).view(getattr(library, source))
    return elements.to(getattr(library, target)).view(library.uint8).numpy()


@pytest.mark.parametrize("name", FLOAT8)
def test_every_float8_code_has_pytorchs_value(name):
    codes = np.arange(256, dtype=np.uint8)
    ours, theirs = (
        converted(T, codes, name, "float32").view(np.float32) for T in (gotensor, torch)
    )
    np.testing.assert_array_equal(ours, theirs)
    np.testing.assert_array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[ours == 0]))


@pytest.mark.parametrize("name", FLOAT8)
def test_floats_round_to_pytorchs_code(name):
    # Rounding sees a float32's upper half, and only whether the lower one is zero.
    halves = np.arange(1 << 16, dtype=np.uint32)
    singles = (halves[:, None] << 16 | np.array([0, 1, 0x8000, 0xFFFF], np.uint32)).ravel()
    with np.errstate(invalid="ignore"):
        doubles = singles.view(np.float32).astype(np.float64) * (1 + 2**-40)
    sources = {"float32": singles, "bfloat16": halves.astype(np.uint16), "float64": doubles}
    sources["int32"] = halves * 3 - 70000
    sources["float16"] = halves.astype(np.uint16)[~np.isnan(halves.astype(np.uint16).view("f2"))]
    for source, bits in sources.items():
        ours, theirs = (converted(T, bits, source, name) for T in (gotensor, torch))
        np.testing.assert_array_equal(ours, theirs, source)


@pytest.mark.parametrize("source", ["uint16", "uint32", "uint64"])
@pytest.mark.parametrize("target", ALL)
def test_unsigned_integers_convert_alike(source, target):
    rng, top = np.random.default_rng(0), np.iinfo(source).max
    values = rng.integers(0, top, 999, source, True) >> rng.integers(0, 16, 999, source)
    values[:3] = 0, top, top // 2 + 1
    ours, theirs = (converted(T, values, source, target) for T in (gotensor, torch))
    np.testing.assert_array_equal(ours, theirs)
    back = values.astype(np.float64) * 0.99
    ours, theirs = (converted(T, back, "float64", source) for T in (gotensor, torch))
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("first", ALL)
def test_promotion_and_its_errors(first):
    for second, shapes in itertools.product(ALL, [(1, 1), (1, ()), ((), 1)]):

        def result_type(T, second=second, shapes=shapes):
            pairs = zip(shapes, (first, second), strict=True)
            operands = [T.empty(shape, dtype=getattr(T, name)) for shape, name in pairs]
            return T.result_type(*operands), T.can_cast(*(t.dtype for t in operands))

        assert outcome(result_type, gotensor) == outcome(result_type, torch), (second, shapes)


@pytest.mark.parametrize("name", LIMITED)
def test_text_and_limits(name):
    def describe(T):
        dtype = getattr(T, name)
        x = T.tensor([[0.5, 2, 96], [1, 3, 7]]).to(dtype)
        info = T.iinfo(dtype) if name.startswith("uint") else T.finfo(dtype)
        return x, x.type(), x.tolist(), info.min, info.max, info.bits, getattr(info, "eps", None)

    assert str(describe(gotensor)) == str(describe(torch))


def test_every_dtype_of_pytorchs_has_its_name_and_size():
    for name, theirs in vars(torch).items():
        if isinstance(theirs, torch.dtype):
            facts = "itemsize", "is_floating_point", "is_complex"
            ours = getattr(gotensor, name)
            assert str(ours) == str(theirs)
            assert [getattr(ours, f) for f in facts] == [getattr(theirs, f) for f in facts]


@pytest.mark.parametrize(("writer", "reader"), [(torch, gotensor), (gotensor, torch)])
@pytest.mark.parametrize("name", LIMITED)
def test_checkpoints_and_dlpack_carry_them(writer, reader, name):
    whole, file = writer.arange(1.0, 7.0).to(getattr(writer, name)), io.BytesIO()
    writer.save([whole, whole[1::2]], file)
    loaded, part = reader.load(io.BytesIO(file.getvalue()))
    assert part.data_ptr() == loaded.data_ptr() + loaded.itemsize
    assert str([loaded, part, reader.from_dlpack(whole)]) == str([whole, whole[1::2], whole])


@pytest.mark.parametrize(("writer", "reader"), [(torch, gotensor), (gotensor, torch)])
def test_checkpoints_carry_meta_tensors(writer, reader):
    saved, file = writer.nn.Parameter(writer.empty(2, 3, device="meta").double().T), io.BytesIO()
    writer.save(saved, file)
    loaded = reader.load(io.BytesIO(file.getvalue()))
    assert (str(loaded), loaded.stride()) == (str(saved), saved.stride())
