"""The eager code that is timed. `T` is the library, `F` its nn.functional, and `np` NumPy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    """An expression to time, whose value the libraries must agree on."""

    name: str
    code: str
    shapes: str = ""
    """Its operands: `a=3x4` is a tensor of normal draws."""
    setup: str = ""
    numpy: str = ""
    """The same in NumPy, if that has it."""
    ours: str = ""
    """What gotensor runs in its place, where PyTorch has no such thing."""
    flops: float = 0
    moved: float = 0
    """The bytes that a memory-bound kernel has to read and write."""
    tolerance: float = 1e-4
    onnx: bool = False
    """Whether ONNX Runtime runs it too."""

    def runs_on(self, library: str) -> bool:
        return {"numpy": bool(self.numpy), "onnx": self.onnx}.get(library, True)


SMALL = [
    Case("isinstance", "isinstance(a, kind)", "a=16", "kind = legacy.FloatTensor"),
    Case(
        "FloatTensor(list)",
        "kind(values)",
        setup="kind, values = legacy.FloatTensor, [float(i) for i in range(16)]",
        numpy="np.array(values, np.float32)",
    ),
    Case("a.shape", "a.shape", "a=4x5", numpy="a.shape"),
    Case("a.size(1)", "a.size(1)", "a=4x5", numpy="a.shape[1]"),
    Case("a.dim()", "a.dim()", "a=4x5", numpy="a.ndim"),
    Case("a.dtype", "a.dtype == kind", "a=4x5", "kind = T.float32"),
    Case("a + b", "a + b", "a=16 b=16", numpy="a + b"),
    Case("a * 2.5", "a * 2.5", "a=16", numpy="a * 2.5"),
    Case("a.add_(b)", "a.add_(b)", "a=16 b=16", numpy="np.add(a, b, a)"),
    Case("a.exp()", "a.exp()", "a=16", numpy="np.exp(a)"),
    Case("a[2]", "a[2]", "a=4x5", numpy="a[2]"),
    Case("a[1:3, 2]", "a[1:3, 2]", "a=4x5", numpy="a[1:3, 2]"),
    Case("a.view(2, -1)", "a.view(2, -1)", "a=4x5", numpy="a.reshape(2, -1)"),
    Case("a.sum(dim=1)", "a.sum(dim=1)", "a=4x5", numpy="a.sum(axis=1)"),
    Case("a @ b", "a @ b", "a=4x5 b=5x3", numpy="a @ b"),
    Case("cat", "T.cat([a, b])", "a=4x5 b=3x5", numpy="np.concatenate([a, b])"),
    Case("backward", "(a * b).sum().backward() or a.grad", "a=16 b=16", "a.requires_grad_()"),
]

# Sizes that are no powers of two, so that no case sits on a kernel's best or worst alignment.
ROWS, COLUMNS = 2003, 2051
MATRIX, BYTES = f"a={ROWS}x{COLUMNS}", 4 * ROWS * COLUMNS


def streaming(name: str, code: str, passes: float, others: str = "", numpy: str = "") -> Case:
    """A kernel that goes through the large matrix's worth of memory so many times."""
    return Case(name, code, f"{MATRIX} {others}", numpy=numpy, moved=passes * BYTES)


def product(name: str, m: int, k: int, n: int, setup: str = "", batch: int = 0) -> Case:
    """A matrix product."""
    lead, flops = f"{batch}x" if batch else "", 2 * m * k * n * max(batch, 1)
    return Case(name, "a @ b", f"a={lead}{m}x{k} b={lead}{k}x{n}", setup, "a @ b", flops=flops)


def convolution(name: str, image: str, kernel: str, options: str) -> Case:
    """A convolution with a bias."""
    shapes = f"a={image} w={kernel} b={kernel.split('x')[0]}"
    return Case(name, f"F.conv2d(a, w, b, {options})", shapes)


LARGE = [
    streaming("a + b", "a + b", 3, f"b={ROWS}x{COLUMNS}", "a + b"),
    streaming("a + row", "a + b", 2, f"b={COLUMNS}", "a + b"),
    streaming("a * column", "a * b", 2, f"b={ROWS}x1", "a * b"),
    streaming("exp", "a.exp()", 2, numpy="np.exp(a)"),
    streaming("GELU", "F.gelu(a)", 2),
    streaming("sum", "a.sum()", 1, numpy="a.sum()"),
    streaming("sum(0)", "a.sum(0)", 1, numpy="a.sum(0)"),
    streaming("sum(1)", "a.sum(1)", 1, numpy="a.sum(1)"),
    streaming("argmax(0)", "a.argmax(0)", 1, numpy="a.argmax(0)"),
    streaming("argmax(1)", "a.argmax(1)", 1, numpy="a.argmax(1)"),
    streaming("softmax", "a.softmax(1)", 2),
    streaming("layer norm", "F.layer_norm(a, w.shape, w, b)", 2, f"w={COLUMNS} b={COLUMNS}"),
    streaming("transposing copy", "a.t().contiguous()", 2, numpy="a.T.copy()"),
    Case(
        "row gather",
        "a[rows]",
        "a=30011x200",
        "rows = T.randint(len(a), (20000,)).to(a.device)",
        "a[rows]",
        moved=2 * 4 * 20000 * 200,
    ),
    Case("sort, rows", "a.sort()[0]", "a=500x2051", numpy="np.take_along_axis(a, a.argsort(), 1)"),
    Case("sort, vector", "a.sort()[0]", "a=1000003", numpy="a[a.argsort()]"),
    product("float32 GEMM, 1024", 1024, 1024, 1024),
    product("float32 GEMM, odd and transposed", 515, 771, 389, "a = a.t().contiguous().t()"),
    product("float64 GEMM, 700", 700, 700, 700, "a, b = a.double(), b.double()"),
    streaming("GEMV", "a @ b", 1, f"b={COLUMNS}", "a @ b"),
    streaming("GEMV, transposed", "b @ a", 1, f"b={ROWS}", "b @ a"),
    product("batched GEMM", 100, 64, 100, batch=96),
    convolution("convolution, 3x3", "16x64x28x28", "64x64x3x3", "padding=1"),
    convolution("convolution, 7x7 stride 2", "8x3x112x112", "48x3x7x7", "stride=2, padding=3"),
]

CUDA_ONLY = [
    Case(
        "bfloat16 GEMM, 4096",
        "a @ b",
        "a=4096x4096 b=4096x4096",
        "a, b = a.bfloat16(), b.bfloat16()",
        tolerance=2e-2,
    )
]

MODELS = {
    "MLP": "mlp",
    "convolutional net": "convolutional",
    "LSTM": "lstm",
    "transformer": "transformer",
    "second derivatives": "second_derivatives",
}


def training(scale: int) -> list[Case]:
    """One step of each model, on a batch of so many times the usual size."""
    return [
        Case(name, "step()", setup=f"step = models.{maker}(T, device, {scale})", tolerance=1e-3)
        for name, maker in MODELS.items()
    ]


# The code names a maker in real_models.py.
REAL_MODELS = [
    Case("ViT-S/16, 4 images", "vit", tolerance=1e-3),
    Case("ConvNeXt-T, 4 images", "convnext", tolerance=1e-3),
    Case("ResNet-50, 4 images", "resnet", tolerance=1e-3),
    Case("MobileNetV3-L, 8 images", "mobilenet", tolerance=1e-3),
    Case("BERT-base, 4 x 96 tokens", "bert", tolerance=1e-3),
    Case("MiniLM-L6, 32 x 48 tokens", "minilm", tolerance=1e-3, onnx=True),
    Case("MiniLM-L6, one query of 12 tokens", "query", tolerance=1e-3, onnx=True),
    Case("MiniLM-L6, the same query, frozen", "frozen_query", tolerance=1e-3, onnx=True),
    Case("SmolLM2-135M, decoding 8 tokens in float32", "decode_float32", tolerance=1e-3),
    Case("SmolLM2-135M, decoding 8 tokens in bfloat16", "decode_bfloat16", tolerance=5e-2),
    Case("MiniLM-L6, fine-tuning on 8 x 64 tokens", "tune_minilm", tolerance=1e-3),
    Case("ResNet-18, fine-tuning on 4 images", "tune_resnet", tolerance=1e-3),
]

BEYOND = [
    Case(
        "50,000 appends of a row",
        "models.grow_by_cat(T, row, 50_000)",
        "row=1x16",
        ours="models.grow_by_append(T, row, 50_000)",
    ),
    Case(
        "frozen MLP step",
        "step()",
        setup="step = models.mlp(T, device, 1, traced=is_ours)",
        tolerance=1e-3,
    ),
]

LOADING = [
    Case(name, "epoch()", setup=f"import loading; epoch = loading.{maker}(T)")
    for name, maker in (
        ("JPEG files with augmentation", "photos"),
        ("small tensors", "small_tensors"),
    )
]

TRANSFORMS = [
    Case(
        "per-sample gradients of a small convolutional net, 64 images",
        "gradients()",
        setup="gradients = models.per_sample_gradients(T, device)",
        tolerance=1e-3,
    ),
    Case(
        "Hessian of an MLP with 100 inputs",
        "hessian()",
        setup="hessian = models.input_hessian(T, device)",
        tolerance=1e-3,
    ),
]

GROUPS = {
    "small": SMALL,
    "large": LARGE,
    "training": training(1),
    "transforms": TRANSFORMS,
    "loading": LOADING,
    "beyond": BEYOND,
}
