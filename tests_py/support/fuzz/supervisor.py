"""Runs a plan's calls in child processes, and starts another after each crash or hang."""

import ctypes
import functools
import json
import mmap
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from support.fuzz.calls import write_call
from support.fuzz.programs import write_program, write_threads
from support.fuzz.targets import all_targets

# A call hangs if it takes this much of the processor, or far longer by the clock, although it
# has been interrupted.
HANG_SECONDS = 2
CLOCK_SECONDS = 60
GLANCE_SECONDS = 0.2

WRITERS = {
    "load": lambda seed, _: f"load_damaged({seed})",
    "programs": lambda seed, targets: f"run_program({write_program(seed, targets)})",
    "threads": lambda seed, targets: f"run_statements({write_threads(seed, targets)})",
}


@dataclass(frozen=True)
class Plan:
    calls: int
    seed: int = 0
    # One of WRITERS, or a pattern for the names of what to call.
    only: str = ""
    # The share of calls whose tensors are expanded to huge shapes.
    huge: float = 0.02
    threads: int = 1
    # Calls to make in place of generated ones.
    given: Sequence[str] = ()

    @functools.cached_property
    def targets(self):
        pattern = "" if self.only in WRITERS else self.only
        return [target for target in all_targets() if re.search(pattern, target.name)]

    def text(self, number):
        if self.given:
            return self.given[number]
        if self.only in WRITERS:
            return WRITERS[self.only](self.seed << 40 | number, self.targets)
        return write_call(self.targets, self.seed, number, self.huge)


class Progress(ctypes.Structure):
    _fields_ = (("number", ctypes.c_int64), ("returned", ctypes.c_int64))


class Finding(NamedTuple):
    kind: str
    call: str
    detail: str

    def __str__(self):
        return f"{self.kind}: {self.call}\n    {self.detail}"


def processor_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def ends(process, progress):
    """Waits for the process, and reports whether it ended without hanging in a call."""
    number, since, glances = -1, 0, 0
    while True:
        try:
            process.wait(GLANCE_SECONDS)
        except subprocess.TimeoutExpired:
            now, glances = processor_seconds(process), glances + 1
        else:
            return True
        if progress.number != number or number < 0:
            number, since, glances = progress.number, now, 0
        elif now - since > HANG_SECONDS or glances * GLANCE_SECONDS > CLOCK_SECONDS:
            return False


class Run:
    """Iterating makes the calls, and gives the findings."""

    def __init__(self, plan):
        self.plan, self.returned = plan, 0

    def __iter__(self):
        with tempfile.NamedTemporaryFile() as file:
            file.truncate(ctypes.sizeof(Progress))
            progress, first = Progress.from_buffer(mmap.mmap(file.fileno(), 0)), 0
            while first < self.plan.calls:
                yield from self.child(first, file.name, progress)
                first, self.returned = progress.number + 1, progress.returned

    def child(self, first, path, progress):
        progress.number = -1
        command = [sys.executable, "-m", __name__, json.dumps(asdict(self.plan)), str(first), path]
        folders = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
        env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, folders))}
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
            with subprocess.Popen(command, stdout=out, stderr=errors, env=env) as process:
                try:
                    ended = ends(process, progress)
                finally:
                    process.kill()
            out.seek(0)
            errors.seek(0)
            lines, complaint = out.readlines(), errors.read(3000)
        if progress.number < 0:
            raise RuntimeError(f"the fuzzer's process did not start: {complaint}")
        for number, kind, message in map(json.loads, lines):
            yield Finding(kind, self.plan.text(number), message)
        if process.returncode:
            yield Finding("crash" if ended else "hang", self.plan.text(progress.number), complaint)


if __name__ == "__main__":
    from support.fuzz.worker import work

    with open(sys.argv[3], "r+b") as shared:
        place = Progress.from_buffer(mmap.mmap(shared.fileno(), 0))
    work(Plan(**json.loads(sys.argv[1])), int(sys.argv[2]), place)
