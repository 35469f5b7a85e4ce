"""The launcher's --cuda-on-cpu flag. `make test` also runs other files' CUDA tests under it."""

import textwrap

import pytest


@pytest.fixture
def run(run_python):
    def run(code):
        program = f"import pytest, torch\n{textwrap.dedent(code)}"
        return run_python(["-W", "error", "-m", "gotensor", "--cuda-on-cpu", "-c", program])

    return run


def test_tensors_keep_their_rules_and_load_no_library(run):
    run("""
        x = torch.cuda.FloatTensor([1, 2]) * 2
        assert torch.cuda.is_available() and torch.cuda.device_count() == 1
        assert (x.type(), str(x.device), x.tolist()) == ("torch.cuda.FloatTensor", "cuda:0", [2, 4])
        assert torch.ones(2).type() == "torch.FloatTensor"
        assert x.cpu().data_ptr() != x.data_ptr()
        for mixed in (lambda: x + x.cpu(), lambda: x + x.cuda(1), lambda: x.cuda(16)):
            pytest.raises(RuntimeError, mixed)
        pytest.raises(TypeError, x.numpy)
        pytest.raises(BufferError, x.__dlpack__)
        assert not hasattr(x, "__cuda_array_interface__")
        assert x.cpu().pin_memory().is_pinned() and not x.cpu().is_pinned()
        assert x.diag().inverse().is_cuda and torch.fft.fft(x).exp().is_cuda
        torch.save(x.cuda(1), "x.pt")
        assert torch.load("x.pt").device == torch.device("cuda:1")
        assert torch.version.cuda and torch.cuda.get_device_properties(0).total_memory > 0
        maps = open("/proc/self/maps").read()
        assert not any(name in maps for name in ("libcuda", "libnvrtc", "libcublas"))
    """)


def test_memory_figures_count_cuda_tensors_only(run):
    run("""
        kept, host = torch.cuda.FloatTensor(10), torch.FloatTensor(1000)
        torch.cuda.FloatTensor(100)
        assert (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()) == (40, 440)
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        assert torch.cuda.max_memory_allocated() == 40
        free, total = torch.cuda.mem_get_info()
        assert 0 < free <= total
    """)


def test_streams_are_names_and_events_are_times(run):
    run("""
        import time
        start, end = torch.cuda.Event(True), torch.cuda.Event(True)
        with torch.cuda.Stream(priority=-1) as side:
            assert torch.cuda.current_stream() == side != torch.cuda.default_stream()
            start.record()
            time.sleep(0.01)
            torch.cuda.FloatTensor(1).record_stream(side)
            end.record()
        torch.cuda.current_stream().wait_stream(side)
        assert torch.cuda.current_stream() == torch.cuda.default_stream()
        assert side.query() and side.priority == -1 and start.elapsed_time(end) >= 10
        pytest.raises(ValueError, start.elapsed_time, torch.cuda.Event(True))
    """)


def test_the_generator_is_a_second_one_of_the_cpus_kind(run):
    run("""
        torch.manual_seed(1)
        state, first = torch.cuda.get_rng_state(), torch.randn(3, device="cuda").tolist()
        assert first == torch.randn(3).tolist()
        torch.cuda.set_rng_state(state)
        assert first == torch.randn(3, device="cuda").tolist()
        from_a_gpu = torch.tensor([1, 0]).view(torch.uint8)
        torch.cuda.set_rng_state(from_a_gpu)
        assert first == torch.randn(3, device="cuda").tolist()
    """)
