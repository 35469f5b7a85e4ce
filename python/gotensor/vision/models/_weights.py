"""Published weights, and the functions that build a model with or without them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any

from gotensor import Tensor, hub
from gotensor.nn import Module
from gotensor.vision.transforms import functional as F

BUILDERS: dict[str, tuple[Callable[..., Any], type[WeightsEnum]]] = {}


class ImageClassification(Module):
    """Prepares an image as a model's training did: resized, cropped and normalised."""

    def __init__(
        self,
        *,
        crop_size: int = 224,
        resize_size: int = 256,
        mean: Sequence[float] = (0.485, 0.456, 0.406),
        std: Sequence[float] = (0.229, 0.224, 0.225),
        interpolation: F.InterpolationMode = F.InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.crop_size, self.resize_size = [crop_size], [resize_size]
        self.mean, self.std = list(mean), list(std)
        self.interpolation, self.antialias = interpolation, antialias

    def forward(self, img: Any) -> Tensor:
        img = F.resize(img, self.resize_size, self.interpolation, antialias=self.antialias)
        img = F.center_crop(img, self.crop_size)
        pixels = img if isinstance(img, Tensor) else F.pil_to_tensor(img)
        return F.normalize(F.convert_image_dtype(pixels), self.mean, self.std)


@dataclass
class Weights:
    """Where a checkpoint is, and what makes the transform for its inputs."""

    url: str
    transforms: Callable[..., Module]


def published(name: str, **preparation: Any) -> Weights:
    url = f"https://download.pytorch.org/models/{name}.pth"
    return Weights(url, partial(ImageClassification, **preparation))


class WeightsEnum(Enum):
    """The checkpoints of one model. DEFAULT is the best of them."""

    @classmethod
    def verify(cls, obj: Any) -> Any:
        """The member that obj is or names, or None for None."""
        name = obj.removeprefix(f"{cls.__name__}.") if isinstance(obj, str) else None
        if name and name in cls.__members__:
            return cls[name]
        if obj is None or isinstance(obj, cls):
            return obj
        error = TypeError if name is None else KeyError
        raise error(f"{obj!r} isn't one of {cls.__name__}: {', '.join(cls.__members__)}")

    @property
    def url(self) -> str:
        """The checkpoint's address."""
        return self.value.url

    @property
    def transforms(self) -> Callable[..., Module]:
        """Makes the transform that prepares an image for these weights."""
        return self.value.transforms

    def get_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """The checkpoint, through `hub.load_state_dict_from_url` with these arguments."""
        return hub.load_state_dict_from_url(self.url, *args, **kwargs)

    def __repr__(self) -> str:
        return str(self)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return getattr, (type(self), self.name)


def builder(
    choices: type[WeightsEnum],
    make: Callable[..., Module],
    urls: dict[str, str],
    **when_trained: Any,
) -> Callable[..., Any]:
    """The public function for a model. `pretrained=True` reads `urls`, which old programs edit."""
    name = choices.__name__.removesuffix("_Weights").lower()
    urls[name] = choices["IMAGENET1K_V1"].url

    def build(
        weights: Any = None, progress: bool = True, *, pretrained: Any = None, **kwargs: Any
    ) -> Any:
        if isinstance(weights, int):
            weights, pretrained = None, weights
        chosen = choices.verify(weights)
        if chosen is None and not pretrained:
            return make(**kwargs)
        if (classes := kwargs.get("num_classes", 1000)) != 1000:
            raise ValueError(
                f"{name}'s weights are for 1000 classes, not {classes}: load them, and then "
                f"replace the last layer"
            )
        model = make(**kwargs | when_trained)
        url = chosen.url if chosen else urls[name]
        model.load_state_dict(hub.load_state_dict_from_url(url, progress=progress, check_hash=True))
        return model

    build.__name__ = build.__qualname__ = name
    build.__module__ = choices.__module__
    build.__doc__ = f"{name}, untrained or with `weights` from {choices.__name__}."
    BUILDERS[name] = build, choices
    return build


def _entry(name: str) -> tuple[Callable[..., Any], type[WeightsEnum]]:
    if name.lower() not in BUILDERS:
        raise ValueError(f"gotensor has no model {name!r}, only {', '.join(list_models())}")
    return BUILDERS[name.lower()]


def list_models() -> list[str]:
    """The names of the models."""
    return sorted(BUILDERS)


def get_model(name: str, **config: Any) -> Any:
    """Builds a model by its name."""
    return _entry(name)[0](**config)


def get_model_weights(name: str | Callable[..., Any]) -> type[WeightsEnum]:
    """The checkpoints of a model, given its name or its function."""
    return _entry(name if isinstance(name, str) else name.__name__)[1]
