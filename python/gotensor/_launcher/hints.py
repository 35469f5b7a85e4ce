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

_REMOVED_NAMES = """
    _six btrifact btrifact_with_info btrisolve btriunpack eig fft gels gesv ifft irfft lstsq
    masked_copy masked_copy_ matrix_rank next potrf potri potrs pstrf reinforce rfft solve symeig
    trtrs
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
    elif not legacy._enabled and (_is_of_removed_name(error) or _is_old_habit(error, sources)):
        error.add_note(_LEGACY)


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
