"""Makes a range of calls in this process, under a cap on memory, and prints what goes wrong."""

import gc
import json
import resource
import signal
import traceback
import warnings
from pathlib import Path

import gotensor
from support.fuzz import values
from support.fuzz.running import RAW_ERROR, Fault, run_program, run_statements

SPARE_BYTES = 512 << 20
# A call that has had this much of the processor is interrupted, as Ctrl-C would.
PATIENCE = 0.1
NAMES = vars(values) | {"run_program": run_program, "run_statements": run_statements}


class Interrupted(BaseException):
    pass


def interrupt(_, frame):
    # A signal that another thread took can arrive after its call has ended.
    if any(caller.f_code is attempt.__code__ for caller, _ in traceback.walk_stack(frame)):
        raise Interrupted


def tensors_in(result):
    if isinstance(result, gotensor.Tensor):
        yield result
    elif isinstance(result, dict):
        yield from tensors_in(list(result.values()))
    elif isinstance(result, tuple | list):
        for item in result[:8]:
            yield from tensors_in(item)


def use(result, number):
    """Reads all of each result, and runs a backward pass from it, sometimes two."""
    for tensor in tensors_in(result):
        if tensor.numel() > 1 << 20:
            continue
        dense = tensor.to_dense().clone()
        if dense.requires_grad:
            dense.backward(gotensor.ones_like(dense), create_graph=number % 3 == 0)


def attempt(text, number):
    """The call's outcome, and what it raised."""
    try:
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)
        try:
            use(eval(text, NAMES), number)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except Interrupted:
        return "interrupted", ""
    except Fault as fault:
        return "fault", str(fault)
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
        is_raw = RAW_ERROR.search(message) or isinstance(error, NameError)
        return "raw error" if is_raw else "raised", message
    return "returned", ""


def cap_memory():
    """Go keeps the address space that it has used, so the cap is set anew now and then."""
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    _, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (mapped + SPARE_BYTES, hard))


def work(plan, first, progress):
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, interrupt)
    # First uses import modules, which is slow, and must not be interrupted.
    values.traced(gotensor.neg, values.t([1], "float32", "one"))
    plan.text(first)
    gc.freeze()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in range(first, plan.calls):
        progress.number = number
        if (number - first) % 1000 == 0:
            cap_memory()
        gotensor.set_num_threads(plan.threads)
        gotensor.set_default_dtype(gotensor.float32)
        gotensor.set_default_device(None)
        gotensor.set_grad_enabled(True)
        outcome, message = attempt(plan.text(number), number)
        if outcome == "returned":
            progress.returned += 1
        elif outcome != "raised":
            print(json.dumps([number, outcome, message]), flush=True)
