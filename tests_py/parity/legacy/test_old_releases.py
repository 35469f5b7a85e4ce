"""`--legacy=1.0` and `--legacy=1.1`, beside those releases of PyTorch."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

PROGRAMS = ROOT / "tests_py/parity/support/old"
OLD = ROOT / ".tools/old-torch"

SCHEDULERS = [
    "StepLR(o, 2, 0.5", "MultiStepLR(o, [0, 2, 5], 0.5", "ExponentialLR(o, 0.5",
    "CosineAnnealingLR(o, 5, 0.1", "LambdaLR(o, lambda e: 1 / (2 + e)", "CyclicLR(o, 0.1, 1, 2",
    "CosineAnnealingWarmRestarts(o, 3, 2",
]  # fmt: skip
OPTIMIZERS = [
    "SGD(w, 0.01, 0.9, 0.1, weight_decay=0.1)", "SGD(w, 0.01, 0.9, nesterov=True)", "Adam(w)",
    "Adam(w, amsgrad=True, weight_decay=0.1)", "Adamax(w, weight_decay=0.1)", "Rprop(w)",
    "Adagrad(w, lr_decay=0.1, weight_decay=0.1)", "Adadelta(w, weight_decay=0.1)", "LBFGS(w)",
    "RMSprop(w, centered=True, momentum=0.5)", "ASGD(w, t0=1, weight_decay=0.1)",
]  # fmt: skip
OPERANDS = "x y,x 2,i 2,i 2.5,2.5 k,100.0 k,k 4.0,k h,i h,b 2.5,k np.float32(4)"
CASES = [
    *Path(__file__).with_name("cases.txt").read_text().splitlines()[1:],
    *(
        f"schedule(lambda o, last: S.{scheduler}, last_epoch=last), {habit!r})"
        for scheduler in SCHEDULERS
        for habit in ("first", "last", "epoch", "jump", "edit", "resume")
    ),
    *(f"descend(lambda w: optim.{o}, {scale})" for o in OPTIMIZERS for scale in (1, 1e-4, 1e-8)),
    *(
        pair.replace(" ", f" {operator} ")
        for operator in ("+", "-", "*", "/", "//", "%", "<", "==")
        for pair in OPERANDS.split(",")
    ),
]


@pytest.fixture(params=["1.0", "1.1"])
def release(request):
    if not (OLD / ".installed").exists():
        pytest.skip("`make parity` installs the old releases, where there is micromamba")
    if request.param == "1.0" and "GenuineIntel" in Path("/proc/cpuinfo").read_text():
        pytest.skip("on Intel's processors, 1.0.1 draws dropout from MKL's own generator")
    return request.param


@pytest.fixture
def under_pytorch(release, tmp_path):
    path = str(OLD / "1.0") if release == "1.0" else ""
    return lambda *arguments: printed([OLD / "bin/python", *arguments], tmp_path, PYTHONPATH=path)


@pytest.fixture
def under_gotensor(release, tmp_path):
    launcher = [sys.executable, "-m", "gotensor", f"--legacy={release}"]
    return lambda *arguments: printed([*launcher, *arguments], tmp_path)


def printed(command, folder, **variables):
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | variables
    process = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


def agree(expected, got):
    if isinstance(expected, list) and isinstance(got, list):
        return len(expected) == len(got) and all(map(agree, expected, got))
    if isinstance(expected, float) and isinstance(got, float):
        both_nan = math.isnan(expected) and math.isnan(got)
        return both_nan or math.isclose(expected, got, rel_tol=2e-4, abs_tol=2e-5)
    return expected == got


@pytest.mark.parametrize("program", ["gan", "classifier", "language_model"])
def test_a_program_prints_the_figures_of_its_time(program, under_pytorch, under_gotensor):
    expected, got = (
        list(map(float, run(PROGRAMS / f"{program}.py").split()))
        for run in (under_pytorch, under_gotensor)
    )
    assert len(expected) >= 20
    assert got == pytest.approx(expected, abs=1e-3)


def test_what_a_release_could_do_gives_its_results(under_pytorch, under_gotensor, tmp_path):
    (tmp_path / "cases.json").write_text(json.dumps(CASES))
    survey = [PROGRAMS / "survey.py", "cases.json"]
    expected = json.loads(under_pytorch(*survey, "torchvision"))
    assert sum(isinstance(result, list) for result in expected) > 0.9 * len(CASES)
    for vision in ("torchvision", "gotensor.vision"):
        results = zip(CASES, expected, json.loads(under_gotensor(*survey, vision)), strict=True)
        differing = {
            case: got
            for case, want, got in results
            if isinstance(want, list) and not agree(want, got)
        }
        assert differing == {}


def test_whole_models_that_a_release_saved_give_its_results(under_pytorch, under_gotensor):
    under_pytorch(PROGRAMS / "whole_models.py", "save")
    errors = [
        line.split() for line in under_gotensor(PROGRAMS / "whole_models.py", "load").splitlines()
    ]
    assert len(errors) == 37
    assert [name for name, error in errors if not float(error) < 1e-5] == []


def test_the_real_torchvision_takes_the_old_spellings(run_python):
    code = """if True:
        import torch, torchvision
        from torchvision import datasets, models, transforms, utils

        class Block(models.resnet.BasicBlock):
            def __init__(self, inplanes, planes, stride=1, downsample=None):
                super().__init__(inplanes, planes, stride, downsample)

        assert hasattr(models, "densenet121") and models.resnet.model_urls["resnet18"]
        images = torch.rand(4, 1, 8, 8)
        assert models.ResNet(Block, [1] * 4)(images.repeat(1, 3, 1, 1)).shape == (4, 1000)
        assert torch.equal(transforms.Normalize((0, 9, 9), (1, 9, 9))(images[0]), images[0])
        assert utils.make_grid(images, normalize=True, range=(-1, 1)).max() > 0.5
        utils.save_image(images, "row.png", 4, padding=0)
        utils.save_image(images, filename="grid.png", normalize=True)
        row = datasets.folder.default_loader("row.png")
        assert transforms.ToTensor()(transforms.Scale(4)(row)).shape == (3, 4, 16)
        digits = datasets.MNIST.__new__(datasets.MNIST)
        digits.train, digits.train_data = True, images
        assert len(digits) == 4
    """
    for release in ("0.3", "1.1"):
        run_python(["-m", "gotensor", f"--legacy={release}", "-c", code])
