"""The plain convolutional networks of Simonyan and Zisserman (2014)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gotensor import Tensor, nn
from gotensor.vision.models._weights import WeightsEnum, builder, published

__all__ = [
    "VGG", "VGG11_BN_Weights", "VGG11_Weights", "VGG13_BN_Weights", "VGG13_Weights",
    "VGG16_BN_Weights", "VGG16_Weights", "VGG19_BN_Weights", "VGG19_Weights", "vgg11", "vgg11_bn",
    "vgg13", "vgg13_bn", "vgg16", "vgg16_bn", "vgg19", "vgg19_bn",
]  # fmt: skip


class VGG(nn.Module):
    """Convolutional `features` with 512 channels, and a classifier of three linear layers."""

    def __init__(
        self,
        features: nn.Module,
        num_classes: int = 1000,
        init_weights: bool = True,
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        self.features, self.avgpool = features, nn.AdaptiveAvgPool2d((7, 7))
        self.classifier = nn.Sequential()
        for inputs in (512 * 7 * 7, 4096):
            self.classifier.extend([nn.Linear(inputs, 4096), nn.ReLU(True), nn.Dropout(dropout)])
        self.classifier.append(nn.Linear(4096, num_classes))
        if init_weights:
            self._initialize_weights()

    def _initialize_weights(self) -> None:
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
            elif isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=0.01)
            elif isinstance(module, nn.BatchNorm2d) and module.weight is not None:
                nn.init.ones_(module.weight)
            else:
                continue
            if module.bias is not None:
                nn.init.zeros_(module.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(self.avgpool(self.features(x)).flatten(1))


def make_layers(cfg: Sequence[int | str], batch_norm: bool = False) -> nn.Sequential:
    """A 3x3 convolution for each number of channels, and a max pool for each "M"."""
    features, channels = nn.Sequential(), 3
    for entry in cfg:
        if entry == "M":
            features.append(nn.MaxPool2d(2, 2))
            continue
        features.append(nn.Conv2d(channels, int(entry), 3, padding=1))
        channels = int(entry)
        if batch_norm:
            features.append(nn.BatchNorm2d(channels))
        features.append(nn.ReLU(inplace=True))
    return features


def _stages(*depths: int) -> list[Any]:
    stages = zip((64, 128, 256, 512, 512), depths, strict=True)
    return [entry for channels, depth in stages for entry in [*[channels] * depth, "M"]]


# The columns of the paper's first table. `cfg` is the old name.
cfgs = cfg = {
    "A": _stages(1, 1, 2, 2, 2),
    "B": _stages(2, 2, 2, 2, 2),
    "D": _stages(2, 2, 3, 3, 3),
    "E": _stages(2, 2, 4, 4, 4),
}


class VGG11_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = published("vgg11-8a719046")


class VGG11_BN_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = published("vgg11_bn-6002323d")


class VGG13_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = published("vgg13-19584684")


class VGG13_BN_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = published("vgg13_bn-abd245e5")


class VGG16_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = published("vgg16-397923af")
    IMAGENET1K_FEATURES = published(
        "vgg16_features-amdegroot-88682ab5", mean=(0.48235, 0.45882, 0.40784), std=[1 / 255] * 3
    )


class VGG16_BN_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = published("vgg16_bn-6c64b313")


class VGG19_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = published("vgg19-dcbb9e9d")


class VGG19_BN_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = published("vgg19_bn-c79401a0")


model_urls: dict[str, str] = {}


def _variant(
    weights: type[WeightsEnum], column: str, batch_norm: bool = False
) -> Callable[..., VGG]:
    def make(**kwargs: Any) -> VGG:
        return VGG(make_layers(cfgs[column], batch_norm), **kwargs)

    return builder(weights, make, model_urls, init_weights=False)


vgg11 = _variant(VGG11_Weights, "A")
vgg11_bn = _variant(VGG11_BN_Weights, "A", batch_norm=True)
vgg13 = _variant(VGG13_Weights, "B")
vgg13_bn = _variant(VGG13_BN_Weights, "B", batch_norm=True)
vgg16 = _variant(VGG16_Weights, "D")
vgg16_bn = _variant(VGG16_BN_Weights, "D", batch_norm=True)
vgg19 = _variant(VGG19_Weights, "E")
vgg19_bn = _variant(VGG19_BN_Weights, "E", batch_norm=True)
