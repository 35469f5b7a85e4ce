"""Residual networks (He et al., 2015), with the groups of ResNeXt and the widths of Wide ResNet."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from inspect import signature
from typing import Any

from gotensor import Tensor, nn
from gotensor.vision.models._weights import WeightsEnum, builder, published

__all__ = [
    "ResNeXt50_32X4D_Weights",
    "ResNeXt101_32X8D_Weights",
    "ResNeXt101_64X4D_Weights",
    "ResNet",
    "ResNet18_Weights",
    "ResNet34_Weights",
    "ResNet50_Weights",
    "ResNet101_Weights",
    "ResNet152_Weights",
    "Wide_ResNet50_2_Weights",
    "Wide_ResNet101_2_Weights",
    "resnet18",
    "resnet34",
    "resnet50",
    "resnet101",
    "resnet152",
    "resnext50_32x4d",
    "resnext101_32x8d",
    "resnext101_64x4d",
    "wide_resnet50_2",
    "wide_resnet101_2",
]  # fmt: skip

_Norm = Callable[..., nn.Module] | None


def conv3x3(
    in_planes: int, out_planes: int, stride: int = 1, groups: int = 1, dilation: int = 1
) -> nn.Conv2d:
    """A 3x3 convolution without bias, padded to keep the size."""
    return nn.Conv2d(in_planes, out_planes, 3, stride, dilation, dilation, groups, bias=False)


def conv1x1(in_planes: int, out_planes: int, stride: int = 1) -> nn.Conv2d:
    """A 1x1 convolution without bias."""
    return nn.Conv2d(in_planes, out_planes, 1, stride, bias=False)


def _join(block: Any, branch: Tensor, x: Tensor) -> Tensor:
    return block.relu(branch.add_(x if block.downsample is None else block.downsample(x)))


class BasicBlock(nn.Module):
    """Two 3x3 convolutions beside a shortcut."""

    expansion = 1

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: _Norm = None,
    ) -> None:
        super().__init__()
        if (groups, base_width) != (1, 64):
            raise ValueError(f"groups={groups} and base_width={base_width} need a Bottleneck")
        if dilation > 1:
            raise NotImplementedError(f"dilation={dilation} needs a Bottleneck")
        norm = norm_layer or nn.BatchNorm2d
        self.conv1, self.bn1 = conv3x3(inplanes, planes, stride), norm(planes)
        self.relu = nn.ReLU(inplace=True)
        self.conv2, self.bn2 = conv3x3(planes, planes), norm(planes)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.relu(self.bn1(self.conv1(x)))
        return _join(self, self.bn2(self.conv2(hidden)), x)


class Bottleneck(nn.Module):
    """A narrow 3x3 convolution, which has the stride, between two 1x1, beside a shortcut."""

    expansion = 4

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: _Norm = None,
    ) -> None:
        super().__init__()
        norm = norm_layer or nn.BatchNorm2d
        narrow, wide = int(planes * base_width / 64) * groups, planes * self.expansion
        self.conv1, self.bn1 = conv1x1(inplanes, narrow), norm(narrow)
        self.conv2, self.bn2 = conv3x3(narrow, narrow, stride, groups, dilation), norm(narrow)
        self.conv3, self.bn3 = conv1x1(narrow, wide), norm(wide)
        self.relu = nn.ReLU(inplace=True)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.relu(self.bn1(self.conv1(x)))
        hidden = self.relu(self.bn2(self.conv2(hidden)))
        return _join(self, self.bn3(self.conv3(hidden)), x)


def _is_old(block: Any) -> bool:
    """Whether a program's own block is from before 2019, when blocks got only four arguments."""
    try:
        signature(block).bind_partial(*range(8))
    except TypeError:
        return True
    return False


class ResNet(nn.Module):
    """A stem, four stages of so many `layers` of `block`, and a linear classifier.

    `zero_init_residual` starts each block as its shortcut. `replace_stride_with_dilation` has a
    flag for each stage after the first.
    """

    def __init__(
        self,
        block: Any,
        layers: Sequence[int],
        num_classes: int = 1000,
        zero_init_residual: bool = False,
        groups: int = 1,
        width_per_group: int = 64,
        replace_stride_with_dilation: Sequence[bool] | None = None,
        norm_layer: _Norm = None,
    ) -> None:
        super().__init__()
        dilated = replace_stride_with_dilation or [False] * 3
        if len(dilated) != 3:
            raise ValueError(f"replace_stride_with_dilation needs 3 flags, got {dilated}")
        self._norm_layer = norm_layer or nn.BatchNorm2d
        self.inplanes, self.dilation, self.groups, self.base_width = 64, 1, groups, width_per_group
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), self._norm_layer(64)
        self.relu, self.maxpool = nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
        self.layer1 = self._make_layer(block, 64, layers[0])
        for stage, dilate in enumerate(dilated, 1):
            # An old subclass's _make_layer has no `dilate`.
            options = {"dilate": True} if dilate else {}
            made = self._make_layer(block, 64 << stage, layers[stage], stride=2, **options)
            self.add_module(f"layer{stage + 1}", made)
        self.avgpool = nn.AdaptiveAvgPool2d((1, 1))
        self.fc = nn.Linear(512 * block.expansion, num_classes)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
            elif zero_init_residual and isinstance(module, BasicBlock | Bottleneck):
                last = module.bn3 if isinstance(module, Bottleneck) else module.bn2
                if last.weight is not None:
                    nn.init.zeros_(last.weight)

    def _make_layer(
        self, block: Any, planes: int, blocks: int, stride: int = 1, dilate: bool = False
    ) -> nn.Sequential:
        norm, outputs = self._norm_layer, planes * block.expansion
        step = 1 if dilate else stride
        shortcut = None
        if (step, self.inplanes) != (1, outputs):
            shortcut = nn.Sequential(conv1x1(self.inplanes, outputs, step), norm(outputs))
        stage = nn.Sequential(self._make_block(block, planes, step, shortcut))
        self.inplanes, self.dilation = outputs, self.dilation * stride // step
        stage.extend(self._make_block(block, planes, 1, None) for _ in range(blocks - 1))
        return stage

    def _make_block(self, block: Any, planes: int, stride: int, shortcut: Any) -> nn.Module:
        later = self.groups, self.base_width, self.dilation, self._norm_layer
        if later == (1, 64, 1, nn.BatchNorm2d) and _is_old(block):
            return block(self.inplanes, planes, stride, shortcut)
        return block(self.inplanes, planes, stride, shortcut, *later)

    def _forward_impl(self, x: Tensor) -> Tensor:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(self.avgpool(x).flatten(1))

    def forward(self, x: Tensor) -> Tensor:
        return self._forward_impl(x)


class ResNet18_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = published("resnet18-f37072fd")


class ResNet34_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = published("resnet34-b627a593")


class ResNet50_Weights(WeightsEnum):
    IMAGENET1K_V1 = published("resnet50-0676ba61")
    IMAGENET1K_V2 = DEFAULT = published("resnet50-11ad3fa6", resize_size=232)


class ResNet101_Weights(WeightsEnum):
    IMAGENET1K_V1 = published("resnet101-63fe2227")
    IMAGENET1K_V2 = DEFAULT = published("resnet101-cd907fc2", resize_size=232)


class ResNet152_Weights(WeightsEnum):
    IMAGENET1K_V1 = published("resnet152-394f9c45")
    IMAGENET1K_V2 = DEFAULT = published("resnet152-f82ba261", resize_size=232)


class ResNeXt50_32X4D_Weights(WeightsEnum):
    IMAGENET1K_V1 = published("resnext50_32x4d-7cdf4587")
    IMAGENET1K_V2 = DEFAULT = published("resnext50_32x4d-1a0047aa", resize_size=232)


class ResNeXt101_32X8D_Weights(WeightsEnum):
    IMAGENET1K_V1 = published("resnext101_32x8d-8ba56ff5")
    IMAGENET1K_V2 = DEFAULT = published("resnext101_32x8d-110c445d", resize_size=232)


class ResNeXt101_64X4D_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = published("resnext101_64x4d-173b62eb", resize_size=232)


class Wide_ResNet50_2_Weights(WeightsEnum):
    IMAGENET1K_V1 = published("wide_resnet50_2-95faca4d")
    IMAGENET1K_V2 = DEFAULT = published("wide_resnet50_2-9ba9bcbe", resize_size=232)


class Wide_ResNet101_2_Weights(WeightsEnum):
    IMAGENET1K_V1 = published("wide_resnet101_2-32ee1156")
    IMAGENET1K_V2 = DEFAULT = published("wide_resnet101_2-d733dc28", resize_size=232)


model_urls: dict[str, str] = {}


def _variant(weights: type[WeightsEnum], *args: Any, **kwargs: Any) -> Callable[..., ResNet]:
    return builder(weights, partial(ResNet, *args, **kwargs), model_urls)


resnet18 = _variant(ResNet18_Weights, BasicBlock, [2, 2, 2, 2])
resnet34 = _variant(ResNet34_Weights, BasicBlock, [3, 4, 6, 3])
resnet50 = _variant(ResNet50_Weights, Bottleneck, [3, 4, 6, 3])
resnet101 = _variant(ResNet101_Weights, Bottleneck, [3, 4, 23, 3])
resnet152 = _variant(ResNet152_Weights, Bottleneck, [3, 8, 36, 3])
resnext50_32x4d = _variant(
    ResNeXt50_32X4D_Weights, Bottleneck, [3, 4, 6, 3], groups=32, width_per_group=4
)
resnext101_32x8d = _variant(
    ResNeXt101_32X8D_Weights, Bottleneck, [3, 4, 23, 3], groups=32, width_per_group=8
)
resnext101_64x4d = _variant(
    ResNeXt101_64X4D_Weights, Bottleneck, [3, 4, 23, 3], groups=64, width_per_group=4
)
wide_resnet50_2 = _variant(Wide_ResNet50_2_Weights, Bottleneck, [3, 4, 6, 3], width_per_group=128)
wide_resnet101_2 = _variant(
    Wide_ResNet101_2_Weights, Bottleneck, [3, 4, 23, 3], width_per_group=128
)
