"""Writes calls. Most arguments of one call suit each other, so that it gets past the checks."""

import random
import re

from support.fuzz.targets import Parameter

DTYPES = [
    *("float32", "float64", "float16", "bfloat16", "complex64", "complex128"),
    *("int64", "int32", "int16", "int8", "uint8", "bool"),
    *("uint16", "uint64", "complex32", "float8_e4m3fn", "float8_e8m0fnu"),
]
HUGE_SIZES = [2**31, 2**32 + 1, 2**40, 2**53]
HUGE_INTS = [*HUGE_SIZES, 2**62, 2**63 - 1, -(2**31), -(2**62), -(2**63), 2**64]
ODD_FLOATS = ["nan", "inf", "-inf", "1e308", "-1e308", "1e-320", "-0.0", "1e18", "-1.5"]
WORDS = {
    "UPLO": "L U",
    "approximate": "none tanh",
    "equation": "ij,jk->ik ii ...i,...i i->ii ij->k ...,...->... i,i,i-> ab...,b ->",
    "indexing": "ij xy",
    "interpolation": "linear lower higher midpoint nearest",
    "mode": "constant reflect replicate circular nearest bilinear bicubic reduced complete r sum",
    "norm": "forward backward ortho",
    "ord": "fro nuc",
    "order": "big little",
    "p": "fro nuc",
    "pad_mode": "constant reflect",
    "padding": "same valid",
    "reduce": "sum prod mean amax amin add multiply",
    "reduction": "none mean sum",
    "rounding_mode": "floor trunc",
    "side": "left right",
}
STRANGERS = [
    *("None", "True", "...", "'x'", r"'\udc80'", "b'ab'", "1j", "2.5", "{}", "{1}", "[]", "()"),
    *("object()", "int", "g.Tensor", "g.float32", "g.strided", "slice(1)", "[None]", "[[], [1]]"),
    *("looped()", "nested(64)", "nested(65)", "nested(200)", "doubling(60)", "[1] * 65"),
    *("Changing(True).items", "Changing(False).items", "[Changing(False).items] * 2"),
    *("Lying(2**40, False)", "Lying(-1, False)", "Lying(5, False)", "Lying(3, True)"),
    *("range(3)", "range(2**40)", "iter([1])", "10**400", "np.float32(2)", "np.int64(-1)"),
    *("np.ones((2, 3))[::-1]", "np.arange(3)", "np.array([None])", "np.array(['a'])"),
    *("np.broadcast_to(1.0, (2**40, 2))", "np.empty((2**40, 0))", "np.ones(3, '>f4')"),
    *("g.Size([2, 2])", "g.UntypedStorage(5)", "g.Generator()", "[[1.5, 2], [3, 4]]"),
]
CHOICES = {
    "bool": ["True", "False"],
    "DType": [f"g.{name}" for name in DTYPES],
    "Device": [*["'cpu'"] * 4, "'cuda'", "'cuda:99'", "'meta'", "0", "-1", "'cpu:x'", "2**40"],
    "Layout": ["g.strided", "g.strided", "g.sparse_coo", "g.sparse_csr"],
    "MemoryFormat": [
        *("g.contiguous_format", "g.preserve_format", "g.channels_last", "g.channels_last_3d")
    ],
    "Generator": ["g.Generator()", "g.Generator()", "g.Generator('cuda')"],
}
INDEX_NAMES = re.compile("ind(ex|ices)|target|offsets|pivots|lengths|repeats|sorter")
MASK_NAMES = re.compile("mask|condition")


class Writer:
    """Writes one call."""

    def __init__(self, rng, target, huge_rate):
        self.rng, self.target, self.chance = rng, target, lambda p: rng.random() < p
        self.pick = lambda options: options[int(rng.random() * len(options))]
        self.hostility = self.pick([0.03, 0.1, 0.1, 0.3])
        self.may_be_huge = self.chance(huge_rate)
        dims = re.search(r"([123])d", target.name)
        self.dims = int(dims[1]) if dims else self.pick([1, 2, 2, 3])
        rank = (
            self.dims + 2 if dims and self.chance(0.8) else self.pick([0, 1, 1, 2, 2, 2, 3, 4, 5])
        )
        self.side = self.pick([1, 2, 2, 3, 3, 4, 9 if rank < 4 else 2])
        self.shape = [self.side] * rank
        if self.chance(0.3):
            self.shape = [self.pick([0, 1, 2, 3, self.side]) for _ in range(rank)]
        if self.may_be_huge and rank:
            self.shape[rng.randrange(rank)] = self.pick([0, 0, 1])
        self.swollen = self.swell(self.shape)
        self.on_meta = self.chance(0.05)
        self.dtype = self.pick(DTYPES if self.chance(0.4) else DTYPES[:2])
        self.on_gpu, self.needs_grad = self.chance(0.04), self.chance(0.3)
        self.shares = self.chance(0.15)

    def swell(self, shape):
        swollen = list(shape)
        for _ in range(self.pick([1, 1, 2]) if shape else 0):
            if swollen[at := self.rng.randrange(len(shape))]:
                swollen[at] = self.pick(HUGE_SIZES)
        return swollen

    def hostile(self):
        return self.rng.random() < self.hostility

    def call(self):
        if not self.shares:
            return self.plain_call()
        wrapper = self.pick(["twice", "twice", "traced", "recomputed"])
        self.shares = False
        shared = self.tensor("self")
        self.shares = True
        return f"{wrapper}(lambda x: {self.plain_call()}, {shared})"

    def plain_call(self):
        arguments, by_keyword = [], False
        for parameter in self.target.parameters:
            if parameter.optional and self.chance(0.75 if parameter.by_keyword else 0.35):
                by_keyword = True
            elif by_keyword or parameter.by_keyword:
                arguments.append(f"**{{'{parameter.name}': {self.value(parameter)}}}")
            else:
                arguments.append(self.value(parameter))
        form = self.target.form
        if form.startswith("C.") and self.chance(0.12):
            outs = [self.tensor("out") for _ in range(self.pick([1, 1, 1, 2, 2, 3]))]
            arguments.append(f"out=({', '.join(outs)})")
        receiver = self.tensor("self") if "{self}" in form else ""
        return form.format(self=receiver, arguments=", ".join(arguments))

    def value(self, parameter):
        kind, name = parameter.type.rstrip("?"), parameter.name
        if self.chance(self.hostility / 4):
            return self.anything()
        if kind != parameter.type and self.chance(0.2):
            return "None"
        if kind in CHOICES:
            return self.pick(CHOICES[kind])
        if kind.startswith("int["):
            return self.ints(name, kind)
        match kind:
            case "Tensor":
                return self.tensor(name)
            case "Operand":
                return self.tensor(name) if self.chance(0.7) else self.scalar()
            case "Tensor[]":
                return self.several(lambda: self.tensor(name), self.pick([0, 1, 2, 2, 3]))
            case "int":
                return self.int(name)
            case "float":
                return self.float()
            case "float[]":
                return self.several(self.float, self.pick([self.dims, 2]))
            case "Scalar":
                return self.scalar()
            case "str":
                return repr(self.pick([*WORDS.get(name, "x").split(), ""]))
            case "Storage":
                return self.tensor(name) + self.pick([".storage()", ".untyped_storage()"])
            case "Index":
                return f"({', '.join(self.index() for _ in range(self.pick([1, 1, 2, 2, 3])))})"
        return self.tensor(name) if self.chance(0.4) else self.anything()

    def several(self, write, count):
        return f"[{', '.join(write() for _ in range(count))}]"

    def anything(self):
        if self.chance(0.6):
            return self.pick(STRANGERS)
        kind = self.pick(["Tensor", "Tensor[]", "int", "int[]", "float", "Storage"])
        return self.value(Parameter(kind, "", False, False))

    def int(self, name):
        if self.hostile() or (self.may_be_huge and self.chance(0.3)):
            return str(self.pick(HUGE_INTS if self.chance(0.6) else [-5, -2, -1, 0, 7, 64, 65]))
        if "dim" in name:
            return str(self.rng.randint(-1, max(len(self.shape) - 1, 0)))
        return str(self.pick([0, 1, 1, 1, 2, 2, 3, self.side]))

    def ints(self, name, kind):
        if kind != "int[]" and self.chance(0.4):
            return self.int(name)
        if ("size" in name or "shape" in name) and kind == "int[]" and self.chance(0.4):
            return str(self.swollen if self.may_be_huge else self.shape)
        count = self.pick([len(self.shape), self.dims, self.dims, 2 * self.dims, 1, 0])
        return self.several(lambda: self.int(name), count)

    def float(self):
        return self.pick(ODD_FLOATS if self.hostile() else ["0.0", "0.1", "0.5", "1.0", "2.0"])

    def scalar(self):
        return self.int("") if self.chance(0.5) else self.float()

    def index(self):
        match self.rng.randrange(8):
            case 0 | 1:
                return self.int("")
            case 2 | 3:
                parts = (self.int("") if self.chance(0.5) else "None" for _ in range(3))
                return f"slice({', '.join(parts)})"
            case 4:
                return self.tensor("index")
            case 5:
                return self.tensor("mask")
            case 6:
                return self.pick(["None", "...", "True", "False", self.ints("", "int[]")])
        return self.anything() if self.hostile() else "slice(None)"

    def tensor(self, name):
        if self.shares and self.chance(0.6):
            return self.pick(["x", "x", "x", "x", "x.transpose(0, -1)", "x[1:]", "x[:-1]"])
        shape, swollen, dtype = self.shape, self.swollen, self.dtype
        is_first = name in ("self", "input", "A")
        if not is_first and self.chance(0.8 if name == "bias" else 0.3):
            part = self.pick([slice(1), slice(1), slice(1, 2), slice(1, None), slice(-1), slice(2)])
            shape, swollen = shape[part], swollen[part]
        if self.hostile():
            shape = [self.pick([0, 1, 2, 3]) for _ in range(self.rng.randrange(6))]
            shape = [1] * self.pick([63, 64]) if self.chance(0.1) else shape
            swollen = self.swell(shape)
        if INDEX_NAMES.search(name) and self.chance(0.4 if name == "target" else 0.9):
            dtype = "int32" if name == "pivots" else "int64"
        elif MASK_NAMES.search(name):
            dtype = "bool"
        if self.chance(self.hostility / 2):
            dtype = self.pick(DTYPES)
        is_float = "float" in dtype or "complex" in dtype
        fill = "unit" if is_float else "index"
        if self.hostile() or self.chance(0.1):
            fill = self.pick(["mixed", "zero", "one", "far", "odd"])
        is_huge = self.may_be_huge and self.chance(0.7)
        made = [min(size, 1) for size in shape] if is_huge else shape
        text = f"t({made}, '{dtype}', '{fill}')"
        if self.on_gpu != self.chance(self.hostility / 10):
            text += ".cuda()"
        if self.on_meta != self.chance(self.hostility / 10):
            text += ".to('meta')"
        if self.needs_grad and is_float and name != "out":
            text += self.pick([".requires_grad_()", ".requires_grad_().clone()"])
        if is_huge:
            return f"{text}.expand({swollen})"
        return self.disguise(text, shape) if self.hostile() else text

    def disguise(self, text, shape):
        """The tensor in a rarer layout or state."""
        match self.rng.randrange(10):
            case 0 | 1:
                return f"{text}.as_strided({shape}, {[self.pick([0, 1, 1]) for _ in shape]})"
            case 2 | 3:
                return f"{text}.transpose(0, -1)"
            case 4 | 5:
                return f"{text}.to_sparse()"
            case 6:
                return f"{text}.to_sparse_csr()"
        return f"{self.pick(['lazy', 'dropped', 'shrunk'])}({text})"


def write_call(targets, seed, number, huge_rate):
    """The text of a call. The targets take turns, so a short run reaches all of them."""
    rng = random.Random(seed << 40 | number)
    return Writer(rng, targets[number % len(targets)], huge_rate).call()
