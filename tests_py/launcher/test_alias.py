"""`torch` as a second name for gotensor, with a decoy standing where PyTorch would be."""

import operator
import os
import pickle
import textwrap

import pytest

import gotensor
from gotensor.torch_version import TORCH_VERSION


@pytest.fixture
def site(tmp_path):
    """A folder on PYTHONPATH that holds another `torch`."""
    package = tmp_path / "site" / "torch"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("decoy = True")
    (package / "theirs.py").write_text("")
    return package.parent


@pytest.fixture
def run(run_python, tmp_path, site):
    def run(source, *, launcher=True, **settings):
        (tmp_path / "script.py").write_text(textwrap.dedent(source))
        path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
        arguments = ["-m", "gotensor", "script.py"] if launcher else ["script.py"]
        return run_python(arguments, env={"PYTHONPATH": path}, **settings)

    return run


def test_torch_modules_are_gotensors_own(run):
    run("""
        import importlib, sys
        import torch.nn.functional as F
        from torch.optim import Adam
        import gotensor, torch

        assert torch is gotensor and F is gotensor.nn.functional and Adam is gotensor.optim.Adam
        for name in ("", ".nn", ".nn.functional", ".nn.init", ".optim", ".cuda", ".autograd"):
            module = importlib.import_module("torch" + name)
            assert module is sys.modules["torch" + name] is sys.modules["gotensor" + name]
            assert (module.__name__, module.__spec__.name) == ("torch" + name, "gotensor" + name)
    """)


def test_importing_a_submodule_keeps_the_function_that_shares_its_name(run, tmp_path):
    package = tmp_path / "extra" / "checks"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("from .verify import verify")
    (package / "verify.py").write_text("def verify(): ...")
    run("""
        import torch
        torch.__path__.append("extra")
        from torch.checks.verify import verify
        assert torch.checks.verify is verify
    """)


def test_find_spec_answers_for_torch(run):
    run("""
        from importlib.util import find_spec
        assert find_spec("torch").origin == find_spec("gotensor").origin
        assert find_spec("torch.optim").origin == find_spec("gotensor.optim").origin
        assert find_spec("torch.theirs") is None
    """)


@pytest.mark.parametrize("editable", [False, True])
def test_missing_submodule_never_falls_through(run, editable):
    failed = run(
        f"""
        import importlib.machinery, sys
        class EditableFinder:
            def find_spec(name, path, target=None):
                if name.startswith("torch."):
                    return importlib.machinery.PathFinder.find_spec(name, ["site/torch"])
        if {editable}:
            sys.meta_path.append(EditableFinder)
        import torch.theirs
        """,
        status=1,
    )
    assert "ModuleNotFoundError: No module named 'torch.theirs'" in failed.stderr


def test_plain_import_leaves_torch_alone(run):
    source = """
        import os
        before = dict(os.environ)
        import gotensor.nn, gotensor.optim, torch
        assert torch.decoy and os.environ == before
        print(gotensor.__version__)
    """
    assert run(source, launcher=False).stdout.strip() == gotensor.__version__ != TORCH_VERSION


def test_installing_twice_changes_nothing(run):
    source = """
        import gotensor, os, sys
        gotensor.install_as_torch()
        before = dict(os.environ), sys.meta_path[:]
        gotensor.install_as_torch()
        assert before == (os.environ, sys.meta_path)
        import torch
        assert torch is gotensor and torch.__version__ >= "2.2"
        print(torch.__version__)
    """
    assert run(source, launcher=False).stdout == "2.13.0\n"


def test_installing_after_pytorch_is_refused(run):
    failed = run("import torch, gotensor; gotensor.install_as_torch()", launcher=False, status=1)
    assert "RuntimeError: install_as_torch() must run before PyTorch is imported" in failed.stderr


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
@pytest.mark.parametrize("launcher", [True, False], ids=["launcher", "code"])
def test_worker_processes_get_gotensor(run, method, launcher):
    source = f"""
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        def work(n):
            import torch.nn
            return torch.nn.__spec__.name, str(torch.__version__), torch.ones(n).sum().item()

        if __name__ == "__main__":
            if not {launcher}:
                import gotensor
                gotensor.install_as_torch()
            context = multiprocessing.get_context("{method}")
            with context.Pool(1) as pool:
                print(*pool.apply(work, [3]))
            with ProcessPoolExecutor(1, context) as pool:
                print(*pool.submit(work, 3).result())
    """
    assert run(source, launcher=launcher).stdout == "gotensor.nn 2.13.0 3.0\n" * 2


def test_children_and_grandchildren_get_gotensor_on_demand(run):
    source = """
        import subprocess, sys
        depth = len(sys.argv)
        if depth > 1:
            assert "gotensor" not in sys.modules
        if depth != 2:
            import torch
            torch.install_as_torch()
            assert sum("Torch" in type(finder).__name__ for finder in sys.meta_path) == 1
            print(depth, torch.__spec__.name, flush=True)
        if depth < 3:
            subprocess.run([sys.executable, *sys.argv, "deeper"], check=True)
    """
    result = run(source)
    assert (result.stdout, result.stderr) == ("1 gotensor\n3 gotensor\n", "")


def test_children_still_run_the_users_sitecustomize(run, site):
    (site / "sitecustomize.py").write_text("print('customised', flush=True); mine = True")
    source = """
        import subprocess, sys
        child = "import sitecustomize, torch; print(sitecustomize.mine, torch.__spec__.name)"
        subprocess.run([sys.executable, "-c", child], check=True)
    """
    assert run(source).stdout == "customised\ncustomised\nTrue gotensor\n"


def test_another_environment_keeps_its_own_torch(run):
    run("""
        import subprocess, venv
        venv.create("other", symlinks=True)
        subprocess.run(["other/bin/python", "-c", "import torch; torch.decoy"], check=True)
    """)


OLDER = ["2.2", "1.13.1+cu117", "v2.9", "2.13.0a0", "2.13.0.dev20260101", "2", (2, 2), [2, 12, 9]]
SAME = ["2.13", "2.13.0", (2, 13), (2, 13, 0), ("2", "13")]
NEWER = ["2.13.1", "2.13.0+cpu", "2.13.0.post1", "2.14.0rc1", "2.100", "10.0", (3,)]


@pytest.mark.parametrize(("others", "sign"), [(OLDER, 1), (SAME, 0), (NEWER, -1)])
@pytest.mark.parametrize("name", ["lt", "le", "eq", "ne", "ge", "gt"])
def test_torch_version_compares_as_a_version(others, sign, name):
    compare = getattr(operator, name)
    for other in others:
        assert compare(TORCH_VERSION, other) == compare(sign, 0), other
        assert compare(other, TORCH_VERSION) == compare(0, sign), other


def test_torch_version_is_otherwise_a_string():
    assert TORCH_VERSION.split(".") == ["2", "13", "0"]
    assert TORCH_VERSION in {"2.13.0"}
    assert TORCH_VERSION not in ("parrots", None, 2.13)
    assert pickle.loads(pickle.dumps(TORCH_VERSION)) > "2.2"
    with pytest.raises(TypeError):
        operator.gt(TORCH_VERSION, 2)
