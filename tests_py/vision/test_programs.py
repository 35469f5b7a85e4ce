"""Programs that import `torchvision`, and that build on its models."""

import io

import gotensor
from gotensor import nn
from gotensor.vision import models, transforms


def test_the_launcher_serves_torchvision_where_the_real_one_is_absent(run_python, tmp_path):
    (tmp_path / "train.py").write_text("""
import torchvision.transforms.functional as F
import gotensor, torch, torchvision
import torchvision.models as models
from torchvision.datasets.folder import default_loader
from torchvision.datasets.utils import download_url
from torchvision.models.resnet import Bottleneck
from torchvision.transforms import transforms

if __name__ == "__main__":
    assert torchvision is gotensor.vision and F is torchvision.transforms.functional
    noise = torchvision.datasets.FakeData(2, (3, 8, 8), transform=transforms.ToTensor())
    loader = torch.utils.data.DataLoader(noise, 2, num_workers=1, multiprocessing_context="spawn")
    for images, _ in loader:
        print(torchvision.__version__, *models.__dict__["resnet18"](pretrained=False)(images).shape)
    import torchvision.ops
""")
    result = run_python(["-m", "gotensor", "train.py"], status=1)
    assert result.stdout == "0.28.0 2 1000\n"
    assert "No module named 'torchvision.ops'" in result.stderr


def test_without_pillow_the_error_names_the_extra(run_python):
    code = "import sys; sys.modules['PIL'] = None; import gotensor.vision"
    assert "extra `vision`" in run_python(code, status=1).stderr


def test_checkpoints_use_torchvisions_names():
    file = io.BytesIO()
    saved = [models.resnet.BasicBlock(2, 2), transforms.Resize(3), models.VGG16_Weights.DEFAULT]
    gotensor.save(saved, file)
    assert b"torchvision.models.resnet\nBasicBlock" in file.getvalue()
    assert b"gotensor" not in file.getvalue()
    file.seek(0)
    assert repr(gotensor.load(file, weights_only=False)) == repr(saved)


def test_a_block_in_the_style_of_2017_trains():
    class Block(nn.Module):
        expansion = 1

        def __init__(self, inplanes, planes, stride=1, downsample=None, reduction=16):
            super().__init__()
            self.shortcut, self.reduction = downsample or nn.Identity(), reduction

        def forward(self, x):
            return self.shortcut(x)

    model = models.ResNet(Block, [1, 1, 1, 1], num_classes=3)
    model(gotensor.randn(2, 3, 8, 8)).sum().backward()
    assert model.layer2[0].reduction == 16
    assert model.fc.bias.grad.tolist() == [2, 2, 2]
