"""Seeded random programs give the eager results bit for bit, fused in any of the three ways."""

import random

import pytest

import gotensor as torch
from support.fusing import assert_as_eager

# Each statement keeps the shape. X is written, and Y and Z are read. n is a Python counter.
STATEMENTS = """
    X = Y * Z
    X = Y + Z * (n + 0.5)
    X = (Y - Z).abs() / (n + 1)
    X = Y.tanh()
    X = (Y * 0.1).exp().clamp(max=5)
    X = Y.pow(2 + n % 2).sigmoid()
    X = torch.where(Y > Z, Y, 0.25)
    X = torch.maximum(Y, -Z).relu()
    X = Y * (Z < 0)
    X = Y.to(OTHER).sin().to(Y.dtype)
    X = Y + row
    X = Y * Z[..., :1]
    X = Y - Z[:1]
    X = Y - Z.mean(-1, keepdim=True)
    X = Y * (Z.square().sum(-1, keepdim=True) + 1).rsqrt()
    X = Y - Z.amax(-1, keepdim=True)
    X = Y / (Z.abs().mean() + 1)
    X = Y + Z.sum(0) * 0.01
    X = Y + Z.flatten(0, -2).mean(0)
    X = Y + Z.mean(1, keepdim=True)
    X = Y * Z.amin((-2, -1), keepdim=True).tanh()
    X = torch.cat([-Y[..., half:], Z[..., :half]], -1)
    X = torch.stack([Y[..., ::2], Z[..., 1::2] * 2], -1).flatten(-2)
    X = (Y.transpose(0, -1) * 2).transpose(0, -1)
    X = (Y.transpose(0, 1).contiguous() + 1).transpose(0, 1)
    X = (Y.reshape(-1) - Z.reshape(-1)).view(Y.shape)
    X = Y.roll(1, 0) + Z
    X = Y.softmax(-1) * Z
    X = (Y @ square).relu()
    X = torch.nn.functional.linear(Y, square, row).tanh() * Z
    X = torch.nn.functional.dropout(Y, 0.25)
    X = Y if n % 2 else Z * 2
    totals.append((Y * Z).sum())
    totals.append(Y.tanh().flatten(0, -2).sum(0))
"""
WRITES = """
    X = X.clone().mul_(Y)
    X = X * 1; X[..., :half] += Y[..., half:]
    X = X * 1; X[0] = Y[-1]; X.add_(1)
    state.mul_(0.5).add_(Y.detach())
    X = Y + state.clone()
    state[..., half:].copy_(Y.detach()[..., :half])
"""
READS = """
    X = Y if Z.sum() > 0 else -Y
    totals.append(Y[0].max().item())
"""
SHAPES = {
    "cpu": [(8, 128, 128), (3, 487, 96), (5, 7, 59, 64), (2, 2100, 34), (3, 4, 6)],
    "cuda": [(2, 5, 64), (3, 4, 6), (2, 3, 2, 70)],
}


def source_of(rng, is_frozen):
    choices = (STATEMENTS + WRITES + ("" if is_frozen else READS)).split("\n")
    lines = []
    for statement in rng.choices([line for line in choices if line], k=rng.randint(3, 14)):
        for letter in "XYZ":
            statement = statement.replace(letter, rng.choice("abc"))
        lines.append(statement)
    results = ", ".join(rng.sample("abc", rng.randint(1, 3)))
    return "\n".join(
        ["def fn(a, b, c):", "    totals = []", *lines, f"    return {results}, *totals"]
    )


@pytest.mark.parametrize("seed", range(40))
def test_a_random_program_equals_eager_execution(seed, device):
    rng, is_frozen = random.Random(seed), seed % 4 == 3
    source, shape = source_of(rng, is_frozen), rng.choice(SHAPES[device])
    dtype, other = rng.sample([torch.float32] * 4 + [torch.float64, torch.bfloat16], 2)
    has_gradients, width = rng.random() < 0.5, shape[-1]
    print(source, shape, dtype)

    def new(*sizes):
        return torch.randn(sizes).to(device, dtype)

    def program(wrap):
        names = {"torch": torch, "half": width // 2, "OTHER": other, "state": new(*shape)}
        names |= {"row": new(width), "square": new(width, width) / width}
        exec(source, names)
        call = wrap(names["fn"])
        for turn in range(2):
            names["n"] = 1 if is_frozen else turn
            inputs = [new(*shape).requires_grad_(has_gradients) for _ in range(3)]
            results = call(*inputs)
            yield results, names["state"]
            if has_gradients and not is_frozen:
                sum(x.sum() for x in results if torch.is_tensor(x)).backward()
                yield [x.grad for x in inputs]

    assert_as_eager(
        program, [torch.trace(frozen=True)] if is_frozen else [torch.trace, torch.compile]
    )
