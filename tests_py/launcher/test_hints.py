"""An error that ends a program names the flag that may cure it, and an ordinary bug names none."""

import re
from pathlib import Path

import pytest

import gotensor
from gotensor._launcher import hints

HEADER = """
import torch
from torch import nn

x, leaf = torch.tensor(1.0), torch.ones(2, requires_grad=True)
"""
AGED = "torch.autograd.Variable(x)\n"

# An old program may mean these, and in a modern one each is a bug.
AMBIGUOUS = [
    "x[0]",
    "list(x)",
    "torch.FloatTensor(torch.tensor(2))",
    "torch.cat([torch.tensor(1)])",
    "leaf.sum().backward(torch.ones(1))",
    "y = leaf.exp(); y.add_(1); y.sum().backward()",
    "torch.tensor([4]).div_(2)",
    "torch.arange(4).index_select(0, torch.tensor([4]) / 2)",
    "torch.arange(4)[torch.tensor([4]) / 2]",
    "leaf.masked_fill(torch.ByteTensor([1, 0]), 0)",
    "1 - (leaf > 0)",
    "torch.ones(2, 3).t().view(-1)",
    "torch.ones(2, 2).dot(torch.ones(2, 2))",
    "nn.BCELoss()(torch.ones(2, 1), torch.ones(2))",
    "nn.NLLLoss()(torch.ones(2, 2), torch.LongTensor([[0], [1]]))",
    "nn.CrossEntropyLoss()(torch.ones(1, 2), torch.tensor(0))",
    "torch.ones(2, 1)[torch.ones(1, 2) > 0]",
    "torch.linspace(0, 1.0)",
    "torch.cat(torch.ones(2, 2))",
    "torch.ones(2).scatter_(0, torch.tensor([0, 1]), x)",
    "y = torch.ones(3); y[1:3] = y[:2]",
    "nn.MarginRankingLoss()(torch.ones(2, 1), torch.ones(2, 1), torch.ones(2))",
    "nn.MultiMarginLoss()(torch.ones(2, 2), torch.LongTensor([[0], [1]]))",
    "{1: 1}[x.long()]",
    "nn.ReLU().add_module('a.b', nn.ReLU())",
    "import io; f = io.BytesIO(); torch.save(nn.ReLU(), f); f.seek(0); torch.load(f)",
]
ONLY_OLD = [
    "x.data[0]",
    "import torch._six",
    "torch.gesv",
    "x.symeig()",
    "x.reinforce(1)",
    "x.volatile = False",
    "x.cuda(async=True)",
    "x.cuda(device_id=0)",
    "nn.ReLU().cuda(device_id=0)",
    "x.backward(retain_variables=True)",
    "torch.autograd.Function()(leaf)",
    "leaf.multinomial()",
    "torch.normal(means=leaf, std=1.0)",
    "torch.fft(torch.ones(1, 2), 1)",
    "iter(torch.utils.data.DataLoader([1])).next()",
]
NEVER_CURED = [
    "leaf[2]",
    "leaf + torch.ones(3)",
    "leaf.dot(torch.ones(3))",
    "torch.no_such_name",
    "[].next()",
    "{}[1]",
    "len(1)",
]


def test_each_error_gets_the_hint_that_its_program_calls_for(run_python):
    wanted = dict.fromkeys(AMBIGUOUS, False) | {AGED + line: True for line in AMBIGUOUS}
    wanted |= dict.fromkeys(ONLY_OLD, True) | {AGED + line: False for line in NEVER_CURED}
    program = f"""
        from gotensor._launcher.hints import add_hint

        for case in {list(wanted)}:
            try:
                exec(compile({HEADER!r} + case, "<case>", "exec"), {{}})
            except Exception as error:
                assert "--" not in str(error)
                add_hint(error, {{"<case>": {HEADER!r} + case}})
                print("--legacy" in str(getattr(error, "__notes__", "")))
    """
    printed = run_python(["-m", "gotensor", "-c", "if True:" + program]).stdout.split()
    assert dict(zip(wanted, map(eval, printed), strict=True)) == wanted


@pytest.mark.parametrize("form", [["main.py"], ["-m", "main"], ["-"], ["-c", HEADER + "x.data[0]"]])
def test_the_hint_reaches_a_program_in_any_form(run_python, tmp_path, form):
    (tmp_path / "main.py").write_text(HEADER + "x.data[0]")
    failure = run_python(["-m", "gotensor", *form], stdin=HEADER + "x.data[0]", status=1)
    assert "--legacy" in failure.stderr


def test_a_flag_that_is_given_is_not_suggested(run_python):
    program = HEADER + AGED + "x[1]"
    flags = ["-m", "gotensor", "--legacy=1.1"]
    assert "--legacy" not in run_python([*flags, "-c", program], status=1).stderr


@pytest.mark.parametrize("call", ["x.cuda()", "torch.cuda.FloatTensor(1)"])
def test_a_missing_gpu_names_its_flag(run_python, call):
    hidden = {"GOTENSOR_CUDA_LIBRARY_PATH": None, "CUDA_VISIBLE_DEVICES": ""}
    failure = run_python(["-m", "gotensor", "-c", HEADER + call], env=hidden, status=1)
    assert "--cuda-on-cpu" in failure.stderr


def test_each_code_that_a_hint_waits_for_is_raised_somewhere(request):
    package = Path(gotensor.__file__).parent
    engine = re.findall(
        r'Code = "(.*?)"', (request.config.rootpath / "engine/errs/code.go").read_text()
    )
    sources = "".join(path.read_text() for path in package.rglob("*.py"))
    assert {*engine, *re.findall(r'coded\(\s*"(.*?)"', sources)} >= hints._ALLOWED_ONCE
