"""`python -m gotensor` runs a program as `python` itself does, which is the reference here."""

import py_compile
import signal
import textwrap
import zipfile

import pytest

import gotensor

REPORT = """
import sys
main = sys.modules["__main__"]
print(sorted(globals()), vars(main) is globals(), __name__, __package__, type(__builtins__))
print(globals().get("__file__"), __spec__ and __spec__.name, type(__loader__))
print(sys.argv, sys.path)
"""
FLAG_LIKE = ["--help", "--version", "-m", "x", "--", "-c", "", "a b"]


@pytest.fixture
def as_python_does(run_python):
    def compare(arguments, *, options=(), **settings):
        expected = run_python([*options, *arguments], **settings)
        actual = run_python([*options, "-m", "gotensor", *arguments], **settings)
        assert (actual.stdout, actual.stderr) == (expected.stdout, expected.stderr)
        assert actual.returncode == expected.returncode
        return actual

    return compare


@pytest.fixture
def programs(tmp_path):
    """Saves a source in each form that Python runs."""

    def save(source):
        source = textwrap.dedent(source)
        (tmp_path / "app").mkdir()
        for name in ("top.py", "app/script.py", "app/__main__.py"):
            (tmp_path / name).write_text(source)
        (tmp_path / "link.py").symlink_to("app/script.py")
        py_compile.compile(tmp_path / "top.py", tmp_path / "compiled.pyc")
        with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
            archive.writestr("__main__.py", source)

    return save


FORMS = [
    ["top.py"],
    ["./app/script.py"],
    ["--", "top.py"],
    ["link.py"],
    ["compiled.pyc"],
    ["app"],
    ["app.zip"],
    ["-m", "app"],
    ["-m", "app.script"],
    ["-mtop"],
]


@pytest.mark.parametrize("form", [*FORMS, ["-c", REPORT], ["-"]], ids=lambda form: form[-1][:16])
def test_program_sees_what_it_would_under_python(as_python_does, programs, form):
    programs(REPORT)
    assert "'a b']" in as_python_does([*form, *FLAG_LIKE], stdin=REPORT).stdout


@pytest.mark.parametrize("form", [["top.py"], ["app"], ["-c", REPORT]], ids=lambda form: form[0])
def test_safe_path_is_respected(as_python_does, programs, form):
    programs(REPORT)
    as_python_does(form, options=["-P"])


@pytest.mark.parametrize("form", [["top.py"], ["app.zip"], ["-m", "app"]], ids=" ".join)
def test_traceback_has_no_launcher_frames(as_python_does, programs, form):
    programs("""
        def fail():
            try:
                {}["key"]
            except KeyError as error:
                raise ValueError("outer") from error
        fail()
    """)
    assert as_python_does(form, status=1).stderr.endswith("ValueError: outer\n")


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("raise SystemExit", 0),
        ("raise SystemExit(7)", 7),
        ("raise SystemExit('reason')", 1),
        ("raise KeyboardInterrupt", -signal.SIGINT),
        ("def broken(:", 1),
        ("import sys; sys.excepthook = lambda *error: print(error[2].tb_next); 1 / 0", 1),
    ],
)
def test_exit_status_and_report(as_python_does, tmp_path, source, status):
    (tmp_path / "script.py").write_text(source + "\n")
    as_python_does(["script.py"], status=status)


@pytest.mark.parametrize(("form", "status"), [(["no.py"], 2), (["-m", "no"], 1), (["."], 1)])
def test_missing_program_is_named(as_python_does, form, status):
    assert as_python_does(form, status=status).stderr


@pytest.mark.parametrize(
    "saved",
    [
        "print(ascii('é'))\r\n".encode("utf-8-sig"),
        "# coding: latin-1\nprint(ascii('é'))".encode("latin-1"),
    ],
    ids=["bom", "declared"],
)
def test_script_encoding_is_honoured(as_python_does, tmp_path, saved):
    (tmp_path / "script.py").write_bytes(saved)
    assert as_python_does(["script.py"]).stdout == "'\\xe9'\n"


def test_program_inherits_no_future_import(as_python_does):
    assert (
        as_python_does(
            ["-c", "x: int = 1; print(__import__('__main__').__annotations__['x'] is int)"]
        ).stdout
        == "True\n"
    )


@pytest.mark.parametrize("form", [["top.py"], ["-m", "top"]], ids=" ".join)
def test_classes_in_main_pickle_until_exit(as_python_does, programs, form):
    programs("""
        import atexit, pickle
        class Point: ...
        def copy():
            print(type(pickle.loads(pickle.dumps(Point()))) is Point)
        copy()
        atexit.register(copy)
    """)
    assert as_python_does(form).stdout == "True\nTrue\n"


def test_version_flag_gives_our_own_version(run_python):
    assert (
        run_python(["-m", "gotensor", "--version"]).stdout == f"gotensor {gotensor.__version__}\n"
    )


def test_the_help_flag_shows_the_usage(run_python):
    assert "-m module" in run_python(["-m", "gotensor", "--help"]).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "name the script"), (["-m"], "name the script"), (["--fast", "x.py"], "flag --fast")],
)
def test_bad_command_line_is_explained(run_python, arguments, cause):
    assert cause in run_python(["-m", "gotensor", *arguments], status=2).stderr
