"""What a strict type checker makes of programs that use the package."""

from importlib import import_module
from pathlib import Path

import gotensor
from support import SUPPORT

PACKAGES = "amp autograd cuda distributed distributions fft linalg nn optim sparse special"


def test_a_sound_program_and_every_exported_name_pass(run_python, tmp_path):
    lines = ["import gotensor"]
    for name in ["gotensor", *(f"gotensor.{package}" for package in PACKAGES.split())]:
        module = import_module(name)
        own = (key for key, value in vars(module).copy().items() if is_own(key, value))
        lines += [f"{name}.{key}" for key in getattr(module, "__all__", own)]
    (tmp_path / "names.py").write_text("\n".join(lines))
    program = SUPPORT / "typed_program.py"
    checked = run_python(
        ["-m", "mypy", "--strict", "--follow-imports=silent", "names.py", str(program)],
        env={"MYPYPATH": Path(gotensor.__file__).parents[1], "PYTHONPATH": None},
    )
    assert checked.stdout.startswith("Success")


def is_own(name, value):
    return name[0] != "_" and (getattr(value, "__module__", "") or "").startswith("gotensor")
