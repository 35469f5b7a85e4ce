"""torchvision's feature extraction, which traces a model with fx and cuts its graph short."""

import copy
import json
import zlib

import torch
from torchvision import models
from torchvision.models.feature_extraction import create_feature_extractor, get_graph_node_names

torch.manual_seed(0)
images, figures = torch.rand(2, 3, 32, 32), {}
for model, node in (
    (models.mobilenet_v3_small(), "features.3"),
    (models.VisionTransformer(32, 8, 1, 2, 8, 8), "encoder.ln"),
):
    extractor = copy.deepcopy(create_feature_extractor(model, {node: "found"}))
    for training in True, False:
        figures[f"{node} {training}"] = [extractor.train(training)(images)["found"].norm().item()]
    names = str(get_graph_node_names(model))
    figures[f"{node} names"] = list(zlib.crc32(names.encode()).to_bytes(4))
print(json.dumps(figures))
