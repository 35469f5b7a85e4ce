"""The switches and queries that programs use before they train."""

from pathlib import Path

import pytest

import gotensor
from gotensor import backends
from gotensor.nn.attention import SDPBackend, sdpa_kernel


def test_lower_precision_is_recorded_and_the_cpus_products_stay_exact():
    odd = gotensor.full((2, 2), 4097.0)
    backends.cuda.matmul.allow_tf32 = True
    try:
        assert gotensor.get_float32_matmul_precision() == "high"
        assert (odd @ gotensor.eye(2)).equal(odd)
    finally:
        gotensor.set_float32_matmul_precision("highest")
    assert not backends.cuda.matmul.allow_tf32


@pytest.mark.parametrize("wrap", [lambda write: write, gotensor.trace])
def test_determinism_makes_a_gpus_indexed_writes_repeat_and_the_last_value_stay(cuda, wrap):
    def write(index, values):
        table = values.new_zeros(4, 6)
        table[1:, ::2].index_put_((index,), values, accumulate=True)
        table[1:, 1::2][index] = values
        return table

    index, values = gotensor.randint(3, (5000,)), gotensor.randn(5000, 3).mul(8).exp()
    gotensor.set_deterministic_debug_mode("warn")
    try:
        first, second = (wrap(write)(index.cuda(), values.cuda()).cpu() for _ in range(2))
        assert first.equal(second)
        assert first[:, 1::2].equal(write(index, values)[:, 1::2])
        gotensor.testing.assert_close(first, write(index, values.double()).float())
        assert gotensor.are_deterministic_algorithms_enabled()
        assert gotensor.get_deterministic_debug_mode() == 1
    finally:
        gotensor.use_deterministic_algorithms(False)
    assert gotensor.get_deterministic_debug_mode() == 0


def test_flags_hold_for_a_block_even_one_that_raises():
    with pytest.raises(KeyError), backends.cudnn.flags(benchmark=True):
        assert (backends.cudnn.enabled, backends.cudnn.benchmark) == (False, True)
        raise KeyError
    assert (backends.cudnn.enabled, backends.cudnn.benchmark) == (True, False)
    with sdpa_kernel(SDPBackend.MATH):
        assert backends.cuda.math_sdp_enabled() and not backends.cuda.flash_sdp_enabled()
    assert backends.cuda.flash_sdp_enabled()


def test_without_a_gpu_every_query_leads_to_the_cpu(run_python):
    program = """
        import gotensor as torch
        assert torch.accelerator.current_accelerator() is None
        assert torch.get_device_module() is torch.cpu
        for kind in torch.accelerator, torch.mps, torch.backends.mps, torch.xpu:
            assert not kind.is_available()
        assert torch.cuda.nccl.version() < (2, 10) and torch.cuda.default_generators == ()
    """
    run_python(program, env={"GOTENSOR_CUDA_LIBRARY_PATH": None, "CUDA_VISIBLE_DEVICES": ""})


def test_the_accelerator_is_the_gpu(cuda):
    with gotensor.accelerator.device_index(0), gotensor.cuda.nvtx.range("a block"):
        ones = gotensor.ones(2, device=gotensor.accelerator.current_accelerator())
    assert ones.is_cuda and gotensor.accelerator.memory_allocated() > 0
    assert "allocated_bytes" in gotensor.cuda.memory_summary()
    assert gotensor.cuda.default_generators[0].initial_seed() == 0


def test_flattening_round_trips():
    from gotensor._utils import _flatten_dense_tensors, _unflatten_dense_tensors

    tensors = [gotensor.rand(2, 3).t(), gotensor.rand(()), gotensor.rand(0, 2)]
    back = _unflatten_dense_tensors(_flatten_dense_tensors(tensors), tensors)
    assert all(map(gotensor.equal, back, tensors))


def test_a_variable_forces_a_lower_instruction_set(run_python):
    def chosen(setting):
        program = "import gotensor; print(gotensor.backends.cpu.get_cpu_capability())"
        return run_python(program, env={"GODEBUG": setting}).stdout.strip()

    flags = set(Path("/proc/cpuinfo").read_text().split())
    lower = "AVX2" if {"avx2", "fma"} <= flags else "DEFAULT"
    assert chosen(None) == ("AVX512" if "avx512dq" in flags else lower)
    assert chosen("cpu.avx512f=off") == lower
    assert chosen("cpu.avx2=off") == "DEFAULT"
