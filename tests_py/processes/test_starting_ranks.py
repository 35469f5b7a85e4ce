"""Ranks that torchrun or `spawn` starts, on loopback."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import zipfile

import pytest

import gotensor.distributed as dist
from gotensor._launcher import distribution
from support import SUPPORT
from support.loopback import OPEN_MPI

TRAINING = SUPPORT / "ranks/training.py"
REPORT = """
import json, os, sys, torch.distributed as dist
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError, record
assert record(print) is print
names = "RANK LOCAL_RANK WORLD_SIZE MASTER_PORT TORCHELASTIC_RESTART_COUNT".split()
seen = [*map(os.getenv, names), dist.is_torchelastic_launched(), sys.argv[1:]]
sys.stdout.write(json.dumps(seen) + "\\n")
"""


@pytest.fixture
def launch(run_python, tmp_path):
    def run(*arguments, script="", status=0):
        (tmp_path / "main.py").write_text(textwrap.dedent(script))
        # The port only names the job: nothing listens on it.
        variables = OPEN_MPI | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": os.getpid()}
        return run_python(["-m", "gotensor", *arguments], env=variables, status=status)

    return run


def reports(process):
    return sorted(map(json.loads, process.stdout.splitlines()))


def test_a_torchrun_job_ends_with_the_weights_of_one_process(launch):
    job = launch("torchrun", "--standalone", "--nnodes=1", "--nproc_per_node=2", TRAINING, "cpu")
    assert job.stdout.count("passed") == 2


def test_ranks_get_their_variables_and_the_users_words(launch):
    words = [":", "-n", "$HOME é", "--n", "--r=1", "--", "--tee"]
    flags = ["--nproc-per-node", "3", "--rdzv-backend=c10d", "--rdzv_endpoint=localhost:1234"]
    job = launch("-m", "torch.distributed.run", *flags, "-m", "main", *words, script=REPORT)
    assert reports(job) == [[rank, rank, "3", "1234", "0", True, words] for rank in "012"]


@pytest.mark.parametrize(
    ("before", "after", "first"),
    [([], [], "--local-rank=0"), ([], ["--use_env"], "x"), (["--legacy"], [], "--local_rank=0")],
)
def test_the_older_launcher_passes_the_rank(launch, before, after, first):
    job = launch(*before, "-m", "torch.distributed.launch", *after, "main.py", "x", script=REPORT)
    assert reports(job)[0][-1][0] == first


def test_a_failed_job_starts_again_and_gives_its_status(launch):
    flags, script = ["--nproc-per-node=2", "--max-restarts=1"], f"{REPORT}\nsys.exit(7)"
    job = launch("torchrun", *flags, "main.py", script=script, status=7)
    assert {report[4] for report in reports(job)} == {"0", "1"}


def test_output_goes_to_files_and_the_console_as_asked(launch, tmp_path):
    flags = ["--nproc-per-node=2", "--log-dir=logs", "--tee=1", "-r", "2", "--local-ranks-filter=1"]
    job = launch("torchrun", *flags, "--no-python", "sh", "-c", "echo out$RANK; echo err$RANK >&2")
    assert job.stdout == "[default1]:out1\n" and "err0" not in job.stderr
    logs = sorted(tmp_path.glob("logs/*/attempt_0/*/*.log"))
    assert [log.read_text() for log in logs] == ["err0\n", "out0\n", "err1\n", "out1\n"]


def test_ending_torchrun_ends_its_ranks(tmp_path):
    (tmp_path / "main.py").write_text("import time; print('up'); time.sleep(600)")
    command = [sys.executable, "-m", "gotensor", "torchrun", "--nproc-per-node=2", "main.py"]
    options = {"cwd": tmp_path, "env": os.environ | OPEN_MPI, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as job:
        job.stdout.readline()
        job.terminate()
        job.communicate(timeout=60)
    assert job.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("--nnodes=2", "mpirun"), ("--nproc-per-node=0", "positive"), ("--tee=4", "0, 1, 2 or 3")],
)
def test_bad_flags_are_refused(launch, flag, cause):
    assert cause in launch("torchrun", "--log-dir=logs", flag, "main.py", status=1).stderr


def test_the_installed_distribution_has_both_commands(run_python, tmp_path):
    with zipfile.ZipFile(distribution.write_wheel(tmp_path)) as wheel:
        wheel.extractall(tmp_path)
    (tmp_path / "main.py").write_text(REPORT)
    by_entry_point = """
        from importlib.metadata import entry_points
        entry_points(group="console_scripts")["torchrun"].load()(["main.py"])
    """
    for command in (by_entry_point, ["-m", "torch.distributed.launch", "--use-env", "main.py"]):
        assert reports(run_python(command)) == [["0", "0", "1", "29500", "0", True, []]]


SPAWNING = """
import datetime, os, signal, sys, torch, torch.distributed as dist, torch.multiprocessing as mp

def work(rank):
{}

if __name__ == "__main__":
{}
"""
BY_PROCESS = """
processes = [mp.get_context("fork").Process(target=work, args=(rank,)) for rank in range(2)]
for step in ("start", "join"):
    [getattr(process, step)() for process in processes]
print([process.exitcode for process in processes])
"""


def spawning(work, start="mp.spawn(work, nprocs=2)"):
    return SPAWNING.format(*(textwrap.indent(textwrap.dedent(s), "    ") for s in (work, start)))


def test_spawned_ranks_end_with_the_weights_of_one_process(launch):
    work = f"""
        os.environ.update(RANK=str(rank), WORLD_SIZE="2")
        exec(open({str(TRAINING)!r}).read(), {{"__name__": "ranks"}})
    """
    assert launch("main.py", "cpu", script=spawning(work)).stdout.count("passed") == 2


def test_forked_ranks_join_by_a_path_and_can_do_so_again(launch):
    work = """
        for _ in range(2):
            dist.init_process_group("gloo", f"file://{os.getcwd()}/meet", rank=rank, world_size=2)
            dist.all_reduce(total := torch.tensor(rank + 1))
            assert total == 3
            dist.destroy_process_group()
    """
    job = launch("main.py", script=spawning(work, f"{BY_PROCESS}\n{BY_PROCESS}"))
    assert (job.stdout, job.stderr) == ("[0, 0]\n" * 2, "")


@pytest.mark.parametrize("ending", ["1 / 0", "os.kill(os.getpid(), signal.SIGKILL)"])
def test_no_rank_waits_for_a_joined_one_that_has_failed(launch, ending):
    work = f"""
        dist.init_process_group(rank=rank, world_size=2)
        {ending} if rank else dist.barrier()
    """
    codes = json.loads(launch("main.py", script=spawning(work, BY_PROCESS)).stdout)
    assert 0 not in codes


@pytest.mark.parametrize("rank", [0, 1])
def test_a_rank_that_waits_alone_times_out(launch, rank):
    work = "dist.init_process_group(rank=rank, world_size=2, timeout=datetime.timedelta(seconds=2))"
    job = launch("main.py", script=spawning(work, f"work({rank})"), status=None)
    assert job.returncode != 0 and " 2 s" in job.stderr


def test_ranks_that_cannot_meet_are_told_why(monkeypatch):
    monkeypatch.delenv("MASTER_PORT", raising=False)
    with pytest.raises(ValueError, match="MASTER_PORT"):
        dist.init_process_group(rank=0, world_size=2)
    with pytest.raises(ValueError, match="needs a rank"):
        dist.init_process_group("gloo", "tcp://127.0.0.1:1?world_size=2")
    monkeypatch.setattr("gotensor.distributed._joining._is_this_machine", lambda host: False)
    with pytest.raises(RuntimeError, match="mpirun"):
        dist.init_process_group("gloo", "tcp://127.0.0.1:1", rank=1, world_size=2)
    assert not dist.is_initialized()


def test_an_endpoint_may_be_ipv6_and_an_id_any_text(launch):
    flags = ["--rdzv-endpoint=[::1]:1234", "--rdzv-id=a/b", "--numa-binding=node", "--redirects=2"]
    job = launch("torchrun", *flags, "--log-dir=logs", "main.py", script=REPORT)
    assert reports(job)[0][3] == "1234"


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [({}, "lo"), ({"include": "lo,ib0"}, "lo,ib0"), ({"exclude": "eth0"}, None)],
)
def test_ranks_use_loopback_unless_the_user_chose(monkeypatch, chosen, expected):
    from gotensor._launcher import mpirun

    given = {f"OMPI_MCA_btl_tcp_if_{name}": value for name, value in chosen.items()}
    monkeypatch.setattr("os.environ", given)
    monkeypatch.setattr("shutil.which", lambda name: name)
    assert mpirun.command(2)[1].get("OMPI_MCA_btl_tcp_if_include") == expected
