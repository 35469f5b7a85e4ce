"""What a path, its handles and its folder hold after a save, a kill or a full disk."""

import errno
import fcntl
import fractions
import io
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import gotensor
from gotensor.serialization import _files
from gotensor.vision.utils import save_image


@pytest.fixture(params=["nameless", "named"])
def staging(request, monkeypatch):
    if request.param == "named":  # A kernel that doesn't know O_TMPFILE sees only this part.
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY)
    return request.param


@pytest.fixture
def path(tmp_path, staging):
    gotensor.save("old", tmp_path / "a.pt")
    return tmp_path / "a.pt"


def through(handle):
    return gotensor.load(io.BytesIO(os.pread(handle.fileno(), 1 << 20, 0)))


@pytest.mark.parametrize("name", ["{path}", "/dev/fd/{fd}", "/proc/self/fd/{fd}", "{path}.link"])
def test_an_open_handle_sees_each_save(path, name):
    os.symlink(path, f"{path}.link")
    with open(path, "rb") as handle:
        for value in ("long" * 1000, "short"):
            gotensor.save(value, name.format(path=path, fd=handle.fileno()))
            assert through(handle) == gotensor.load(path) == value
        assert os.path.samestat(os.fstat(handle.fileno()), path.stat())
    assert sorted(os.listdir(path.parent)) == ["a.pt", "a.pt.link"]


def test_a_file_without_a_name_is_filled(tmp_path):
    with tempfile.TemporaryFile(dir=tmp_path) as handle:
        gotensor.save(1, f"/dev/fd/{handle.fileno()}")
        assert through(handle) == 1
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("as_stdout", [False, True])
def test_a_parent_s_handle_sees_a_child_s_save(tmp_path, as_stdout):
    gotensor.save("old", path := tmp_path / "a.pt")
    program = "import sys, gotensor; gotensor.save(2, sys.argv[1])"
    with open(path, "r+b") as handle:
        command = [sys.executable, "-c", program, "/dev/stdout" if as_stdout else path]
        subprocess.run(command, stdout=handle if as_stdout else None, check=True)
        assert through(handle) == 2


def test_hard_links_stay_one_file(path):
    os.link(path, other := path.with_name("b.pt"))
    gotensor.save("new", path)
    assert gotensor.load(other) == "new"
    assert path.samefile(other)


def test_a_fifo_is_written_through(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(fifo.read_bytes)
        gotensor.save(3, fifo)
    assert gotensor.load(io.BytesIO(received.result())) == 3


def test_owner_and_mode_are_kept(path):
    owner = (12, 34) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    path.chmod(0o640)
    os.utime(path, (0, 0))
    gotensor.save("new", path)
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (*owner, 0o640)
    assert status.st_mtime > 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
@pytest.mark.parametrize("folder_mode", [0o777, 0o1777, 0o755])
def test_another_user_s_file_stays_theirs(folder_mode, staging):
    with tempfile.TemporaryDirectory() as folder:
        gotensor.save("old", path := f"{folder}/a.pt")
        os.chmod(folder, folder_mode)
        os.chmod(path, 0o666)
        os.seteuid(4321)
        try:
            gotensor.save("new", path)
        finally:
            os.seteuid(0)
        assert (gotensor.load(path), os.stat(path).st_uid) == ("new", 0)
        assert os.listdir(folder) == ["a.pt"]


def test_an_image_reaches_an_open_handle_and_a_failure_keeps_it(tmp_path):
    with open(path := tmp_path / "a.png", "w+b") as handle:
        save_image(gotensor.ones(3, 2, 2), path)
        with pytest.raises(KeyError):
            save_image(gotensor.ones(3, 2, 2), path, format="unknown")
        assert handle.read(4) == b"\x89PNG"


def test_mapped_tensors_outlive_a_copy_into_their_file(path):
    gotensor.save(gotensor.arange(100_000), path)
    mapped = gotensor.load(path, mmap=True)
    mapped[0] = -1
    with open(path, "rb") as handle:
        gotensor.save(0, path)
        assert through(handle) == 0
    assert mapped.tolist() == [-1, *range(1, 100_000)]


def test_a_full_disk_leaves_an_open_file_whole(path, monkeypatch):
    def full(descriptor, offset, length):
        os.ftruncate(descriptor, offset + 1)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", full)
    before = path.read_bytes()
    with open(path, "rb"), pytest.raises(OSError, match="No space"):
        gotensor.save("long" * 1000, path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == ["a.pt"]


KILLED = """
import os, signal, socket, sys, gotensor
path, staging, moment = sys.argv[1:]
def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)
def then_die(step):
    return lambda *arguments: die(step(*arguments))
if staging == "named":
    os.O_TMPFILE = os.O_DIRECTORY
if moment == "writing":
    os.fsync = die
elif moment == "renaming":
    os.replace = die
elif moment == "reserving":
    handle, os.posix_fallocate = open(path), then_die(os.posix_fallocate)
else:
    handle, socket.socket.send = open(path), then_die(socket.socket.send)
gotensor.save(["new", gotensor.ones(1 << 22)], path)
"""


@pytest.mark.parametrize("moment", ["writing", "renaming", "copying"])
def test_a_kill_leaves_a_whole_checkpoint_and_nothing_for_good(path, staging, moment):
    job = subprocess.run([sys.executable, "-c", KILLED, path, staging, moment])
    assert job.returncode == -signal.SIGKILL
    found = gotensor.load(path)
    assert found[0] == "new" if moment == "copying" else found == "old"
    wait_for_copiers(path.parent)
    gotensor.save(0, path.with_name("b.pt"))
    assert sorted(os.listdir(path.parent)) == ["a.pt", "b.pt"]


def wait_for_copiers(folder):
    """One holds the lock of the old file's hidden name."""
    for name in folder.glob(".gotensor-*"):
        with open(name) as file:
            fcntl.flock(file, fcntl.LOCK_EX)


@pytest.mark.parametrize("moment", ["reserving", "copying"])
def test_a_kill_leaves_a_hard_link_whole(path, staging, moment):
    os.link(path, link := path.with_name("link.pt"))
    before = link.read_bytes()
    job = subprocess.run([sys.executable, "-c", KILLED, path, staging, moment])
    assert job.returncode == -signal.SIGKILL
    wait_for_copiers(path.parent)
    assert link.read_bytes() == (before if moment == "reserving" else path.read_bytes())


def test_a_copy_needs_no_shell(path, monkeypatch):
    def missing(*args, **kwargs):
        raise FileNotFoundError

    monkeypatch.setattr(subprocess, "Popen", missing)
    with open(path, "rb") as handle:
        gotensor.save("new", path)
        assert through(handle) == "new"


def test_a_save_in_progress_is_not_taken_for_an_abandoned_one(path):
    with _files.replacing(str(path)) as file:
        gotensor.save(0, path.with_name("b.pt"))
        file.write(b"whole")
    assert path.read_bytes() == b"whole"


def test_threads_that_save_and_load_one_path_see_whole_files(path):
    def work(number):
        gotensor.save(gotensor.full((1000 * number + 1,), number), path)
        return gotensor.load(path).unique().numel()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(60))) == {1}
    assert os.listdir(path.parent) == ["a.pt"]


def test_the_environment_can_force_weights_only_either_way(tmp_path, monkeypatch):
    gotensor.save(third := fractions.Fraction(1, 3), path := tmp_path / "a.pt")
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "Yes")
    with pytest.warns(UserWarning, match="may run code"):
        assert gotensor.load(path) == third
    with pytest.raises(pickle.UnpicklingError):
        gotensor.load(path, weights_only=True)
    monkeypatch.setenv("TORCH_FORCE_WEIGHTS_ONLY_LOAD", "1")
    with pytest.raises(RuntimeError, match="contradict"):
        gotensor.load(path)
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "0")
    with pytest.raises(pickle.UnpicklingError):
        gotensor.load(path, weights_only=False)
