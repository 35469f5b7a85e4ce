"""Runs a written program, and checks that it leaves no memory behind."""

import gc
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import gotensor as g
from gotensor.utils.checkpoint import checkpoint
from support.fuzz import values
from support.fuzz.programs import VARIABLES

RAW_ERROR = re.compile("internal error|runtime error|SystemError|SyntaxError|with its scope")
DEEPEST_NESTING = 3
# With these a tensor can come to be held by its own graph. docs/limits.md says what then stays.
MAY_MAKE_CYCLE = re.compile(r"detach_\(|reset_|requires_grad_\(False|\.note|Meddling|g\.trace")


class Fault(BaseException):
    """A raw error or a leak. It passes the handlers that let a program go on after an error."""


class Meddling(g.autograd.Function):
    @staticmethod
    def forward(ctx, x, y, in_forward, in_backward):
        ctx.save_for_backward(x, y)
        ctx.in_backward = in_backward
        in_forward()
        return x * y

    @staticmethod
    def backward(ctx, grad):
        x, y = ctx.saved_tensors
        ctx.in_backward()
        return grad * y, grad * x, None, None


class Index:
    """Zero, which does something when it is read."""

    def __init__(self, action):
        self.action = action

    def __index__(self):
        self.action()
        return 0


def first_tensor(result, otherwise):
    result = result[0] if isinstance(result, tuple) and result else result
    is_small_tensor = isinstance(result, g.Tensor) and result.numel() < 1 << 12
    return result if is_small_tensor else otherwise


class Program(threading.local):
    depth = 0

    def __init__(self, names):
        self.names = names

    def run(self, statement):
        self.depth += 1
        try:
            if self.depth <= DEEPEST_NESTING:
                exec(statement, self.names)
        except Exception as error:
            if RAW_ERROR.search(repr(error)):
                raise Fault(f"{statement}: {error}") from None
        finally:
            self.depth -= 1

    def run_all(self, statements):
        for statement in statements:
            self.run(statement)

    def together(self, parts):
        # An interruption would reach only this thread, and can leave Python's own locks held.
        signal.setitimer(signal.ITIMER_PROF, 0)
        with ThreadPoolExecutor(len(parts)) as threads:
            list(threads.map(self.run_all, parts))


def run_statements(statements):
    program = Program(names := dict(vars(values)))
    helpers = (Meddling, Index, first_tensor, checkpoint, gc, program.run, program.together)
    names.update({helper.__name__: helper for helper in helpers})
    try:
        program.run_all([*statements, *(f"{name}.to_dense().clone()" for name in VARIABLES)])
    finally:
        names.clear()


def bytes_in_use():
    """Each collection can leave more to the next: a capsule holds a tensor, that a hook."""
    for _ in range(4):
        gc.collect()
        count = g._C._host_bytes_in_use()
    return count


def run_program(statements):
    before = bytes_in_use()
    run_statements(statements)
    if bytes_in_use() > before and not MAY_MAKE_CYCLE.search(str(statements)):
        # The first run may have filled a cache.
        before = bytes_in_use()
        run_statements(statements)
        if (kept := bytes_in_use() - before) > 0:
            raise Fault(f"leak: each run keeps {kept} bytes")
