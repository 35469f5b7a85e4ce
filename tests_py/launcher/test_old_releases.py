"""Which release --legacy takes, and where releases differ. parity/legacy runs the real ones."""

# The tables have a case a line.
# ruff: noqa: E501

import ast
import textwrap

import pytest

from gotensor.legacy._signs import choose

LAUNCHER = ["-m", "gotensor"]


@pytest.mark.parametrize(
    ("files", "release", "source"),
    [
        ({}, "1.1", "guess"),
        ({"requirements.txt": "numpy==0.3\ntorchvision==0.2.0\ntorch==1.0.1.post2"}, "1.0", "program"),
        ({"requirements.txt": "# torch==0.2\npytorch-ignite==0.2\nTorch == 0.4.1 # ok"}, "0.4", "program"),
        ({"requirements.txt": "torch==0.4"}, "0.4.0", "program"),
        ({"requirements.txt": "torch>=0.3"}, "1.1", "guess"),
        ({"requirements.txt": "torch>=0.4,<1.0"}, "0.4", "program"),
        ({"requirements.txt": "torch==1.4.0"}, "1.1", "guess"),
        ({"requirements.txt": "http://x/torch-0.3.1-cp36-cp36m.whl"}, "0.3", "program"),
        ({"requirements.txt": "six\r\ntorch==0.3.1\r\n".encode("utf-16")}, "0.3", "program"),
        ({"requirements.txt": "torch==0.3.1".encode("utf-8-sig")}, "0.3", "program"),
        ({"../environment.yml": "  - pytorch=0.2.0=py36_4"}, "0.2", "program"),
        ({"setup.py": "setup(install_requires=['torch==0.3.1'])"}, "0.3", "program"),
        ({"Pipfile": 'torch = "==0.3.1"'}, "0.3", "program"),
        ({"README.md": "* PyTorch 0.3.1\n"}, "0.3", "program"),
        ({"README.md": "PyTorch 0.4 is not supported\n* PyTorch 0.3+"}, "1.1", "guess"),
        ({"README.md": "* PyTorch 0.3", "main.py": "torch.no_grad()"}, "1.1", "guess"),
        ({"main.py": "print(loss.data[0])"}, "0.3", "program"),
        ({"main.py": "weight.data[0]; loss.data[0] = 1; 'volatile=True' # loss.data[0]"}, "1.1", "guess"),
        ({"main.py": "import a.b", "a/b.py": "from . import c", "a/c.py": "a.reinforce(r)"}, "0.2", "program"),
        ({"main.py": "", "unused.py": "a.reinforce(r)"}, "1.1", "guess"),
        ({"main.py": "Variable(x.cuda(async=True), volatile=True)"}, "0.3", "program"),
        ({"main.py": "Variable(x, volatile=True).item()"}, "0.4", "guess"),
        ({"main.py": "loss.data[0]", "requirements.txt": "torch==0.4.1"}, "0.4", "program"),
    ],
)  # fmt: skip
def test_a_program_shows_its_release(tmp_path, files, release, source):
    (tmp_path / ".git").mkdir()
    for name, text in ({"main.py": ""} | files).items():
        (path := tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    assert choose(str(tmp_path / "src/main.py"), None)[0] == (release, source)


def test_a_bare_flag_says_in_one_line_what_it_took_and_children_follow(run_python, tmp_path):
    (tmp_path / "requirements.txt").write_text("torch==0.3.1")
    child = "from collections import Iterable; import torch; print(torch.__version__)"
    main = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    (tmp_path / "main.py").write_text(main)
    for program in (["main.py"], ["-m", "main"], ["-c", main], ["-"]):
        process = run_python([*LAUNCHER, "--legacy", *program], stdin=main)
        (line,) = process.stderr.splitlines()
        assert "PyTorch 0.3: requirements.txt pins 0.3.1" in line and process.stdout == "0.3.1\n"


def test_a_wrong_release_is_refused(run_python):
    assert "0.2, 0.3" in run_python([*LAUNCHER, "--legacy=1.4", "-c", "1"], status=2).stderr
    assert "--legacy=0.3" in run_python([*LAUNCHER, "--legacy", "0.3", "x.py"], status=2).stderr
    twice = "from gotensor.legacy import enable; enable('0.3'); enable(); enable('1.0')"
    assert "already follows PyTorch 0.3" in run_python(twice, status=1).stderr


PRELUDE = """
import torch, torch.nn.functional as F
from torch import nn
from torch.autograd import Variable
def rates():
    optimizer = torch.optim.SGD([nn.Parameter(torch.ones(1))], 1.0)
    scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
    return [scheduler.step() or optimizer.step() or scheduler.get_last_lr()[0] for _ in range(2)]
def rounded(tensor):
    return [round(value, 4) for value in tensor.view(-1).tolist()]
mask, ones = torch.ByteTensor([1, 1, 0]), torch.ones(2, 1)
"""
# What each gives under 0.2, 0.3, 0.4.0, 0.4, 1.0, 1.1, and a bare flag that finds no sign.
MEANINGS = {
    "type(mask.sum()).__name__, type(ones[0, 0]).__name__": [("int", "float")] * 2 + [("Tensor",) * 2] * 5,
    "torch.is_tensor(Variable(mask)[0]), (Variable(mask) > 0).sum().data[0]": [(True, 2)] * 7,
    "isinstance(mask, Variable), isinstance(nn.Linear(1, 1)(ones), Variable)": [(False, True)] * 2 + [(True, True)] * 5,
    "int(100.0 * mask.sum() / 3 * 10)": [666] * 2 + [660] * 4 + [666],
    "torch.arange(2).is_floating_point()": [True] * 3 + [False] * 4,
    "nn.Linear(1, 1)(Variable(ones, volatile=True)).requires_grad": [False] * 2 + [True] * 4 + [False],
    "int(mask.max(0)[1])": [0] * 4 + [1] * 3,
    "rounded(torch.randn(16)[:2])": [[-2.9718, 1.707], [0.6614, 0.2669]] + [[-1.5256, -0.7502]] * 5,
    "rounded(torch.cat([torch.randn(1), torch.randn(1)]))": [[-2.9718, 1.707]] + [[0.6614, 0.2669]] * 6,
    "F.upsample(torch.Tensor([[[0, 3]]]), 4, mode='linear').tolist()[0][0][1]": [1] * 2 + [0.75] * 5,
    "F.pairwise_distance(ones, ones).dim()": [2] * 2 + [1] * 5,
    "F.dropout(ones).tolist() == ones.tolist()": [True] * 4 + [False] * 3,
    "float(nn.ConvTranspose1d(100, 1, 1).weight.max()) <= 0.1": [True] * 4 + [False] * 3,
    "float(F.mse_loss(torch.Tensor([[0], [2]]), torch.Tensor([0, 2])))": [0] * 4 + [2] * 2 + [0],
    "round(float(F.binary_cross_entropy(ones * 1e-20, ones)))": [28] * 3 + [46] * 4,
    "rates()": [[1, 0.5]] * 5 + [[0.5, 0.25], [1, 0.5]],
}  # fmt: skip


@pytest.mark.parametrize(
    ("column", "flag"), list(enumerate(["=0.2", "=0.3", "=0.4.0", "=0.4", "=1.0", "=1.1", ""]))
)
def test_each_release_has_its_own_meanings(run_python, column, flag):
    code = f"exec({PRELUDE!r}); print([torch.manual_seed(1) and eval(e) for e in {[*MEANINGS]}])"
    results = ast.literal_eval(run_python([*LAUNCHER, f"--legacy{flag}", "-c", code]).stdout)
    assert dict(zip(MEANINGS, results, strict=True)) == {e: r[column] for e, r in MEANINGS.items()}


def test_a_program_from_the_turn_to_0_4_gets_numbers_that_have_methods(run_python):
    code = """
        import json, torch
        loss, correct = torch.autograd.Variable(torch.ones(1)), 0
        correct += torch.ByteTensor([1, 1, 0]).sum()
        print(loss.data[0], json.dumps(correct / 4), (correct * 0.5).float().tolist())
    """
    arguments = ["-c", textwrap.dedent(code)]
    assert run_python([*LAUNCHER, "--legacy", *arguments]).stdout == "1.0 0.5 1.0\n"
    assert "--legacy=0.4" in run_python([*LAUNCHER, "--legacy=0.3", *arguments], status=1).stderr


def test_no_neighbour_is_imported_for_a_program_that_has_no_use_for_it(run_python):
    code = "import sys; print({'PIL', 'scipy', 'yaml', 'attr'} & set(sys.modules))"
    assert run_python([*LAUNCHER, "--legacy=0.3", "-c", code]).stdout == "set()\n"


@pytest.mark.parametrize(
    ("code", "is_python_2"),
    [
        ("print 'loss', 1", True),
        ("try: pass\nexcept OSError, error: raise OSError, 'no'", True),
        ("f = lambda (a, b): a", True),
        ("xrange(3)", True),
        ("import cPickle", True),
        ("{}.iteritems()", True),
        ("print(1 +)", False),
        ("print('print this' 0.01)", False),
    ],
)
def test_python_2_is_named_as_the_cause(run_python, code, is_python_2):
    message = run_python([*LAUNCHER, "--legacy=0.3", "-c", code], status=1).stderr
    assert ("Python 2" in message) == is_python_2
