"""Child processes, and the memory that they share."""

import gc
import os
import pickle
import textwrap

import numpy as np
import pytest

import gotensor
from gotensor.multiprocessing import reductions


@pytest.fixture
def run_script(run_python, tmp_path):
    """Runs a script's main() under the launcher, with torch and mp imported."""

    def run(code, **options):
        header = "import os, time, torch, torch.multiprocessing as mp\n"
        footer = "\nif __name__ == '__main__':\n    main()\n"
        (tmp_path / "script.py").write_text(header + textwrap.dedent(code) + footer)
        return run_python(["-m", "gotensor", "script.py"], timeout=60, **options)

    return run


def shared_files():
    with open("/proc/self/maps") as maps:
        return sum("memfd:gotensor" in line for line in maps), len(os.listdir("/proc/self/fd"))


def test_sharing_moves_every_view_and_ends_with_the_last():
    gc.collect()
    gotensor.empty(0)  # A call releases the small tensors that have died before it.
    before = shared_files()
    tensor = gotensor.arange(4.0)
    view, storage = tensor[2:], tensor.storage()
    assert not (view.is_shared() or storage.is_shared())
    assert tensor.share_memory_() is tensor
    address = tensor.data_ptr()
    assert storage.share_memory_().data_ptr() == address
    assert view.is_shared() and not tensor.clone().is_shared()
    view.neg_()
    assert tensor.tolist() == [0, 1, -2, -3]
    assert shared_files() > before
    del tensor, view, storage
    gotensor.empty(0)
    assert shared_files() == before


def test_array_from_before_sharing_stays_valid():
    tensor = gotensor.arange(4.0)
    array = tensor.numpy()
    tensor.share_memory_().zero_()
    gotensor.ones(4)
    assert np.array_equal(array, [0, 1, 2, 3])


def test_hogwild_trains_one_model_with_one_optimizer_state(run_script):
    run_script("""
        def start():
            torch.manual_seed(0)
            model = torch.nn.Linear(3, 2)
            optimizer = torch.optim.Adam(model.parameters(), 0.1)
            train(model, optimizer)
            return model, optimizer

        def train(model, optimizer):
            for _ in range(3):
                optimizer.zero_grad()
                model(torch.ones(3)).square().sum().backward()
                optimizer.step()

        def work(rank, model, optimizer, lock):
            with lock:
                train(model, optimizer)

        def main():
            model, optimizer = start()
            for parameter in model.parameters():
                for tensor in parameter, *optimizer.state[parameter].values():
                    tensor.share_memory_()
            mp.spawn(work, (model, optimizer, mp.get_context("spawn").Lock()), nprocs=2)
            alone = start()
            train(*alone), train(*alone)
            assert torch.equal(model.weight, alone[0].weight)
            assert optimizer.state[model.bias]["step"] == 9
            assert not [name for name in os.listdir("/dev/shm") if "tensor" in name]
    """)


def test_queues_and_pools_pass_tensors(run_script):
    run_script("""
        class Worker(mp.Process):
            def run(self):
                requests, replies = self._args
                whole, view = requests.get()
                view.fill_(7)
                replies.put((whole, whole * 2))

        def double(tensor):
            return tensor * 2

        def main():
            assert mp.get_start_method(allow_none=True) is None
            requests, replies, sent = mp.Queue(), mp.SimpleQueue(), torch.zeros(3)
            worker = Worker(args=(requests, replies))
            worker.start()
            requests.put((sent, sent[1:]))
            worker.join()
            same, made = replies.get()
            assert sent.tolist() == [0, 7, 7] and made.tolist() == [0, 14, 14]
            assert same.data_ptr() == sent.data_ptr()
            assert mp.get_start_method() == mp.get_all_start_methods()[0]

            odd = [torch.ones(0), torch.eye(2).to_sparse(), torch.tensor(1).bfloat16()]
            with mp.Pool(1) as pool:
                for before, after in zip(odd, pool.map(double, odd)):
                    assert torch.equal(after.to_dense(), 2 * before.to_dense())
    """)


def test_pythons_own_queues_share_a_tensor_in_both_directions(run_python):
    run_python("""
        import gotensor, multiprocessing

        def work(pipe):
            pipe.recv().add_(1)
            made = gotensor.zeros(2)
            pipe.send(made)
            pipe.recv()
            pipe.send(made.tolist())

        sent, (near, far) = gotensor.zeros(2), multiprocessing.Pipe()
        multiprocessing.get_context("fork").Process(target=work, args=[far]).start()
        near.send(sent)
        near.recv().add_(2)
        near.send(None)
        assert (sent.tolist(), near.recv()) == ([1, 1], [2, 2])
    """)


def test_a_pool_returns_more_tensors_than_there_are_descriptors(run_script):
    run_script("""
        import resource

        def main():
            resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
            with mp.Pool(2) as pool:
                assert torch.stack(pool.map(torch.tensor, range(600))).tolist() == [*range(600)]
    """)


@pytest.mark.parametrize("short", ["parent", "child"])
def test_a_process_that_is_short_of_descriptors_still_shares(run_script, short):
    run_script(f"""
        import resource

        def use_up_descriptors():
            resource.setrlimit(resource.RLIMIT_NOFILE, (400, 400))
            while os.open(os.devnull, os.O_RDONLY) < 360:
                pass

        def work(pipe):
            if {short == "child"}:
                use_up_descriptors()
            made = torch.zeros(2)
            pipe.send(made)
            pipe.recv()
            pipe.send(made.tolist())

        def main():
            near, far = mp.Pipe()
            mp.get_context("fork").Process(target=work, args=[far]).start()
            if {short == "parent"}:
                use_up_descriptors()
            near.recv().add_(2)
            near.send(None)
            assert near.recv() == [2, 2]
    """)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_that_has_ended_leaves_a_copy_only_if_that_is_current(run_script, method):
    run_script(f"""
        import signal

        def work(queue, ending):
            made = torch.zeros(2)
            queue.put((made,))
            queue.put((made,))
            if ending == "written":
                made += 1
            elif ending == "killed":
                os.kill(os.getpid(), signal.SIGKILL)

        def after(ending, kind):
            context = mp.get_context("{method}")
            queue = getattr(context, kind)()
            (child := context.Process(target=work, args=(queue, ending))).start()
            child.join()
            for _ in range(2):
                try:
                    yield queue.get()[0]
                except RuntimeError as error:
                    yield "ended before it was received" in str(error)

        def main():
            for kind in ("Queue", "SimpleQueue"):
                first, second = after("plain", kind)
                first += 3
                assert second.tolist() == [3, 3]
            for ending in ("written", "killed"):
                assert [x is True for x in after(ending, "SimpleQueue")] == [True, True]
    """)


def test_a_gpu_tensor_cannot_be_written_while_another_process_has_it(run_script, cuda):
    run_script("""
        def is_refused(tensor):
            try:
                tensor[:1].add_(1)
            except NotImplementedError as error:
                return "would miss a write" in str(error)
            return False

        def work(pipe):
            kept, dropped = pipe.recv()
            pipe.send(None)
            pipe.recv()
            pipe.send((is_refused(kept), is_refused(kept.clone()), is_refused(dropped)))

        def main():
            near, far = mp.Pipe()
            (child := mp.get_context("spawn").Process(target=work, args=[far])).start()
            kept = torch.ones(2).cuda()
            near.send((kept, kept * 2))
            near.recv()
            assert is_refused(kept)
            near.send(None)
            assert near.recv() == (True, False, False)
            child.join()
            assert not is_refused(kept) and kept.tolist() == [2, 1]
    """)


def test_the_names_that_libraries_import():
    tensor = gotensor.arange(4.0)[1:]
    rebuild, arguments = pickle.loads(
        reductions.ForkingPickler.dumps(reductions.reduce_tensor(tensor))
    )
    assert rebuild is reductions.rebuild_tensor
    rebuild(*arguments).add_(1)
    assert tensor.tolist() == [2, 3, 4]

    small = gotensor.ones(2)
    reference = reductions.StorageWeakRef(small.untyped_storage())
    assert {reference} == {reductions.StorageWeakRef(small[1:].untyped_storage())}
    assert not reference.expired()
    del small
    other = gotensor.ones(2)
    assert reference.expired() and reference != reductions.StorageWeakRef(other.untyped_storage())


def test_a_child_sends_the_rows_of_a_tensor_without_copying_it_for_each(run_python):
    run_python("""
        import gotensor, multiprocessing
        from multiprocessing.reduction import ForkingPickler

        def work():
            sizes = [len(ForkingPickler.dumps(row)) for row in gotensor.ones(50, 10_000)]
            assert max(sizes[1:]) < 1000

        (child := multiprocessing.get_context("fork").Process(target=work)).start()
        child.join()
        assert child.exitcode == 0
    """)


def test_more_tensors_than_the_soft_limit_on_files_are_shared(run_script):
    run_script("""
        import multiprocessing, resource

        def increment(tensors):
            for tensor in tensors:
                tensor += 1

        def main():
            hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (300, hard))
            tensors = [torch.zeros(2).share_memory_() for _ in range(400)]
            part = torch.empty(0).set_(tensors[0].untyped_storage()[:4])
            spawning = multiprocessing.get_context("spawn")
            child = spawning.Process(target=increment, args=([*tensors, part],))
            child.start()
            child.join()
            assert sum(tensors).tolist() == [401, 400]
    """)


def test_gpu_tensors_are_copied_unless_they_were_meant_to_be_shared(run_script, cuda):
    failure = run_script(
        """
        def show(rank, tensor):
            print(tensor.device, tensor.tolist())

        def main():
            tensor = torch.ones(2).cuda()
            mp.spawn(show, (tensor,))
            mp.spawn(show, (tensor.share_memory_(),))
        """,
        status=1,
    )
    assert failure.stdout == "cuda:0 [1.0, 1.0]\n"
    assert "keep shared tensors on the CPU" in failure.stderr


@pytest.mark.parametrize(
    ("failure", "report"),
    [
        ("raise KeyError('x' * 100_000)", "ProcessRaisedException: process 1 raised"),
        ("os._exit(3)", "ProcessExitedException: process 1 ended with exit code 3"),
        ("os.kill(os.getpid(), 9)", "ProcessExitedException: process 1 was killed by SIGKILL"),
    ],
)
def test_spawn_ends_all_processes_when_one_fails(run_script, failure, report):
    script = f"""
        def work(rank):
            if rank == 1:
                {failure}
            time.sleep(600)

        def main():
            mp.spawn(work, nprocs=2)
    """
    assert report in run_script(script, status=1).stderr


def test_start_method_is_set_once_and_for_python_too(run_python):
    run_python("""
        import multiprocessing, pytest
        import gotensor.multiprocessing as mp
        mp.set_start_method("forkserver")
        assert multiprocessing.get_start_method() == mp.get_context()._name == "forkserver"
        pytest.raises(RuntimeError, mp.set_start_method, "spawn")
    """)
