"""Reads the launcher's flags, and runs the program as `python` would."""

from __future__ import annotations

import builtins
import os
import pkgutil
import runpy
import sys
from functools import cache
from importlib.machinery import BuiltinImporter, SourceFileLoader, SourcelessFileLoader
from types import ModuleType, TracebackType

from gotensor import legacy, version
from gotensor._launcher import mpirun
from gotensor._launcher.alias import install_as_torch, own_name

# The text of a program that is in no file, for the hints.
_sources: dict[str, str] = {}


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Separate the launcher's flags from the program and its arguments."""
    for index, argument in enumerate(arguments):
        flags, program = arguments[:index], arguments[index:]
        if argument == "--":
            return flags, program[1:]
        if argument[:2] in ("-c", "-m") and argument[2:]:
            return flags, [argument[:2], argument[2:], *program[1:]]
        if argument in ("-c", "-m", "-") or not argument.startswith("-"):
            return flags, program
    return arguments, []


def _parse(arguments: list[str]) -> list[str]:
    """Act on the launcher's flags, and return the program and its arguments."""
    flags, program = _split(arguments)
    if program[:1] == ["torchrun"] and not os.path.exists("torchrun"):
        program = ["-m", "torch.distributed.run", *program[1:]]
    is_complete = program not in ([], ["-c"], ["-m"])
    if is_complete and not flags:
        return program
    import argparse  # It takes longer to import than gotensor does.

    parser = argparse.ArgumentParser(
        prog="python -m gotensor",
        usage="%(prog)s [flags] (script | -m module | -c code | - | torchrun) [arguments ...]",
        description="Run an unedited PyTorch program on gotensor.",
        epilog="Python's own options, such as -u, go before `-m gotensor`.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"gotensor {version.__version__}")
    parser.add_argument(
        "--info", action="store_true", help="print the version, the CPU's features and the GPU"
    )
    parser.add_argument(
        "--install-as-torch",
        action="store_true",
        help="make gotensor this environment's torch, until `pip uninstall torch`",
    )
    parser.add_argument(
        "--legacy",
        nargs="?",
        const=True,
        metavar="=RELEASE",
        help="restore the meanings of PyTorch 0.2, 0.3, 0.4, 1.0 or 1.1; "
        "by default, of the release that the program shows signs of",
    )
    parser.add_argument(
        "--cuda-on-cpu", action="store_true", help="hold and compute CUDA tensors on the CPU"
    )
    options, unknown = parser.parse_known_args(flags)
    if unknown:
        parser.error(f"unknown flag {unknown[0]}. {parser.epilog}")
    if options.info:
        from gotensor import __config__

        print(__config__.show(), end="")
        parser.exit()
    if options.install_as_torch:
        if program or options.legacy is not None or options.cuda_on_cpu:
            parser.error("--install-as-torch takes no program and no other flag")
        from gotensor._launcher import distribution

        distribution.install()
        parser.exit()
    if not is_complete:
        parser.error("name the script, module or code to run")
    if options.cuda_on_cpu:
        from gotensor.cuda import _on_cpu

        _on_cpu.enable()
    if options.legacy is not None:
        from gotensor.legacy._releases import named

        if options.legacy is True and named(program[0]) and not os.path.exists(program[0]):
            parser.error(f"join the release to the flag: --legacy={program[0]}")
        try:
            release = None if options.legacy is True else options.legacy
            legacy._enable_for(release, *_main_source(program))
        except ValueError as error:
            parser.error(str(error))
    return program


@cache
def _standard_input() -> bytes:
    return sys.stdin.buffer.read()


def _main_source(program: list[str]) -> tuple[str | None, str | bytes | None]:
    """The file that a program starts in, or else its text."""
    if program[0] in ("-c", "-"):
        return None, program[1] if program[0] == "-c" else _standard_input()
    if program[0] == "-m" and program[1] in ("torch.distributed.run", "torch.distributed.launch"):
        return next((word for word in program if word.endswith(".py")), None), None
    path = program[1].replace(".", os.sep) if program[0] == "-m" else program[0]
    files = (os.path.join(path, "__main__.py"), f"{path}.py" if program[0] == "-m" else path)
    return next(filter(os.path.isfile, files), None), None


def _new_main() -> dict[str, object]:
    """Give the program a `__main__` of its own, and return its namespace."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__builtins__=builtins, __loader__=BuiltinImporter)
    if sys.version_info < (3, 14):  # Later ones make a module's annotations when they are read.
        module.__annotations__ = {}
    return vars(module)


def _search_first(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _run_module(name: str, *, alter_argv: bool) -> None:
    # The interpreter's own entry point. runpy.run_module would take `__main__` away on return,
    # from under threads and exit handlers.
    _new_main()
    runpy._run_module_as_main(name, alter_argv)  # type: ignore[attr-defined]


def _run_file(path: str) -> None:
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        cause = f"[Errno {error.errno}] {error.strerror}"
        print(f"{sys.orig_argv[0]}: can't open file {path!r}: {cause}", file=sys.stderr)
        sys.exit(2)
    _search_first(os.path.dirname(os.path.realpath(path)))
    namespace = _new_main()
    namespace.update(__file__=path, __cached__=None)
    if path.endswith(".pyc"):
        loader = namespace["__loader__"] = SourcelessFileLoader("__main__", path)
        exec(loader.get_code("__main__"), namespace)  # type: ignore[arg-type]
    else:
        namespace["__loader__"] = SourceFileLoader("__main__", path)
        _execute(source, path, namespace)


def _execute(source: str | bytes, filename: str, namespace: dict[str, object]) -> None:
    if filename in ("<string>", "<stdin>"):
        _sources[filename] = os.fsdecode(source)
    if legacy._enabled:
        from gotensor.legacy._async import compile_old

        exec(compile_old(source, filename), namespace)
    else:
        exec(compile(source, filename, "exec", dont_inherit=True), namespace)


def _run(program: list[str]) -> None:
    match program:
        case ["-c", code, *arguments]:
            sys.argv[:] = ["-c", *arguments]
            _search_first("")
            _execute(code, "<string>", _new_main())
        case ["-m", name, *arguments]:
            sys.argv[:] = ["-m", *arguments]
            _run_module(own_name(name), alter_argv=True)
        case ["-", *_]:
            sys.argv[:] = program
            _search_first("")
            namespace = _new_main()
            namespace.update(__file__="<stdin>", __cached__=None)
            _execute(_standard_input(), "<stdin>", namespace)
        case [script, *_]:
            sys.argv[:] = program
            path = os.getcwd() if script == "." else os.path.join(os.getcwd(), script)
            if pkgutil.get_importer(path) is None:
                _run_file(path)
            else:
                # A folder or a zip file is searched even under -P.
                sys.path[: 0 if sys.flags.safe_path else 1] = [path]
                _run_module("__main__", alter_argv=False)


def _hide_launcher(traceback: TracebackType | None) -> None:
    """Have the interpreter report the exception in flight from the program's first frame."""
    while traceback and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    report = sys.excepthook

    def report_once(kind: type[BaseException], error: BaseException, _: object) -> None:
        sys.excepthook = report
        sys.last_traceback = traceback
        report(kind, error.with_traceback(traceback), traceback)

    sys.excepthook = report_once


def main() -> None:
    program = _parse(sys.argv[1:])
    install_as_torch()
    mpirun.export_variables()
    try:
        _run(program)
    except SystemExit:
        raise
    except BaseException as error:
        from gotensor._launcher.hints import add_hint

        add_hint(error, _sources)
        _hide_launcher(error.__traceback__)
        raise
