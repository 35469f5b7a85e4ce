"""Kornia: filters, colour, geometry, augmentation, features, and a warp fitted by gradients."""

import json

import kornia as K
import torch
from kornia import augmentation as A

torch.manual_seed(0)
images = K.filters.gaussian_blur2d(torch.rand(2, 3, 32, 32), (5, 5), (1.0, 1.0))
gray = K.color.rgb_to_grayscale(images)
corners = torch.tensor([[0.0, 0.0], [31.0, 0.0], [31.0, 31.0], [0.0, 31.0]]).expand(2, 4, 2)
homography = K.geometry.get_perspective_transform(corners, corners + torch.randn(2, 4, 2))
points = 31 * torch.rand(2, 12, 2)
moved = K.geometry.transform_points(homography, points)
results = {
    "sobel": K.filters.sobel(images),
    "canny": K.filters.canny(images)[0],
    "median": K.filters.median_blur(images, (3, 3)),
    "bilateral": K.filters.bilateral_blur(images, (3, 3), 0.1, (1.0, 1.0)),
    "lab": K.color.rgb_to_lab(images),
    "hue": K.enhance.adjust_hue(images, 0.5),
    "clahe": K.enhance.equalize_clahe(images, grid_size=(2, 2)),
    "opening": K.morphology.opening(images, torch.ones(3, 3)),
    "warped": K.geometry.warp_perspective(images, homography, (24, 24)),
    "resized": K.geometry.resize(images, (13, 17), antialias=True),
    "homography": K.geometry.find_homography_dlt(points.double(), moved.double()),
    "rotation": K.geometry.axis_angle_to_rotation_matrix(torch.randn(2, 3)),
    "harris": 1e6 * K.feature.harris_response(gray),
    "sift": K.feature.SIFTDescriptor(32)(gray),
    "matches": K.feature.match_mnn(points[0], moved[0])[1],
    "ssim": K.losses.ssim_loss(images, images.flip(0), 5),
    "focal": K.losses.focal_loss(images, images.argmax(1), 0.5),
}

pipeline = A.AugmentationSequential(
    A.ColorJiggle(0.2, 0.2, 0.2, 0.1),
    A.RandomHorizontalFlip(),
    A.RandomAffine(20, (0.1, 0.1), p=1.0),
    A.RandomPerspective(0.2, p=1.0),
    A.RandomResizedCrop((24, 24)),
    A.RandomGaussianBlur((3, 3), (0.5, 1.5)),
    A.RandomErasing(),
    data_keys=["input", "keypoints"],
)
results["augmented"], results["keypoints"] = pipeline(images, points)
results["mixed"] = A.RandomMixUpV2(p=1.0)(images)

angle, target = torch.zeros(2, requires_grad=True), K.geometry.rotate(images, torch.tensor(5.0))
optimizer = torch.optim.Adam([angle], 0.7)
for _ in range(4):
    optimizer.zero_grad()
    (K.geometry.rotate(images, angle + 1) - target).square().sum().backward()
    optimizer.step()
results["angle"] = angle

samples = {name: result.flatten().double() for name, result in results.items()}
print(json.dumps({name: [x.mean().item(), *x[::397].tolist()] for name, x in samples.items()}))
