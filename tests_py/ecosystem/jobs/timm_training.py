"""timm: augmentation, its optimizers and schedules, an average of weights, and feature maps."""

import json
import random

import numpy as np
import timm
import torch
from PIL import Image
from timm.data import Mixup, create_transform
from timm.loss import SoftTargetCrossEntropy
from timm.optim import create_optimizer_v2
from timm.scheduler import CosineLRScheduler
from timm.utils import ModelEmaV3, adaptive_clip_grad

random.seed(0)
np.random.seed(0)
torch.manual_seed(0)
augment = create_transform(32, is_training=True, auto_augment="rand-m9", re_prob=0.5)
photos = np.random.randint(0, 256, (4, 48, 40, 3), dtype="uint8")
batch = torch.stack([augment(Image.fromarray(photo)) for photo in photos])
images, targets = Mixup(0.8, 1.0, num_classes=3)(batch, torch.tensor([0, 1, 2, 0]))
figures = {"batch": [images.mean().item(), images.std().item(), *targets[0].tolist()]}

for name in ("lamb", "nadamw", "sgdw", "adopt", "adafactorbv", "lars", "madgrad", "lookahead_sgd"):
    model = timm.create_model("test_vit", img_size=32, num_classes=3, drop_path_rate=0.1)
    optimizer = create_optimizer_v2(model, name, lr=1e-3, weight_decay=0.05)
    schedule, average = CosineLRScheduler(optimizer, 5), ModelEmaV3(model, decay=0.5)
    for step in range(3):
        optimizer.zero_grad()
        loss = SoftTargetCrossEntropy()(model(images), targets)
        loss.backward()
        adaptive_clip_grad(model.parameters(), 0.1)
        optimizer.step()
        schedule.step(step + 1)
        average.update(model)
    figures[name] = [loss.item(), *average.module(images)[0].tolist()]

backbone = timm.create_model("test_efficientnet", features_only=True, output_stride=16)
figures["features"] = [level.std().item() for level in backbone(images)]
print(json.dumps(figures))
