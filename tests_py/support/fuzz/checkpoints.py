"""Damages checkpoints of both formats: bytes of the file, or fields of the pickle within it."""

import functools
import io
import pickletools
import random
import zipfile

import gotensor

NUMBERS = [0, 1, -1, 255, 2**31 - 1, 2**31, 2**40, 2**62, 2**63 - 1, -(2**63), 2**64]
INT_OPCODES = {"BININT", "BININT1", "BININT2", "LONG1"}
# Opcodes that claim a length, or a place in the memo, without the bytes to go with it.
BOASTS = [b"\x8e", b"\x8d", b"\x96", b"\x95", b"X", b"B", b"T", b"\x8b", b"r", b"j"]


@functools.cache
def sound(is_zip):
    base = gotensor.arange(12.0)
    content = {
        "views": [base.view(3, 4).t(), base[5:], gotensor.empty(0, 2)],
        "parameter": gotensor.nn.Parameter(gotensor.ones(2, dtype=gotensor.float16)),
        "sparse": gotensor.eye(2).to_sparse(),
        "csr": gotensor.eye(2).to_sparse_csr(),
        "others": (gotensor.LongStorage([1, 2]), gotensor.Size([2]), b"ab", bytearray(2), range(3)),
    }
    file = io.BytesIO()
    gotensor.save(content, file, _use_new_zipfile_serialization=is_zip)
    return file.getvalue()


@functools.cache
def opcodes(data):
    """The name, start and end of each opcode in the pickles that the data begins with."""
    file, found = io.BytesIO(data), []
    while data.startswith(b"\x80\x02", file.tell()):
        found += [(code.name, at, file.tell()) for code, _, at in pickletools.genops(file)]
    return found


def with_other_field(rng, data):
    codes = opcodes(data)
    if rng.random() < 0.7:
        _, start, end = rng.choice([code for code in codes if code[0] in INT_OPCODES])
        field = b"\x8a\x09" + rng.choice(NUMBERS).to_bytes(9, "little", signed=True)
    else:
        (_, start, end), (_, *other) = rng.choices(codes, k=2)
        boast = rng.choice(BOASTS) + (rng.choice(NUMBERS) % 2**64).to_bytes(8, "little")
        field = rng.choice([data[slice(*other)], b"", boast])
    return data[:start] + field + data[end:]


def with_other_bytes(rng, data):
    # The end holds a zip's index, or the other format's storages.
    at = rng.randrange(rng.choice([0, len(data) * 2 // 3]), len(data))
    field = (rng.choice(NUMBERS) % 2**64).to_bytes(8, "little")[: rng.choice([1, 2, 4, 8])]
    if rng.random() < 0.15:
        return data[:at]
    return data[:at] + field + data[at + rng.choice([len(field), len(field), 0]) :]


def damaged(seed):
    """A file that is damaged in a way that the seed decides."""
    rng = random.Random(seed)
    is_zip = rng.random() < 0.5
    data = sound(is_zip)
    if rng.random() < 0.4:
        return io.BytesIO(with_other_bytes(rng, data))
    if not is_zip:
        return io.BytesIO(with_other_field(rng, data))
    file, method = io.BytesIO(), rng.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w", method) as new:
        for name in old.namelist():
            member = old.read(name)
            new.writestr(name, with_other_field(rng, member) if name.endswith(".pkl") else member)
    file.seek(0)
    return file


def load_damaged(seed):
    """Loads such a file. It is small, so running out of memory means that a size was believed."""
    try:
        # Buffered, as an open file is, which allocates what it is asked to read.
        return gotensor.load(io.BufferedReader(damaged(seed)))
    except Exception as error:
        if "MemoryError" in repr(error) or "enough memory" in str(error):
            raise SystemError(f"a size in the file was believed: {error!r}") from error
        raise
