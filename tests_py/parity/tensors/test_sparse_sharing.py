"""What a sparse tensor shares with its aliases, and how far its gradients reach."""

import warnings

import pytest

from parity.support.side_by_side import compare
from support.outcomes import snippets

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def operands(library):
    # PyTorch's first sparse tensors come with warnings.
    warnings.simplefilter("ignore", UserWarning)
    a = library.tensor([[1.0, 0, 2], [0, 3, 0]]).to_sparse()
    return {
        "T": library,
        "a": a,
        "b": library.tensor([[0.0, 4, 5], [6, 0, 0]]).to_sparse(),
        "repeats": library.sparse_coo_tensor([[1, 0, 1], [1, 2, 1]], [1.0, 2, 3], (2, 3)),
        "csr": a.to_dense().to_sparse_csr(),
        "dense": library.arange(1.0, 7).view(2, 3),
    }


def shown(tensor):
    return str(tensor.layout), tensor.detach().to_dense()


@pytest.mark.parametrize(
    "snippet",
    snippets("""
        a.detach().zero_(); a
        a.data.mul_(2); a
        a.data.add_(b); a
        a.data.copy_(b); a
        a.data.div_(2); a
        a.data.neg_(); a
        a.detach().sqrt_(); a
        repeats.data.div_(2); repeats
        alias = a.detach(); a.zero_(); alias
        values = a.values(); a.div_(2); values
        values = a.values(); a.mul_(2); values
        values = csr.values(); csr.mul_(2); values
        csr.detach().zero_(); csr
        a.data = b; b.zero_(); a
        a.type(T.DoubleTensor)
        dense.type(T.sparse.DoubleTensor)
        csr.sum(0, True)
        (a * b).values()
        (a + repeats)._values()
        (repeats + repeats)._indices()
    """),
)
def test_writes_and_conversions(snippet):
    *statements, last = snippet.split("; ")

    def run(library):
        scope = operands(library)
        exec("\n".join(statements), scope)
        return shown(eval(last, scope))

    compare(run)


@pytest.mark.parametrize(
    "expression",
    snippets("""
        a.sum()
        T.sparse.sum(a)
        (a * 2) @ dense.T
        (a / 2) @ dense.T
        (b - a) @ dense.T
        T.add(dense, a, alpha=3)
        T.cat([a, b, a]) @ dense.T
        a.index_select(0, T.tensor([1, 1])) @ dense.T
        T.bmm(a.unsqueeze(0), dense.T[None])
        (a * 2 + b).to_dense()
        (a * dense) @ dense.T
        (a * b) @ dense.T
        (a @ b.t()).to_dense()
        dense.relu().to_sparse_csr() @ dense.T
    """),
)
def test_a_gradient_reaches_beyond_the_entries(expression):
    def run(library):
        scope = operands(library)
        leaves = [scope["a"].requires_grad_(), scope["dense"].requires_grad_()]
        result = eval(expression, scope)
        result.backward(library.rand(result.shape))
        return [shown(leaf.grad) for leaf in leaves if leaf.grad is not None]

    compare(run)


def test_gradients_merge_in_place():
    def run(library):
        table, seen = library.nn.Embedding(9, 2, sparse=True), []
        for rows in ([3, 1, 1], [3, 1, 1], [1, 3, 0], [4, 1]):
            (table(library.tensor(rows)) * 2).sum().backward()
            seen.append(table.weight.grad)
        return seen[0] is seen[-1], seen[0]._indices(), seen[0]._values()

    compare(run)
