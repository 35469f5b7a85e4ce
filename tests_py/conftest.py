"""Fixtures that all of the Python tests share."""

import importlib
import multiprocessing
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import gotensor

pytest.register_assert_rewrite("support.outcomes")


def pytest_addoption(parser):
    parser.addoption("--full-size", action="store_true", help="run the endurance tests in full")
    parser.addoption("--gpu", action="store_true", help="run only the CUDA tests, on a real GPU")
    parser.addoption("--part", default="1/1", help="K/N runs the Kth of N shares of the tests")
    parser.addoption("--record-opscore", action="store_true", help="rewrite parity's opscore.json")
    parser.addoption("--legacy", action="store_true", help="run under the launcher's flag")
    parser.addoption("--cuda-on-cpu", action="store_true", help="run under the launcher's flag")


def pytest_configure(config):
    # Python 3.14's default would need the tests' datasets to be picklable.
    multiprocessing.set_start_method("fork", force=True)
    if config.getoption("--cuda-on-cpu"):
        importlib.import_module("gotensor.cuda._on_cpu").enable()
    if config.getoption("--legacy"):
        gotensor.legacy.enable()


def pytest_sessionstart(session):
    if not session.config.getoption("--gpu"):
        return
    if reason := why_no_cuda():
        raise pytest.UsageError(f"these tests need a real GPU: {reason}")
    if "stand-in" in gotensor.cuda.get_device_name(0):
        raise pytest.UsageError("these tests need a real GPU: unset GOTENSOR_CUDA_LIBRARY_PATH")


def pytest_ignore_collect(collection_path, config):
    is_old = collection_path == Path(__file__).with_name("legacy")
    return True if is_old and not config.getoption("--legacy") else None


# The tests of gotensor's own modules that ask, as a program, for what a flag changes.
CHANGED_BY = {
    "--legacy": {
        "test_a_gradient_through_weights_that_have_been_updated_is_an_error",
        "test_a_parameter_can_be_an_argument_of_its_own_step",
        "test_a_rate_can_be_a_tensor_argument",
        "test_a_cuda_default_type_changes_no_draw",
        "test_a_step_leaves_gradients_and_unused_parameters_alone",
        "test_an_exponential_family_gets_validation_entropy_and_divergence",
        "test_an_old_spelling_gives_the_same_picture",
        "test_each_worker_seeds_its_own_global_generators",
        "test_share_memory_moves_parameters_and_buffers",
        "test_tensors_stay_on_their_device",
        "test_a_target_that_broadcasts_gets_a_warning",
        "test_python_2_strings_follow_the_encoding",
        "test_refusals_name_the_cause[<lambda>-RuntimeError-3 values .* 1 channel]",
        "test_safe_globals_last_for_their_block",
        "test_traced_training_steps_equal_the_eager_ones",  # Kept gradients take a second trace.
        "test_zero_grad_drops_or_zeroes_gradients",
    },
    "--cuda-on-cpu": {"test_without_a_gpu_cuda_amp_turns_itself_off"},
}


def pytest_collection_modifyitems(config, items):
    changed = {name for flag in filter(config.getoption, CHANGED_BY) for name in CHANGED_BY[flag]}

    def runs(item):
        is_wanted = uses_cuda(item) or not config.getoption("--gpu")
        return is_wanted and changed.isdisjoint({item.name, item.originalname})

    part, parts = map(int, config.getoption("--part").split("/"))
    chosen = list(filter(runs, items))[part - 1 :: parts]
    config.hook.pytest_deselected(items=list(set(items).difference(chosen)))
    items[:] = chosen


def uses_cuda(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return parameters.get("device") == "cuda" or "cuda" in item.fixturenames


def why_no_cuda():
    try:
        gotensor.cuda.FloatTensor()
    except TypeError as missing:
        return str(missing)
    return None


@pytest.fixture
def cuda():
    """The name of the CUDA device: a GPU, or the stand-in that `make test` selects."""
    if reason := why_no_cuda():
        if os.environ.get("GOTENSOR_CUDA_LIBRARY_PATH"):
            pytest.fail(f"GOTENSOR_CUDA_LIBRARY_PATH is set, but CUDA did not load: {reason}")
        pytest.skip("there is no GPU; `make test` runs this on the stand-in")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """The name of each device in turn."""
    return request.getfixturevalue("cuda") if request.param == "cuda" else "cpu"


@pytest.fixture
def full_size(request):
    """Whether a test of endurance is to run at its full size."""
    return request.config.getoption("--full-size")


@pytest.fixture(autouse=True)
def fresh_defaults():
    gotensor.manual_seed(0)
    yield
    gotensor.set_default_device(None)
    gotensor.set_default_tensor_type(gotensor.FloatTensor)
    gotensor.set_grad_enabled(True)


@pytest.fixture
def run_python(tmp_path):
    """Runs a new interpreter in tmp_path, and returns the CompletedProcess with text output.

    `run_python("print(1)")` runs code, which it dedents; `run_python(["-m", "x"])` passes
    arguments. `env` adds variables, or removes those that are None. The exit status must be
    `status`, unless that is None.
    """

    def run(program, *, env=None, status=0, stdin="", timeout=120):
        arguments = ["-c", textwrap.dedent(program)] if isinstance(program, str) else program
        environment = os.environ | (env or {})
        process = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env={name: str(value) for name, value in environment.items() if value is not None},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        if status is not None:
            assert process.returncode == status, process.stdout + process.stderr
        return process

    return run
