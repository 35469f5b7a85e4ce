"""Runs commands side by side until a deadline, so that a crash or a hang costs only its own job."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

KEPT_LINES = 300
# An interrupted job has this long to say how far it got.
GRACE_SECONDS = 3


@dataclass
class Job:
    name: str
    command: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    # One of "passed", "failed", "timed out" and "skipped", once the job is over.
    outcome: str = ""
    output: str = ""
    seconds: float = 0

    @classmethod
    def skipped(cls, name: str, reason: str) -> "Job":
        return cls(name, [], outcome="skipped", output=reason)


class Running:
    def __init__(self, job: Job) -> None:
        self.job, self.start, self.interrupted = job, time.monotonic(), False
        self.log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self.process = subprocess.Popen(
            job.command,
            env=os.environ | job.variables,
            stdin=subprocess.DEVNULL,
            stdout=self.log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def send(self, number: signal.Signals) -> None:
        """Signals the job's process and all that it has started."""
        self.interrupted = True
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def finish(self) -> Job:
        job, status = self.job, self.process.returncode
        job.outcome = "timed out" if self.interrupted else "failed" if status else "passed"
        job.seconds = time.monotonic() - self.start
        with self.log:
            self.log.seek(0)
            lines = self.log.read().splitlines()
        if len(lines) > KEPT_LINES:
            lines[KEPT_LINES // 2 : -KEPT_LINES // 2] = [f"[{len(lines) - KEPT_LINES} more lines]"]
        job.output = "\n".join(lines + [f"[exit status {status}]"] * bool(status))
        return job


def run_jobs(jobs: list[Job], workers: int, deadline: float) -> Iterator[Job]:
    """Yields each job when it is over. The deadline is a time of `time.monotonic`."""
    waiting, running = deque(jobs), list[Running]()
    try:
        while waiting or running:
            left = deadline - time.monotonic()
            while waiting and len(running) < workers:
                job = waiting.popleft()
                if not job.outcome and left < GRACE_SECONDS:
                    job.outcome, job.output = "timed out", "No time was left to start it."
                if job.outcome:
                    yield job
                else:
                    try:
                        running.append(Running(job))
                    except OSError as error:
                        job.outcome, job.output = "failed", str(error)
                        yield job
            time.sleep(0.05)
            for task in list(running):
                if task.process.poll() is not None:
                    running.remove(task)
                    yield task.finish()
                elif left < 0:
                    task.send(signal.SIGKILL)
                elif left < GRACE_SECONDS and not task.interrupted:
                    task.send(signal.SIGINT)
    finally:
        for task in running:
            task.send(signal.SIGKILL)


def run_alone(command: list[str]) -> Job:
    """Runs a command that should take only moments."""
    (job,) = run_jobs([Job("", command)], 1, time.monotonic() + 30)
    return job
