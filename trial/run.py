"""Tries gotensor on this machine's GPU, beside PyTorch, and writes one report.

It needs a wheel of gotensor, and a Python with PyTorch and NumPy. docs/cuda.md has the stages.
"""

import argparse
import importlib.util
import json
import os
import shutil
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cases import FAMILIES
from jobs import Job, run_alone, run_jobs

HERE = Path(__file__).resolve().parent
# The tests lie beside this script in a kit, and one folder up in a clone.
ROOT = HERE if (HERE / "tests_py").exists() else HERE.parent
GIB = 1 << 30


@dataclass
class Machine:
    small: bool
    cores: int
    on_standin: bool = False
    gpu_bytes: int = 0

    def script(self, name: str, *arguments: str) -> list[str]:
        return [sys.executable, str(HERE / name), *arguments, *["--small"] * self.small]

    def workers(self, bytes_each: int) -> int:
        return self.cores if self.small else max(1, min(self.cores, self.gpu_bytes // bytes_each))


# A stage yields batches of jobs, each with how many of them may run at once.
Batches = Iterator[tuple[list[Job], int]]


def start_up(machine: Machine) -> Batches:
    yield [Job("first steps", [sys.executable, str(HERE / "first_steps.py")])], 1


def suites(machine: Machine) -> Batches:
    workers = machine.workers(2 * GIB)
    go_parts = max(1, workers // 4)
    yield (
        [*go_tests(machine, go_parts), *python_tests(machine, max(1, workers - go_parts))],
        workers,
    )


def python_tests(machine: Machine, parts: int) -> list[Job]:
    tests = ROOT / "tests_py"
    if not tests.exists() or not importlib.util.find_spec("pytest"):
        return [Job.skipped("Python tests", "they need pytest and the folder tests_py")]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    command += ["--continue-on-collection-errors", *["--gpu"] * (not machine.on_standin)]
    left_out = ["release", "launcher", "processes/test_distributed.py"]
    if not importlib.util.find_spec("tensorboardX"):
        command += ["-k", "not summary_writer"]
    command += [f"--ignore={tests / name}" for name in left_out]
    command.append(str(tests / "cuda/test_devices.py" if machine.small else tests))
    return [
        Job(f"Python tests {part}/{parts}", [*command, f"--part={part}/{parts}"])
        for part in range(1, parts + 1)
    ]


def go_tests(machine: Machine, parts: int) -> list[Job]:
    built = HERE / "cuda.test"
    if not built.exists():
        return [Job.skipped("Go tests", "`make trial-kit` builds them")]
    # A kit may have lost its permissions on its way here.
    binary = shutil.copy(built, Path.cwd())
    os.chmod(binary, 0o700)
    folders = os.pathsep.join(f"{folder}/nvidia" for folder in sys.path)
    command = [str(binary), f"-libraries={folders}", *["-standin"] * machine.small]
    listing = [*command, "-test.list=" + ("Iota|Event|Async" if machine.small else "^Test")]
    listed = run_alone(listing)
    names = listed.output.split()
    if listed.outcome != "passed":
        return [Job("Go tests", command)]
    return [
        Job(f"Go tests {i + 1}/{parts}", [*command, f"-test.run=^({'|'.join(names[i::parts])})$"])
        for i in range(min(parts, len(names)))
    ]


def against_pytorch(machine: Machine) -> Batches:
    yield [Job("out of memory", [sys.executable, str(HERE / "exhaustion.py")])], 1
    workers = machine.workers(8 * GIB)
    # At small sizes, importing PyTorch costs more than a family does.
    names = list(FAMILIES)
    groups = [names[i::workers] for i in range(workers)] if machine.small else [[n] for n in names]
    jobs = [
        Job(", ".join(group), machine.script("compare.py", *group)) for group in groups if group
    ]
    yield jobs, workers


def sanitized(machine: Machine) -> Batches:
    separate = {"GOTENSOR_CUDA_SEPARATE_ALLOCATIONS": "1", "GOTENSOR_CUDA_FILL_PRODUCTS": "1"}
    folders = [os.environ.get("PATH", ""), "/usr/local/cuda/bin"]
    sanitizer = shutil.which("compute-sanitizer", path=os.pathsep.join(folders))
    if machine.on_standin:
        checkers: dict[str, list[str]] = {"the stand-in's checks": []}
    elif sanitizer:
        options = ["--error-exitcode=1", "--print-limit=10", "--report-api-errors=no"]
        tools = "memcheck", "racecheck", "initcheck", "synccheck"
        checkers = {tool: [sanitizer, f"--tool={tool}", *options] for tool in tools}
    else:
        yield [Job.skipped("compute-sanitizer", "it is not installed")], 1
        return
    workers, names = machine.workers(2 * GIB), list(FAMILIES)
    parts = min(len(names), max(1, workers // len(checkers)))
    jobs = [
        Job(
            f"{tool} {i + 1}/{parts}",
            [*prefix, *machine.script("compare.py", "--alone", *names[i::parts])],
            separate,
        )
        for tool, prefix in checkers.items()
        for i in range(parts)
    ]
    yield jobs, workers


def timed(machine: Machine) -> Batches:
    for group in ("calls", "kernels", "steps"):
        yield [Job(group, machine.script("speed.py", group))], 1


# Each stage has a share of the time, and whatever those before it have left over.
STAGES = {
    1: ("Start-up", start_up, 0.06),
    2: ("The tests", suites, 0.32),
    3: ("Results beside PyTorch", against_pytorch, 0.30),
    4: ("Memory and race checks", sanitized, 0.16),
    5: ("Speed and memory beside PyTorch", timed, 0.16),
}

DESCRIBE = """
import json, sys, gotensor
gpu = gotensor.cuda.get_device_properties(0)
about = f"gotensor {gotensor.__version__} from {gotensor.__path__[0]}, CUDA {gotensor.version.cuda}"
print(json.dumps([gpu.name, gpu.total_memory, f"{about}, Python {sys.version.split()[0]}"]))
"""


def describe(machine: Machine) -> str:
    """Fills in the machine's GPU, and returns the head of the report."""
    found = run_alone([sys.executable, "-c", DESCRIBE])
    if found.outcome != "passed":
        raise SystemExit(f"gotensor can't use a GPU here:\n{found.output}")
    name, machine.gpu_bytes, versions = json.loads(found.output.splitlines()[-1])
    machine.on_standin = "stand-in" in name
    if machine.on_standin and not machine.small:
        raise SystemExit(
            "the stand-in is no GPU: unset GOTENSOR_CUDA_LIBRARY_PATH, or pass --small"
        )
    sizes = "small" if machine.small else "real"
    gpu = f"{name}, {machine.gpu_bytes / GIB:.0f} GiB"
    return f"{versions}\n{gpu}; {machine.cores} cores; {sizes} sizes"


def write_report(path: Path, head: str, done: list[tuple[str, Job]]) -> None:
    lines = [head, ""]
    lines += [f"{job.outcome:9} {job.seconds:4.0f} s  {stage}: {job.name}" for stage, job in done]
    for stage, job in done:
        lines += ["", f"=== {stage}: {job.name}: {job.outcome}", job.output]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--wheel",
        type=Path,
        default=max(HERE.glob("gotensor-*.whl"), default=None),
        help="by default the one beside this script, or else the installed gotensor",
    )
    parser.add_argument("--report", type=Path, default=Path("trial.txt"))
    parser.add_argument("--stages", type=int, nargs="+", choices=STAGES, default=list(STAGES))
    parser.add_argument("--minutes", type=float, default=8.6, help="the time for all stages")
    parser.add_argument(
        "--small", action="store_true", help="tiny sizes, which the stand-in can run"
    )
    options = parser.parse_args()
    if options.wheel and not zipfile.is_zipfile(options.wheel):
        parser.error(f"{options.wheel} is not a wheel")
    return options


def main() -> int:
    options, deadline = parse_arguments(), time.monotonic()
    report, stages = options.report.resolve(), sorted(set(options.stages))
    report.write_text("The trial did not start: see what it printed.\n")
    machine = Machine(options.small, len(os.sched_getaffinity(0)))
    with tempfile.TemporaryDirectory(prefix="gotensor-trial-") as work:
        paths = [os.path.abspath(p) for p in os.getenv("PYTHONPATH", "").split(os.pathsep) if p]
        if options.wheel:
            with zipfile.ZipFile(options.wheel) as wheel:
                wheel.extractall(f"{work}/wheel")
            paths.insert(0, f"{work}/wheel")
        os.environ["PYTHONPATH"] = os.pathsep.join(paths)
        os.environ["PYTHONUNBUFFERED"] = os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        os.environ["PYTHONFAULTHANDLER"] = "1"
        os.environ.setdefault("GOTENSOR_CACHE_DIR", f"{work}/cache")
        os.chdir(work)
        print(head := describe(machine), flush=True)

        done: list[tuple[str, Job]] = []
        seconds_per_share = 60 * options.minutes / sum(STAGES[number][2] for number in stages)
        for number in stages:
            title, stage, share = STAGES[number]
            deadline += share * seconds_per_share
            for jobs, workers in stage(machine):
                for job in run_jobs(jobs, workers, deadline):
                    done.append((f"{number}. {title}", job))
                    print(f"{job.outcome:9} {job.seconds:4.0f} s  {title}: {job.name}", flush=True)
                    write_report(report, head, done)
    print(f"The report is {report}")
    return int(any(job.outcome not in ("passed", "skipped") for _, job in done))


if __name__ == "__main__":
    sys.exit(main())
