"""Names the flag that may cure the error which has ended a program.

Most of what --legacy allows is also an ordinary bug in a modern program, such as a `view` that
needs a copy. So those errors get the hint only in a program that shows its age.
"""

from __future__ import annotations

import linecache
import re
from traceback import walk_tb

import gotensor
from gotensor import legacy
from gotensor._errors import code_of
from gotensor._launcher.alias import own_name

_LEGACY = "A program for an older PyTorch may run with `python -m gotensor --legacy`."
_CUDA_ON_CPU = "To run CUDA tensors on the CPU, use `python -m gotensor --cuda-on-cpu`."

_PYTHON_2 = (
    "This is Python 2, which gotensor doesn't run, even with --legacy. "
    "Convert the program with a tool such as 2to3 or futurize."
)
_NUMBERS = (
    "Up to PyTorch 0.3, a tensor's sums and elements were Python numbers. "
    "If the program is for a later release, name that, as in --legacy=0.4."
)

_PYTHON_2_SYNTAX = re.compile(
    r"""
    \b(print|exec)\s*([^\s(=,.)]|$) | \bexcept\s[^:]*,\s*\w+\s*: | \braise\s+[\w.]+\s*,
    | \b(lambda\s*\(|def\s+\w+\((.*,\s*)?\() | <> | `.+` | \bur['"] | (?<![\w.])(0\d+|\d+L)\b
    """,
    re.VERBOSE,
)
_PYTHON_2_NAMES = """
    basestring cmp execfile long raw_input reduce reload unichr unicode xrange
    ConfigParser HTMLParser Queue StringIO __builtin__ cPickle cStringIO urllib2 urlparse
    has_key ifilter imap iteritems iterkeys itervalues izip izip_longest maxint
"""
_REMOVED_NAMES = """
    _backend _six btrifact btrifact_with_info btrisolve btriunpack eig fft gels gesv ifft irfft
    lstsq masked_copy masked_copy_ matrix_rank next potrf potri potrs pstrf reinforce rfft solve
    symeig trtrs
"""
# What no modern program writes on a line that fails.
_OLD_SPELLINGS = re.compile(
    r"""
    \b(retain_variables|data_tensor|target_tensor)\s*=(?!=)
    | \.volatile\s*=(?!=)
    | \.cuda\(device_id=
    | \.normal\(means=
    | \.multinomial\(\)
    | \btorch\.fft\(
    | \b__init__\(data_source\)
    | \bReduceLROnPlateau\(.*\bverbose=
    """,
    re.VERBOSE,
)
_SIGN_OF_AGE = re.compile(r"\bVariable\(")
_FIRST_OF_DATA = re.compile(r"\.data\[0\]")
_ALLOWED_ONCE = {
    "bad-module-argument", "bool-arithmetic", "byte-mask", "float-index", "needs-copy",
    "no-overload", "overlap", "result-too-wide", "saved-tensor-write", "scalar-as-vector",
    "shapes-differ", "untrusted-checkpoint",
}  # fmt: skip


def add_hint(error: BaseException, sources: dict[str, str]) -> None:
    """`sources` has the text of the program's parts that are in no file, by their names."""
    if code_of(error) == "no-gpu":
        error.add_note(_CUDA_ON_CPU)
    elif _is_python_2(error):
        error.add_note(_PYTHON_2)
    elif legacy._enabled and _takes_number_for_tensor(error):
        error.add_note(_NUMBERS)
    elif not legacy._enabled and (_is_of_removed_name(error) or _is_old_habit(error, sources)):
        error.add_note(_LEGACY)


def _is_python_2(error: BaseException) -> bool:
    if isinstance(error, SyntaxError):
        code = re.sub(r"""(['"]).*?\1|#.*""", "''", error.text or "")
        return isinstance(error, TabError) or bool(_PYTHON_2_SYNTAX.search(code))
    # Without the flag, such a name may as well be a slip.
    return legacy._enabled and getattr(error, "name", None) in _PYTHON_2_NAMES.split()


def _takes_number_for_tensor(error: BaseException) -> bool:
    from gotensor.legacy._releases import holds

    if not (isinstance(error, AttributeError) and holds("plain tensors give numbers")):
        return False
    return isinstance(error.obj, int | float) and hasattr(gotensor.Tensor, error.name or "")


def _is_of_removed_name(error: BaseException) -> bool:
    if isinstance(error, ModuleNotFoundError):
        return error.name == "torch._six"
    if not isinstance(error, AttributeError):
        return code_of(error) == "old-style-function"
    is_ours = error.obj is gotensor or own_name(type(error.obj).__module__).startswith("gotensor")
    return is_ours and error.name in _REMOVED_NAMES.split()


def _is_old_habit(error: BaseException, sources: dict[str, str]) -> bool:
    if isinstance(error, SyntaxError):
        return bool(re.search(r"\basync\s*=|\.async\b", error.text or ""))
    files, failing_line = _program_text(error, sources)
    is_curable = code_of(error) in _ALLOWED_ONCE or _is_tensor_as_key(error)
    if is_curable and any(map(_SIGN_OF_AGE.search, files)):
        return True
    if code_of(error) == "scalar-as-vector":
        return bool(_FIRST_OF_DATA.search(failing_line))
    return isinstance(error, TypeError | AttributeError) and bool(
        _OLD_SPELLINGS.search(failing_line)
    )


def _is_tensor_as_key(error: BaseException) -> bool:
    return isinstance(error, KeyError) and any(map(gotensor.is_tensor, error.args))


def _program_text(error: BaseException, sources: dict[str, str]) -> tuple[list[str], str]:
    """The files of the traceback's frames outside gotensor, and the last of those frames' lines."""
    files, line = {}, ""
    for frame, number in walk_tb(error.__traceback__):
        if str(frame.f_globals.get("__package__")).partition(".")[0] != "gotensor":
            name = frame.f_code.co_filename
            files[name] = sources.get(name) or "".join(linecache.getlines(name))
            line = "".join(files[name].split("\n")[(number or 0) - 1 : number])
    return list(files.values()), line
