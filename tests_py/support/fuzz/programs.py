"""Writes short programs, whose statements change tensors that earlier ones have left behind.

One call can't reach what goes wrong between calls: a view whose base was resized, a graph whose
tensors were given other data, a hook that frees what its backward pass is using.
"""

import random
import re

from support.fuzz.calls import Writer

VARIABLES = "abcde"

# X is what a statement changes, and Y and Z are read. Each other capital is a choice below.
MAKING = """
    X = t(S, D, 'mixed')
    X = t(S, 'float64', 'unit').requires_grad_()
    X = t(S, 'float32', 'unit').requires_grad_() * 2
    X = g.nn.Parameter(t(S, 'float32', 'unit'))
"""
VIEWING = """
    X = Y
    X = Y[N]
    X = Y[N:]
    X = Y[..., :N]
    X = Y[..., ::2]
    X = Y[None]
    X = Y.view(-1)
    X = Y.transpose(0, -1)
    X = Y.expand(2, *Y.shape)
    X = Y.diagonal()
    X = Y.unbind()[0]
    X = Y.chunk(2)[-1]
    X = Y.detach()
    X = Y.data
"""
COMPUTING = """
    X = Y * Z
    X = Y + Z
    X = Y * Y
    X = Y.sin()
    X = Y.tanh()
    X = Y.sum(0)
    X = Y.clone()
    X = Y.to(D)
    X = g.cat([Y, Z])
    X = Y @ Z.transpose(0, -1)
    X = Y[Y > 0.4]
"""
WRITING = """
    X.mul_(Y)
    X.add_(1)
    X.tanh_()
    X.zero_()
    X.copy_(Y)
    X[N] = Y.sum()
    X[..., :1] *= 3
    X[X > 0.4] = 0.25
    X.data.mul_(2)
    with g.no_grad(): X.sub_(0.5)
    X.transpose_(0, -1)
    X.unsqueeze_(0)
    X.squeeze_()
"""
DIFFERENTIATING = """
    Y.sum().backward()
    Y.sum().backward(retain_graph=True)
    Y.backward(Z, retain_graph=True)
    X = g.autograd.grad(Y.sum(), Z, create_graph=True)[0]
    X = Y.grad.detach()
    X.grad = None
    X.grad.zero_()
    X.retain_grad()
    X.requires_grad_(B)
    X.detach_()
    X.register_hook(lambda grad: grad * 2)
"""
REBINDING = """
    X.data = Y
    X.data = Y.data.to(D)
    X.set_(Y)
    X.set_()
    X.set_(Y.untyped_storage(), N, S)
    X.resize_(S)
    X.resize_as_(Y)
    X.as_strided_([N], [N], N)
    X = Y.as_strided([N, N], [N, 1], N)
    X.untyped_storage().resize_(N * 8)
    X.share_memory_()
    X.grad = Y.detach()
    X = Y.grad if Y.grad is not None else Y
    X = Y._base if Y._base is not None else Y
    X = Y.view(getattr(g, D))
    X = g.view_as_real(Y)
    X = g.view_as_complex(Y)
    X = Y.cuda()
    X = Y.cpu()
    X = Y.to_sparse()
    X = Y.to_sparse_csr()
    X = Y.to_dense()
    X = Y._values()
    X = Y._indices()
    X = Y.coalesce()
    X = g.from_numpy(Y.detach().numpy())
    X = g.from_dlpack(Y.detach())
    X = g.frombuffer(Y.detach().numpy(), dtype=g.float32)
    X = copy.deepcopy(Y)
    X = pickle.loads(pickle.dumps(Y))
    g.mul(Y, Z, out=X)
    g.cat([Y, Z], out=X)
    g.sum(Y, 0, out=X)
    X.reset_(Y)
    X.append_(Y)
    X.extend_(N)
    X.reserve_(N * 50)
    X.shrink_to_(N)
    X.free_memory_()
    X.drop_()
    with g.recompute(): X = Y.tanh() * Z
    with g.recompute(): X = Y.sin().drop_()
    X.name = 'named'
    X.note = Y
    repr(Y)
    gc.collect(0)
"""
# Q is any statement, as text, and C any call.
NESTING = """
    X.register_hook(lambda grad: run(Q))
    X.register_post_accumulate_grad_hook(lambda leaf: run(Q))
    X.grad_fn.register_hook(lambda *grads: run(Q))
    X.grad_fn.register_prehook(lambda grads: run(Q))
    X = Meddling.apply(Y, Z, lambda: run(Q), lambda: run(Q))
    X = checkpoint(lambda y: (y.sin(), run(Q))[0] * y, Y, use_reentrant=B)
    X.apply_(lambda value: run(Q) or value)
    X = Y.sum(Index(lambda: run(Q)))
    X = Y[Index(lambda: run(Q)):, Index(lambda: run(Q))]
    X = g.tensor([Y.sum(), Index(lambda: run(Q)), Z.sum()])
    f = g.trace(lambda y: (y * Z, run(Q))[0], frozen=True)
    f = g.trace(lambda y: y.tanh() * Z, frozen=True)
    X = f(Y)
    X = f(Y)
    with g.no_grad(): run(Q)
    with g.recompute(): run(Q)
    X = first_tensor(C, Y)
    X = first_tensor(C, Y)
    X = first_tensor(C, Y)
"""
CHOICES = {
    "B": ["True", "False"],
    "D": ["'float32'", "'float32'", "'float64'", "'int64'", "'complex64'"],
    "N": ["0", "1", "1", "2", "3"],
    "S": ["[2, 2]", "[2, 2]", "[2, 2]", "[2]", "[3, 2]", "[2, 2, 2]", "[]", "[0, 2]", "[300, 2]"],
}
# Kernels on these let other threads in.
LARGE_SHAPES = ["[370, 370]", "[370, 370]", "[370, 370]", "[370]", "[360, 370]", "[2, 2]"]


def forms_in(*groups):
    return [line.strip() for group in groups for line in group.strip().splitlines()]


BACKWARD = forms_in(DIFFERENTIATING)[:2]
ALL = forms_in(MAKING, VIEWING, COMPUTING, WRITING, REBINDING, NESTING, *2 * [DIFFERENTIATING])


class CallOnVariables(Writer):
    def tensor(self, name):
        return self.pick(VARIABLES) if self.chance(0.8) else super().tensor(name)


class Author:
    def __init__(self, seed, forms, targets, shapes=CHOICES["S"]):
        self.rng, self.targets = random.Random(seed), targets
        self.choices = CHOICES | dict.fromkeys("XYZ", VARIABLES) | {"S": shapes}
        # With only a few of the forms, those meet often.
        self.forms = self.rng.sample(forms, self.rng.choice([6, 12, 24])) + BACKWARD

    def opening(self):
        return [name + self.statement(forms_in(MAKING))[1:] for name in VARIABLES]

    def statements(self, count):
        return [self.statement(self.forms) for _ in range(count)]

    def statement(self, forms):
        return re.sub(r"\b[A-Z]\b", lambda capital: self.fill(capital[0]), self.rng.choice(forms))

    def fill(self, capital):
        if capital == "Q":
            return repr(self.statement(self.forms))
        if capital == "C":
            return CallOnVariables(self.rng, self.rng.choice(self.targets), 0).plain_call()
        return self.rng.choice(self.choices[capital])


def write_program(seed, targets):
    author = Author(seed, ALL, targets)
    return author.opening() + author.statements(30)


def write_threads(seed, targets):
    """A program in which three threads work on the same variables."""
    # A Python call or object for each element of a large tensor would outlast the wait for a hang.
    forms = [form for form in ALL if not re.search("apply_|unbind", form)]
    author = Author(seed, forms, targets, LARGE_SHAPES)
    return [*author.opening(), f"together({[author.statements(15) for _ in range(3)]})"]
