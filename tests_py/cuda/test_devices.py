"""CUDA's devices, transfers, streams and memory, and what happens without a GPU."""

import ctypes.util
import gc
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import gotensor
from support.launches import require_standin


@pytest.fixture
def second_gpu(cuda):
    if gotensor.cuda.device_count() < 2:
        pytest.skip("there is only one GPU")
    return gotensor.device("cuda", 1)


def test_every_way_to_the_gpu_gives_the_same_tensor(cuda):
    host = gotensor.tensor([[1.0, 2], [3, 4]]).t()
    cls = gotensor.cuda.FloatTensor
    for moved in (host.cuda(), host.to(0), host.type(cls), host.type_as(cls()), cls(host.numpy())):
        assert (str(moved.device), moved.get_device()) == ("cuda:0", 0)
        assert moved.cuda() is moved
        assert moved.cpu().equal(host)
        assert repr(moved[0]) == "tensor([1., 3.], device='cuda:0')"


def test_a_copy_converts_and_broadcasts_between_devices(cuda):
    target = gotensor.zeros(2, 4, device=cuda)
    target[:, ::2].copy_(gotensor.tensor([1, 2]))
    host = gotensor.zeros(4, 2, dtype=gotensor.float64).t().copy_(target)
    assert host.tolist() == [[1, 0, 2, 0]] * 2


def test_only_a_0_dim_cpu_tensor_mixes_with_gpu_tensors(cuda):
    on_gpu = gotensor.ones(2, device=cuda)
    factor = gotensor.tensor(3.0, requires_grad=True)
    (factor * on_gpu).sum().backward()
    assert (factor.grad.item(), factor.grad.is_cuda) == (2, False)
    for mix in (gotensor.add, gotensor.dot, lambda *both: gotensor.cat(both)):
        with pytest.raises(RuntimeError, match=r"cuda.*cpu|cpu.*cuda"):
            mix(on_gpu, gotensor.ones(2))


def test_the_current_device_belongs_to_a_block_and_a_thread(second_gpu):
    with gotensor.cuda.device(second_gpu), ThreadPoolExecutor(1) as thread:
        tensor = gotensor.cuda.FloatTensor([1])
        assert thread.submit(gotensor.cuda.current_device).result() == 0
    assert gotensor.cuda.current_device() == 0
    assert tensor.device == (tensor + 1).device == tensor.new(1).device == second_gpu
    assert tensor.to("cuda:0").tolist() == [1]
    with pytest.raises(RuntimeError, match="cuda:1"):
        tensor + tensor.to("cuda:0")


def test_a_gpu_that_does_not_exist_is_an_error(cuda):
    beyond = gotensor.cuda.device_count()
    with pytest.raises(RuntimeError, match=str(beyond)):
        gotensor.ones(1, device=beyond)
    with pytest.raises(RuntimeError, match=str(beyond)):
        gotensor.cuda.set_device(beyond)
    assert gotensor.cuda.current_device() == 0


def test_pinned_memory_is_made_once_and_shared_by_views(cuda):
    pinned = gotensor.ones(3).pin_memory()
    assert pinned.pin_memory() is pinned
    assert pinned[1:].is_pinned() and gotensor.empty(1, pin_memory=True).is_pinned()
    assert not gotensor.ones(3).is_pinned()


def test_non_blocking_copies_arrive_even_if_their_source_is_dropped(cuda):
    sent = [gotensor.full((64,), float(n)).pin_memory().cuda(non_blocking=True) for n in range(4)]
    back = [tensor.to("cpu", non_blocking=True) for tensor in sent]
    del sent
    gotensor.cuda.synchronize()
    assert [tensor.mean().item() for tensor in back] == [0, 1, 2, 3]


def test_a_non_blocking_copy_from_pageable_memory_does_not_wait(cuda):
    host = gotensor.arange(6.0)
    gotensor.cuda.set_sync_debug_mode("error")
    try:
        sent = host.cuda(non_blocking=True)
    finally:
        gotensor.cuda.set_sync_debug_mode("default")
    host.zero_()
    assert sent.tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(("capability", "native"), [((7, 5), False), ((8, 0), True)])
def test_an_older_gpu_has_bfloat16_only_by_emulation(cuda, monkeypatch, capability, native):
    monkeypatch.setattr(gotensor._C, "_cuda_properties", lambda _: ("a GPU", *capability, 1, 1))
    assert gotensor.cuda.is_bf16_supported()
    assert gotensor.cuda.is_bf16_supported(including_emulation=False) == native


def test_a_gpu_without_its_libraries_says_once_what_to_install(cuda, run_python, tmp_path):
    require_standin()
    driver = Path(os.environ["GOTENSOR_CUDA_LIBRARY_PATH"], "libcuda.so.1")
    (tmp_path / driver.name).symlink_to(driver.resolve())
    program = "from gotensor import cuda; print(cuda.is_available(), cuda.device_count())"
    process = run_python(["-Walways", "-c", program], env={"GOTENSOR_CUDA_LIBRARY_PATH": tmp_path})
    if process.stdout.startswith("True"):
        pytest.skip("this machine has NVRTC and cuBLAS")
    assert process.stdout == "False 0\n"
    assert process.stderr.count("no GPU will be used") == process.stderr.count('".[cuda]"') == 1


def test_streams_wait_for_each_other(cuda):
    main, side = gotensor.cuda.current_stream(), gotensor.cuda.Stream()
    assert main == gotensor.cuda.default_stream() != side
    source = gotensor.ones(4, device=cuda)
    side.wait_stream(main)
    with gotensor.cuda.stream(side):
        assert gotensor.cuda.current_stream() == side
        doubled = source * 2
    assert gotensor.cuda.current_stream() == main
    main.wait_stream(side)
    assert (doubled + 1).tolist() == [3] * 4
    assert side.query()


def test_record_stream_keeps_memory_from_early_reuse(cuda):
    side, source = gotensor.cuda.Stream(), gotensor.ones(64, device=cuda)
    side.wait_stream(gotensor.cuda.current_stream())
    with gotensor.cuda.stream(side):
        doubled = source * 2
    source.record_stream(side)
    del source
    gotensor.zeros(64, device=cuda).tolist()
    side.synchronize()
    assert doubled.tolist() == [2] * 64


def test_backward_waits_for_the_forward_passs_stream(cuda):
    with gotensor.cuda.stream(gotensor.cuda.Stream()):
        w = gotensor.full((4,), 3.0, device=cuda, requires_grad=True)
        loss = (w * w).sum()
    loss.backward()
    assert w.grad.tolist() == [6] * 4


def test_events_mark_and_time_work(cuda):
    start, end = gotensor.cuda.Event(enable_timing=True), gotensor.cuda.Event(enable_timing=True)
    assert end.query()
    start.record()
    gotensor.ones(4, device=cuda)
    end.record()
    end.synchronize()
    assert start.query() and start.elapsed_time(end) >= 0
    with pytest.raises((RuntimeError, ValueError), match="timing"):
        start.elapsed_time(gotensor.cuda.current_stream().record_event())


def test_the_memory_figures_follow_the_tensors(cuda):
    gc.collect()
    gotensor.cuda.init()
    gotensor.cuda.reset_peak_memory_stats()
    before, size = gotensor.cuda.memory_allocated(), 32 << 20
    tensor = gotensor.cuda.ByteTensor(size)
    assert gotensor.cuda.memory_allocated() == before + size <= gotensor.cuda.memory_reserved()
    del tensor
    assert gotensor.cuda.memory_allocated() == before
    assert gotensor.cuda.max_memory_allocated() == before + size
    cached = gotensor.cuda.memory_reserved()
    gotensor.cuda.empty_cache()
    assert gotensor.cuda.memory_reserved() <= cached - size


def test_running_out_of_memory_leaves_the_gpu_usable(cuda):
    _, total = gotensor.cuda.mem_get_info()
    with pytest.raises(gotensor.cuda.OutOfMemoryError):
        gotensor.cuda.ByteTensor(2 * total)
    assert gotensor.ones(1, device=cuda).item() == 1


def test_a_bad_index_is_raised_once_at_the_next_synchronisation(cuda):
    values = gotensor.ones(3, device=cuda)
    values[gotensor.tensor([0, 77], device=cuda)]
    with pytest.raises(IndexError, match="77"):
        gotensor.cuda.synchronize()
    assert values.sum().item() == 3


def test_a_generator_serves_only_its_own_device(cuda):
    with pytest.raises(RuntimeError, match="generator"):
        gotensor.rand(1, device=cuda, generator=gotensor.Generator())


def test_without_a_gpu_the_types_exist_and_say_what_is_missing(run_python):
    process = run_python(
        """
        import gotensor
        from gotensor import cuda

        assert (cuda.is_available(), cuda.device_count(), cuda.memory_allocated()) == (False, 0, 0)
        assert not isinstance(gotensor.ones(1), cuda.FloatTensor)
        cuda.manual_seed_all(1), cuda.empty_cache()
        for use in (
            lambda: cuda.FloatTensor(1),
            lambda: cuda.sparse.FloatTensor(),
            lambda: gotensor.set_default_tensor_type(cuda.DoubleTensor),
            lambda: gotensor.ones(1).cuda(),
        ):
            try:
                use()
            except Exception as error:
                print(type(error).__name__, repr(str(error)))
        assert gotensor.ones(1).type() == "torch.FloatTensor"
        """,
        env={"GOTENSOR_CUDA_LIBRARY_PATH": None, "CUDA_VISIBLE_DEVICES": ""},
    )
    assert not process.stderr
    lines = process.stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["TypeError"] * 3 + ["RuntimeError"]
    missing = "CUDA" if ctypes.util.find_library("cuda") else "libcuda"
    assert all(missing in line for line in lines)
