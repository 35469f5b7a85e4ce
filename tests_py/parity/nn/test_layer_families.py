"""The normalisation, resizing, padding and remaining layers and losses, beside PyTorch's."""

import pytest

from parity.support.side_by_side import compare, evaluate, forward_and_backward

IMAGES = {1: "randn(2, 4, 5)", 2: "randn(2, 4, 4, 6)", 3: "randn(2, 4, 3, 4, 3)"}
FAMILIES = [
    *("BatchNorm#(4)", "BatchNorm#(4, bias=False).eval()", "BatchNorm#(4, .1, None, False)"),
    *("BatchNorm#(4, track_running_stats=False).eval()", "InstanceNorm#(4)"),
    *("InstanceNorm#(4, .1, .3, True, True)", "ConvTranspose#(4, 6, 3, 2, 1, 1, 2, True, 2)"),
    *(
        "Conv#(4, 2, 3, 2, 1, padding_mode='reflect')",
        "Conv#(4, 2, 2, 1, 'same', padding_mode='circular')",
    ),
    *("AvgPool#(2)", "AvgPool#(3, 2, 1, True, False)", "AdaptiveAvgPool#(2)", "LPPool#(2, 2)"),
    *("AdaptiveMaxPool#(2, True)", "ReflectionPad#(1)", "ReplicationPad#(2)", "CircularPad#(1)"),
    *("ZeroPad#(1)", "ConstantPad#((1, 2), 3.5)"),
]
ON_IMAGES = [
    *("LayerNorm(6)", "LayerNorm([4, 6], bias=False)", "LayerNorm(6, .1, False)", "RMSNorm(6)"),
    *("GroupNorm(2, 4)", "GroupNorm(1, 4, affine=False)", "LocalResponseNorm(3, .5)"),
    *("Upsample(scale_factor=2)", "Upsample((5, 7), mode='bicubic')", "PixelShuffle(2)"),
    *("UpsamplingNearest2d(7)", "UpsamplingBilinear2d(scale_factor=(2, 1.5))", "PixelUnshuffle(2)"),
    *(
        "ChannelShuffle(2)",
        "Unflatten(1, (2, 2))",
        "Unfold(2, 1, 1, 2)",
        "AdaptiveAvgPool2d((None, 2))",
    ),
    *(
        "AlphaDropout(.3)",
        "FeatureAlphaDropout(.3)",
        "RReLU()",
        "RReLU(.1, .2, True).eval()",
        "GLU(1)",
    ),
    *(
        "Hardshrink()",
        "Softshrink(.2)",
        "Tanhshrink()",
        "Softmax2d()",
    ),
    "Conv2d(4, 2, 3, padding=(2, 1), padding_mode='replicate')",
]
PAIR, SIGNS = "randn(4, 3), randn(4, 3)", "randn(4).sign()"
CASES = [
    *((text.replace("#", f"{d}d"), IMAGES[d]) for text in FAMILIES for d in IMAGES),
    *((text, IMAGES[2]) for text in ON_IMAGES),
    ("InstanceNorm2d(2, affine=True)", IMAGES[1]),
    ("InstanceNorm1d(3)", IMAGES[1]),
    ("ConvTranspose2d(4, 2, 3, 2, 1)", f"{IMAGES[2]}, (2, 2, 8, 11)"),
    ("MaxUnpool2d(2)", f"*MaxPool2d(2, return_indices=True)({IMAGES[2]})"),
    ("Fold((3, 3), 2)", "randn(2, 8, 4)"),
    *(
        (text, PAIR)
        for text in ("Bilinear(3, 3, 2)", "CosineSimilarity(0)", "HuberLoss('sum', .4)")
    ),
    ("KLDivLoss(reduction='batchmean')", "randn(4, 3), rand(4, 3)"),
    ("KLDivLoss(size_average=False, log_target=True)", PAIR),
    ("PoissonNLLLoss(False, True)", "rand(4), rand(4) * 4"),
    ("GaussianNLLLoss(full=True)", f"{PAIR}, rand(4, 3)"),
    ("CTCLoss(3, 'sum')", "randn(5, 2, 4).log_softmax(2), randint(3, (2, 2)), (5, 4), (2, 1)"),
    *((text, f"randn(4), {SIGNS}") for text in ("SoftMarginLoss()", "HingeEmbeddingLoss(.5)")),
    ("CosineEmbeddingLoss(-.5)", f"{PAIR}, {SIGNS}"),
    ("MarginRankingLoss(.5, reduce=False)", f"randn(4), randn(4), {SIGNS}"),
    ("MultiMarginLoss(2, .5, rand(3))", "randn(4, 3), randint(3, (4,))"),
    ("MultiLabelMarginLoss()", "randn(1, 3), torch.tensor([[2, 0, -1]])"),
    ("MultiLabelSoftMarginLoss(rand(3))", "randn(4, 3), rand(4, 3)"),
    ("TripletMarginLoss(2., 1., swap=True)", f"{PAIR}, randn(4, 3)"),
    ("TripletMarginWithDistanceLoss(margin=2.)", f"{PAIR}, randn(4, 3)"),
]


@pytest.mark.parametrize(("module", "inputs"), CASES)
def test_a_layer_has_the_same_values_and_gradients(module, inputs):
    compare(lambda library: forward_and_backward(library, module, inputs))


@pytest.mark.parametrize(
    "text",
    [
        "BatchNorm1d(4)",
        "BatchNorm1d(4, momentum=None)",
        "InstanceNorm1d(4, track_running_stats=True)",
    ],
)
def test_running_statistics_agree(text):
    def run(library):
        layer = evaluate(library, text)
        for _ in range(3):
            layer(library.randn(2, 4, 5) + 1)
        return layer.eval()(library.randn(2, 4, 5)), layer.state_dict()

    compare(run)
