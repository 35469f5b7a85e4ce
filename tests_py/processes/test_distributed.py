"""Ranks under a real mpirun, on loopback. The longer programs are in ranks/."""

import os
import subprocess
import sys
import textwrap

import pytest

import gotensor
import gotensor.distributed as dist
from support import SUPPORT
from support.loopback import OPEN_MPI

PROGRAMS = SUPPORT / "ranks"


def mpirun(count, *arguments):
    options = ["-n", str(count), "--oversubscribe", "--bind-to", "none", "--timeout", "240"]
    command = ["mpirun", *options, sys.executable, "-m", "gotensor", *arguments]
    return subprocess.run(
        command, env=os.environ | OPEN_MPI, input="", capture_output=True, text=True
    )


def failure_of_two_ranks(code):
    """What a job that must fail, and not by mpirun's timeout, says."""
    header = "import datetime, sys, time, torch, torch.distributed as dist\n"
    job = mpirun(2, "-c", header + textwrap.dedent(code))
    assert job.returncode in (1, 3), job.stderr
    return job.stderr


def test_two_ranks_end_with_the_weights_of_one_process_on_the_whole_batch(device):
    job = mpirun(2, PROGRAMS / "training.py", device)
    assert (job.returncode, job.stdout.count("passed")) == (0, 2), job.stderr


def test_three_ranks_communicate(device):
    job = mpirun(3, PROGRAMS / "collectives.py", device)
    assert (job.returncode, job.stdout.count("passed")) == (0, 3), job.stderr


@pytest.mark.parametrize("program", ["collectives.py", "training.py"])
def test_world_of_one_needs_neither_mpirun_nor_mpi4py(run_python, tmp_path, program):
    code = "import sys; sys.modules['mpi4py'] = None; exec(open(sys.argv[2]).read())"
    assert (
        run_python(["-m", "gotensor", "-c", code, "cpu", PROGRAMS / program]).stdout == "passed\n"
    )


@pytest.mark.parametrize(
    ("leaving", "staying", "report"),
    [
        ("raise KeyError('lost')", "time.sleep(600)", "KeyError: 'lost'"),
        ("sys.exit(3)", "dist.barrier()", "rank 1 has exited"),
        ("sys.exit(0)", "dist.new_group([0, 1])", "rank 1 has exited"),
        ("sys.exit(0)", "dist.recv(torch.ones(1))", "rank 1 has exited"),
        ("time.sleep(600)", "dist.barrier(timeout=datetime.timedelta(seconds=0.1))", "timed out"),
    ],
)
def test_no_rank_waits_for_one_that_has_failed(leaving, staying, report):
    assert report in failure_of_two_ranks(f"""
        dist.init_process_group()
        if dist.get_rank() == 1:
            {leaving}
        {staying}
    """)


def test_no_rank_waits_for_one_that_caught_a_failed_reduction():
    assert "rank 0 has exited" in failure_of_two_ranks("""
        dist.init_process_group()
        try:
            dist.all_reduce(torch.ones(3 + 2 * dist.get_rank()))
        except RuntimeError as error:
            assert "differ in size" in str(error)
    """)


def test_unlike_modules_are_refused():
    assert "modules of ranks 0 and 1 differ" in failure_of_two_ranks("""
        dist.init_process_group()
        torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1 + dist.get_rank()))
    """)


def test_several_ranks_without_mpi4py_name_the_extra():
    code = "sys.modules['mpi4py'] = None; dist.init_process_group()"
    assert "extra `mpi`" in failure_of_two_ranks(code)


@pytest.mark.parametrize("sizes", [(2, 3), (3, 2)])
def test_a_broadcast_of_another_size_is_refused(sizes):
    report = failure_of_two_ranks(f"""
        dist.init_process_group()
        dist.broadcast(torch.ones({sizes}[dist.get_rank()]), 0)
    """)
    assert "differ in size" in report or "8 bytes for a tensor of 12" in report


def test_use_before_initialisation_says_so():
    with pytest.raises(ValueError, match="init_process_group"):
        dist.all_reduce(gotensor.ones(1))
    with pytest.raises(ValueError, match="gloo, nccl or mpi"):
        dist.init_process_group("carrier pigeon")


def test_a_ranks_forked_child_knows_its_rank_and_leaves_mpi_alone():
    program = """if True:
        import os, sys, torch, torch.distributed as dist

        dist.init_process_group("gloo")
        total = torch.ones(1)
        if os.fork() == 0:
            try:
                dist.all_reduce(total)
            except RuntimeError as error:
                sys.exit(10 + dist.get_rank() if "forked" in str(error) else 1)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 10 + dist.get_rank()
        dist.all_reduce(total)
        print(f"sum {total.item()}")  # One write, or the ranks' words interleave.
    """
    job = mpirun(2, "-c", program)
    assert (job.returncode, job.stdout.count("sum 2.0")) == (0, 2), job.stderr
