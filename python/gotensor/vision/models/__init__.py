"""The ResNet and VGG families, with torchvision's parameter names and published weights."""

from gotensor.vision.models._weights import Weights as Weights
from gotensor.vision.models._weights import WeightsEnum as WeightsEnum
from gotensor.vision.models._weights import get_model as get_model
from gotensor.vision.models._weights import get_model_weights as get_model_weights
from gotensor.vision.models._weights import list_models as list_models
from gotensor.vision.models.resnet import *  # noqa: F403
from gotensor.vision.models.vgg import *  # noqa: F403
