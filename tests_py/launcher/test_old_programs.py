"""The launcher's --legacy flag. The rules themselves are tested in legacy/."""

import re
import textwrap
from pathlib import Path

import pytest

import gotensor as torch
from gotensor import nn

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "old_gan.py"
LEGACY = ["-m", "gotensor", "--legacy"]


def write(folder, **modules):
    for name, source in modules.items():
        (folder / f"{name}.py").write_text(textwrap.dedent(source))


def test_the_old_gan_trains_and_draws_its_samples(run_python, tmp_path):
    from PIL import Image

    printed = run_python([*LEGACY, "--cuda-on-cpu", EXAMPLE, "--epochs", "12"]).stdout
    distances = [float(figure) for figure in re.findall(r"distance ([\d.]+)", printed)]
    assert len(distances) == 12 and distances[-1] < 0.9 * distances[0]
    assert Image.open(tmp_path / "samples.png").getextrema()[0][1] > 200


def test_the_old_gan_stops_without_the_flag_and_names_it(run_python):
    assert "--legacy" in run_python(["-m", "gotensor", "--cuda-on-cpu", EXAMPLE], status=1).stderr


def test_async_is_a_name_and_still_a_keyword(run_python, tmp_path):
    helper = """
        def move(x, async=False):  # é
            return "async=é", x.clone().copy_(x, async = async).item()

        async def later():
            async with later(): pass
    """
    main = """
        import torch, helper
        print(*helper.move(torch.ones(1), async=True))
    """
    write(tmp_path, helper=helper, main=main)
    for program in (["main.py"], ["-m", "main"], ["-c", textwrap.dedent(main)]):
        assert run_python([*LEGACY, *program]).stdout == "async=é 1.0\n"
    assert (tmp_path / "helper.py").read_text() == textwrap.dedent(helper)
    assert "--legacy" in run_python(["-m", "gotensor", "-c", "import helper"], status=1).stderr
    assert "line 2" in run_python([*LEGACY, "-c", "dict(async=1)\n1 +"], status=1).stderr


def test_async_keeps_its_name_as_an_attribute_and_a_key(run_python):
    program = """if True:
        import argparse, torch
        parser = argparse.ArgumentParser()
        parser.add_argument("--async", action="store_true")
        parser.add_argument("--non-blocking", action="store_true")
        args = parser.parse_args(["--async"])
        print([each.async for each in [args]], args.non_blocking, dict(async=1))
        x = torch.ones(1)
        print(x.type(torch.LongTensor, async=args.async).item(), x.storage().cuda(async=True)[0])
        print(torch.nn.utils.rnn.pack_sequence([x]).cuda(async=True).is_cuda)
    """
    printed = run_python([*LEGACY, "--cuda-on-cpu", "-c", program]).stdout
    assert printed == "[True] False {'async': 1}\n1 1.0\nTrue\n"


def test_a_sampler_may_hand_its_data_source_to_the_base_class(run_python, tmp_path):
    main = """
        import torch

        class Backwards(torch.utils.data.Sampler):
            def __init__(self, data_source):
                super().__init__(data_source)

            def __iter__(self):
                return iter([1, 0])

        print(*torch.utils.data.DataLoader("ab", sampler=Backwards("ab")))
    """
    write(tmp_path, main=main)
    assert run_python([*LEGACY, "main.py"]).stdout == "['b'] ['a']\n"
    assert "--legacy" in run_python(["-m", "gotensor", "main.py"], status=1).stderr


def test_spawned_processes_get_both_flags(run_python, tmp_path):
    main = """
        import multiprocessing, torch

        def work():
            print(torch.ones(1).cuda(async=True).sum()[0])

        if __name__ == "__main__":
            multiprocessing.get_context("spawn").Process(target=work).start()
    """
    write(tmp_path, main=main)
    assert run_python([*LEGACY, "--cuda-on-cpu", "main.py"]).stdout == "1.0\n"


def test_enable_reaches_children_and_leaves_torch_alone(run_python):
    program = """
        import subprocess, sys, gotensor
        gotensor.legacy.enable()
        gotensor.legacy.enable()
        child = "import sys, gotensor; print(gotensor.tensor(1)[0], 'torch' in sys.modules)"
        subprocess.run([sys.executable, "-c", child])
    """
    assert run_python(program).stdout == "1 False\n"


def test_a_whole_model_imports_its_own_module(run_python, tmp_path):
    write(tmp_path, net="import torch\nclass Net(torch.nn.Linear): pass")
    run_python([*LEGACY, "-c", "import torch, net; torch.save(net.Net(1, 2), 'net.pt')"])
    loading = "import torch, torch._six; print(torch.load('net.pt').out_features)"
    assert run_python([*LEGACY, "-c", loading]).stdout == "2\n"


@pytest.mark.filterwarnings("ignore")
def test_what_pytorch_still_accepts_needs_no_flag():
    x = torch.ones(2)
    assert x.clone().add_(2, x).addcmul_(3, x, x).addcdiv_(-1, x, x).tolist() == [5, 5]
    assert nn.MSELoss(size_average=False)(x, x * 0).item() == 2
    assert nn.init.xavier_uniform(torch.full((2, 2), 9.0)).abs().max() < 2
    assert nn.functional.softmax(x[None]).tolist() == [[0.5, 0.5]]
