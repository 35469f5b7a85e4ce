"""What libraries find when they ask who they run on."""

import importlib
import os
import subprocess
import sys
import textwrap

import pytest

import gotensor
from gotensor import _absent
from gotensor._launcher import distribution


@pytest.fixture
def as_torch(run_python):
    return lambda code, **settings: run_python(
        ["-m", "gotensor", "-c", textwrap.dedent(code)], **settings
    )


def searching(folder):
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")]))}


def test_names_are_pytorchs_only_as_torch(as_torch):
    as_torch("""
        import torch
        assert repr(torch.FloatTensor) == "<class 'torch.FloatTensor'>"
        assert repr(torch.cuda.sparse.HalfTensor) == "<class 'torch.cuda.sparse.HalfTensor'>"
        assert repr(type(torch.FloatTensor)) == "<class 'torch.tensortype'>"
        assert repr(type(torch.ones(1))) == "<class 'torch.Tensor'>"
        assert torch.add.__module__ == torch.finfo.__module__ == torch.__name__ == "torch"
        assert torch.nn.functional.relu.__module__ == "torch.nn.functional"
        assert type(torch.ones(1).max(0)).__module__ == "torch.return_types"
        assert torch.Storage is torch.FloatStorage
    """)
    assert repr(gotensor.FloatTensor) == "<class 'gotensor.FloatTensor'>"
    assert gotensor.nn.Linear.__module__ == "gotensor.nn.modules.linear"


def test_a_legacy_types_dict_has_tensors_methods():
    members = vars(gotensor.cuda.FloatTensor)
    assert members["add"] is gotensor.Tensor.add and members["backward"] is gotensor.Tensor.backward
    assert members["__module__"] == "gotensor.cuda"


def test_pickles_made_as_torch_load_as_torch_and_checkpoints_load_anywhere(as_torch, tmp_path):
    as_torch("""
        import pickle, torch, torch.nn.functional as F
        things = [torch.nn.TransformerEncoderLayer(2, 1, 2), torch.float32, torch.FloatTensor,
                  F.gelu, torch.Size([1]), torch.distributions.ExpTransform(), torch.Generator(),
                  torch.add]
        pickle.dump(things, open("things.pkl", "wb"))
        torch.save(things[0], "layer.pt")
    """)
    as_torch("""
        import pickle, torch
        layer, *others = pickle.load(open("things.pkl", "rb"))
        assert layer(torch.ones(1, 2)).shape == (1, 2)
        assert others[:2] == [torch.float32, torch.FloatTensor] and others[-1] is torch.add
    """)
    layer = gotensor.load(tmp_path / "layer.pt", weights_only=False)
    assert type(layer) is gotensor.nn.TransformerEncoderLayer


def test_the_launcher_answers_for_metadata_but_not_to_an_installer(as_torch):
    as_torch("""
        import site
        from importlib import metadata
        assert metadata.version("torch") == "2.13.0+gotensor"
        assert metadata.packages_distributions()["torch"] == ["torch"]
        assert not list(metadata.distributions(name="torch", path=site.getsitepackages()))
    """)


def test_the_built_in_torchvision_is_imported_but_never_found(as_torch):
    as_torch("""
        from importlib.util import find_spec
        assert find_spec("torchvision") is None and find_spec("torch") is not None
        import gotensor, torchvision.models
        assert torchvision is gotensor.vision and find_spec("torchvision") is None
        assert torchvision.models.ResNet.__module__ == "torchvision.models.resnet"
    """)


def test_an_installed_torchvision_is_preferred(as_torch, tmp_path):
    package = tmp_path / "site" / "torchvision"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("class Real: pass")
    code = """
        import io, gotensor.vision, torch, torchvision
        assert torchvision is not gotensor.vision
        file = io.BytesIO()
        torch.save([torchvision.Real(), gotensor.vision.transforms.ToTensor], file)
        assert b"torchvision.transforms" in file.getvalue()
        file = io.BytesIO()
        torch.save(torchvision.Real(), file)
        file.seek(0)
        assert type(torch.load(file, weights_only=False)) is torchvision.Real
    """
    as_torch(code, env=searching(package.parent))


def test_the_installed_distribution_gives_plain_python_gotensor(run_python, tmp_path):
    wheel, site = distribution.write_wheel(tmp_path), tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
    subprocess.run([*pip, "--target", site, wheel], check=True)
    for first in (
        "import torch.nn.functional",
        "import gotensor.nn",
        "from torch.optim import SGD",
    ):
        code = f"""
            {first}
            import gotensor, torch
            assert torch is gotensor and torch.nn.Linear.__module__ == "torch.nn.modules.linear"
        """
        run_python(code, env=searching(site))


@pytest.mark.parametrize("sign", ["torch-2.9.0.dist-info/METADATA", "torch/__init__.py"])
def test_installing_is_refused_beside_pytorch(sign, run_python, tmp_path):
    file = tmp_path / "site" / sign
    file.parent.mkdir(parents=True)
    file.write_text("Name: torch\nVersion: 2.9.0\n")
    # If the refusal broke, pip would still leave this environment alone.
    settings = searching(tmp_path / "site") | {"PIP_DRY_RUN": 1, "PIP_NO_INDEX": 1}
    refused = run_python(["-m", "gotensor", "--install-as-torch"], env=settings, status=1)
    assert "Nothing was changed" in refused.stderr and refused.stdout == ""


def test_every_absent_name_imports_and_raises_when_used():
    for (module, name), (reason, can_be_called) in _absent.NAMES.items():
        if module == "ops.aten":
            home = gotensor.ops.aten
        else:
            home = importlib.import_module(f"gotensor.{module}".rstrip("."))
        value = getattr(home, name)
        if not can_be_called:
            with pytest.raises(NotImplementedError) as refusal:
                value(1)
            assert reason in str(refusal.value)


def test_an_absent_class_serves_in_definitions():
    from gotensor.distributed.fsdp.api import ShardingStrategy

    from gotensor.distributed import fsdp
    from gotensor.fx import Transformer

    class Mine(Transformer):
        strategy = ShardingStrategy.FULL_SHARD

    assert fsdp.ShardingStrategy is ShardingStrategy and not hasattr(fsdp, "NoSuchName")
    assert isinstance(None, Transformer | None) and not isinstance(1, Transformer)
    with pytest.raises(NotImplementedError):
        Mine()


def test_a_class_with_torch_dispatch_can_be_defined_but_not_used():
    class Wrapper(gotensor.Tensor):
        __torch_function__ = gotensor._C._disabled_torch_function_impl

        @classmethod
        def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
            return 0

    with pytest.raises(NotImplementedError, match="__torch_dispatch__"):
        gotensor.ones(1).as_subclass(Wrapper).exp()
