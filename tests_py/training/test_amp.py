"""Autocast and loss scaling."""

import threading

import pytest

import gotensor as torch
from gotensor import amp


def test_products_are_lowered_and_gradients_keep_their_dtype(device):
    layer = torch.nn.Linear(3, 2).to(device)
    with amp.autocast(device):
        output = layer(torch.ones(2, 3, device=device))
        loss = torch.nn.functional.mse_loss(output, torch.zeros(2, 2, device=device))
    loss.backward()
    assert output.dtype is (torch.bfloat16 if device == "cpu" else torch.float16)
    assert loss.dtype is layer.weight.grad.dtype is torch.float32


def test_cuda_has_lists_of_its_own(cuda):
    half, single = torch.ones(2, device=cuda).half(), torch.ones(2, device=cuda)
    with torch.cuda.amp.autocast():
        results = [half.softmax(0), half.sum(), half**2, 1 / half, half.dot(single)]
        assert {result.dtype for result in results} == {torch.float32}
        assert half.dot(half).dtype is torch.float16
        assert (torch.ones(1, 1) @ torch.ones(1, 1)).dtype is torch.float32


def test_the_cpu_has_the_older_spelling_too():
    with torch.cpu.amp.autocast():
        assert (torch.ones(1, 1) @ torch.ones(1, 1)).dtype is torch.bfloat16
    assert torch.cpu.amp.GradScaler(4.0).scale(torch.ones(1)).item() == 4


def test_blocks_nest_and_belong_to_their_thread():
    x, seen = torch.ones(1, 1), []
    with amp.autocast("cpu", torch.float16):
        with pytest.raises(KeyError), amp.autocast("cpu", enabled=False):
            seen.append((x @ x).dtype)
            raise KeyError
        other = threading.Thread(target=lambda: seen.append((x @ x).dtype))
        other.start()
        other.join()
        seen.append((x @ x).dtype)
    assert [*seen, (x @ x).dtype] == [torch.float32, torch.float32, torch.float16, torch.float32]
    assert torch.get_autocast_dtype("cpu") is torch.bfloat16


@pytest.mark.parametrize("cast_inputs", [None, torch.float32])
def test_a_function_runs_backward_as_it_ran_forward(cast_inputs):
    seen = []

    class Square(torch.autograd.Function):
        @staticmethod
        @amp.custom_fwd(device_type="cpu", cast_inputs=cast_inputs)
        def forward(ctx, x):
            return x @ x

        @staticmethod
        @amp.custom_bwd(device_type="cpu")
        def backward(ctx, grad):
            seen.append(torch.is_autocast_enabled("cpu"))
            return grad

    with amp.autocast("cpu"):
        result = Square.apply(torch.ones(1, 1, dtype=torch.bfloat16, requires_grad=True))
    result.backward()
    assert (result.dtype, seen) == (cast_inputs or torch.bfloat16, [cast_inputs is None])


def test_an_overflow_skips_the_step_and_halves_the_scale(device):
    weight = torch.ones(2, device=device, requires_grad=True)
    optimizer, scaler = torch.optim.SGD([weight], lr=0.5), amp.GradScaler(device, init_scale=8)
    for factor in (torch.inf, 1):
        optimizer.zero_grad()
        scaler.scale((weight * factor).sum()).backward()
        scaler.step(optimizer)
        with pytest.raises(RuntimeError, match="stepped already"):
            scaler.step(optimizer)
        scaler.update()
    assert (weight.tolist(), scaler.get_scale()) == ([0.5, 0.5], 4)


def test_without_a_gpu_cuda_amp_turns_itself_off(run_python):
    code = "import gotensor as t; print(t.cuda.amp.GradScaler().is_enabled())"
    result = run_python(code, env={"CUDA_VISIBLE_DEVICES": ""})
    assert result.stdout.strip() == "False"
    assert "no GPU" in result.stderr


def test_a_chain_of_products_is_lowered():
    square = torch.ones(2, 2)
    with torch.autocast("cpu"):
        assert torch.chain_matmul(square, square, square).dtype is torch.bfloat16
