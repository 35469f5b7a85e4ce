"""`register_backward_hook` sees, and can replace, the gradients that it does in PyTorch."""

import warnings
from importlib import import_module

import pytest

from parity.support.side_by_side import compare, evaluate

ACTIVATIONS = """
    ReLU ReLU6 LeakyReLU PReLU RReLU ELU SELU CELU GELU SiLU Mish Sigmoid Tanh Softplus Softsign
    Hardtanh Hardswish Hardsigmoid Hardshrink Softshrink Tanhshrink LogSigmoid GLU Identity Flatten
"""
ELEMENTWISE_LOSSES = """
    MSELoss L1Loss SmoothL1Loss HuberLoss BCELoss BCEWithLogitsLoss SoftMarginLoss KLDivLoss
"""
LABELS = "rand(3, 4), randint(4, (3,))"
CASES = [
    *(
        (f"Linear(4, 2, bias={bias})", x)
        for bias in (True, False)
        for x in ("rand(4)", "rand(3, 4)", "rand(2, 3, 4)", "rand(2, 3, 2, 4)", "rand(2, 4, 3).mT")
    ),
    *(
        (f"Conv{kind}{rank}d(2, 4, 2, {options})", f"rand({batch}2{', 4' * rank})")
        for kind in ("", "Transpose")
        for rank in (1, 2, 3)
        for batch, options in (("3, ", ""), ("3, ", "bias=False, groups=2"), ("", "stride=2"))
    ),
    ("Conv2d(2, 4, 3, padding='same')", "rand(3, 2, 4, 4)"),
    ("Conv2d(2, 4, 3, padding=1, padding_mode='reflect')", "rand(3, 2, 4, 4)"),
    *((f"{name}()", "randn(3, 2, 4)") for name in ACTIVATIONS.split()),
    *((f"{name}(inplace=True)", "randn(3, 4)") for name in ("ReLU", "ReLU6", "SiLU", "Hardswish")),
    *((f"{name}(1)", "randn(3, 4)") for name in ("Softmax", "LogSoftmax", "Softmin")),
    ("Threshold(0.1, 2)", "randn(3, 4)"),
    *(
        (f"{layer}.train({training})", x)
        for training in (True, False)
        for layer, x in (
            ("BatchNorm1d(4)", "rand(5, 4)"),
            ("BatchNorm2d(2)", "rand(3, 2, 4, 4)"),
            ("BatchNorm2d(2, affine=False)", "rand(3, 2, 4, 4)"),
            ("InstanceNorm2d(2, affine=True)", "rand(3, 2, 4, 4)"),
            ("Dropout()", "rand(3, 4)"),
            ("Dropout(inplace=True)", "rand(3, 4)"),
            ("Dropout2d()", "rand(3, 2, 4, 4)"),
        )
    ),
    ("LayerNorm(4)", "rand(3, 2, 4)"),
    ("LayerNorm((2, 4), bias=False)", "rand(3, 2, 4)"),
    ("LayerNorm(4, elementwise_affine=False)", "rand(3, 4)"),
    ("GroupNorm(2, 4)", "rand(3, 4, 5)"),
    ("RMSNorm(4)", "rand(3, 4)"),
    ("LocalResponseNorm(2)", "rand(3, 4, 5)"),
    *(
        (f"{kind}Pool{rank}d({size})", f"rand(3, 2{', 4' * rank})")
        for kind in ("Max", "Avg", "AdaptiveMax", "AdaptiveAvg")
        for rank in (1, 2, 3)
        for size in (1, 3)
    ),
    ("Upsample(scale_factor=2)", "rand(3, 2, 4, 4)"),
    ("Upsample(scale_factor=2, mode='bilinear')", "rand(3, 2, 4, 4)"),
    ("PixelShuffle(2)", "rand(3, 4, 2, 2)"),
    ("ZeroPad2d(1)", "rand(3, 2, 4, 4)"),
    ("ReflectionPad2d(1)", "rand(3, 2, 4, 4)"),
    ("Embedding(5, 3)", "randint(5, (2, 4))"),
    ("Embedding(5, 3, padding_idx=1)", "randint(5, (4,))"),
    ("Sequential(Linear(4, 3), ReLU(), Linear(3, 2))", "rand(5, 4)"),
    ("Sequential(Conv2d(2, 3, 2), BatchNorm2d(3))", "rand(3, 2, 4, 4)"),
    ("TransformerEncoderLayer(4, 2, 8, dropout=0)", "rand(3, 2, 4)"),
    *(
        (f"{name}(reduction={reduction!r})", "rand(3, 4), rand(3, 4)")
        for name in ELEMENTWISE_LOSSES.split()
        for reduction in ("mean", "sum", "none")
    ),
    ("CrossEntropyLoss()", LABELS),
    ("CrossEntropyLoss(rand(4), reduction='none')", LABELS),
    ("CrossEntropyLoss()", "rand(2, 4, 3, 3), randint(4, (2, 3, 3))"),
    ("NLLLoss()", LABELS),
    ("NLLLoss(reduction='sum')", LABELS),
]


def hooked(library, layer, inputs, tracked):
    module, seen = evaluate(library, layer), []
    first, *others = evaluate(library, f"[{inputs}]")
    first.requires_grad_(tracked and first.is_floating_point())

    def hook(module, grad_input, grad_output):
        seen.append(
            [[g if g is None else g.clone() for g in gs] for gs in (grad_input, grad_output)]
        )
        return tuple(g if g is None else g.clamp(min=0) * i for i, g in enumerate(grad_input, 2))

    module.register_backward_hook(hook)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        output = module(first * 1, *others)
    if output.requires_grad:
        output.backward(library.randn(output.shape))
    return seen, first.grad, [parameter.grad for parameter in module.parameters()]


@pytest.mark.parametrize(("layer", "inputs"), CASES)
def test_what_a_hook_sees_and_replaces(layer, inputs):
    compare(lambda library: [hooked(library, layer, inputs, on) for on in (True, False)], 1e-4)


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_hooked_model_has_the_usual_gradients_of_two_orders(reentrant):
    def run(library):
        nn, checkpoint = (
            library.nn,
            import_module(f"{library.__name__}.utils.checkpoint").checkpoint,
        )
        block = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.ReLU(True), nn.LayerNorm(4))

        class Model(nn.Module):
            def forward(self, x):
                y = checkpoint(block, x, use_reentrant=True) if reentrant else block(x)
                return nn.functional.mse_loss(checkpoint(block, y, use_reentrant=False), y.sin())

        model, x = Model(), library.randn(5, 4, requires_grad=True)
        model.register_backward_hook(lambda *arguments: None)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            loss = model(x)
        if not reentrant:
            loss = library.autograd.grad(loss, x, create_graph=True)[0].square().sum()
        loss.backward()
        return x.grad, [parameter.grad for parameter in block.parameters()]

    compare(run, 1e-3)
