"""After any argument of any operator is given other data, the gradient is PyTorch's or an error."""

import ast

import numpy as np
import pytest
import torch

import gotensor
from support.outcomes import snippets
from support.samples import SAMPLES, as_array, gradients, make_operands, operand_names, track

pytestmark = pytest.mark.filterwarnings("ignore")

MORE = [
    sample.strip()
    for line in snippets("""
        F.huber_loss(x, y); F.kl_div(x, unit); F.kl_div(x, y, log_target=True)
        T.pdist(matrix, 3); T.pdist(matrix, T.inf); T.cdist(batch, matrix, 1)
        T.cdist(batch, matrix, compute_mode='use_mm_for_euclid_dist')
        T.dist(x, y, 1); T.dist(x, y, T.inf); x.norm(0.5); x.norm(-T.inf); x.norm(-1, 1)
        column.norm(2, 1); F.normalize(x, 3); F.cross_entropy(x, unit, row.detach().abs())
        F.nll_loss(matrix, repeats, row.detach().abs(), ignore_index=1)
        F.conv_transpose1d(signal, taps, None, 1, 0, 1, 1, 2)
    """)
    for sample in line.split(";")
]
# The manual lists these.
MAY_REFUSE = """
    scatter_reduce index_reduce multilabel_margin_loss label_smoothing cov embedding_bag
    triangular_solve householder_product orgqr ormqr lstsq sparse_csr_tensor segment_reduce
    sparse_csc_tensor
""".split()  # noqa: SIM905


class Noting(ast.NodeTransformer):
    """Passes each intermediate result, with its text, through a function `note`."""

    def __init__(self):
        self.texts = []

    def visit(self, node):
        if not isinstance(node, ast.Call | ast.BinOp | ast.Subscript):
            return self.generic_visit(node)
        self.texts.append(text := ast.unparse(node))
        arguments = [ast.Constant(text), self.generic_visit(node)]
        return ast.Call(ast.Name("note", ast.Load()), arguments, [])


def gradients_after(library, sample, code, replaced):
    operands = make_operands(library, sample)
    leaves, seen = track(operands), dict(operands)

    def note(text, value):
        seen.setdefault(text, value)
        return value

    result = eval(code, {"T": library, "F": library.nn.functional, "note": note, **operands})
    t = seen.get(replaced)
    if isinstance(t, library.Tensor) and t.layout == library.strided:
        is_inexact = t.is_floating_point() or t.is_complex()
        t.data = t.data * 0.75 + 0.2 if is_inexact else t.data.flip(-1)
    results = list(result) if isinstance(result, tuple | list) else [result]
    return [as_array(g.to_dense()) for g in gradients(library, results, leaves)]


def are_close(ours, theirs):
    return all(np.allclose(a, b, 1e-4, 1e-5, True) for a, b in zip(ours, theirs, strict=True))


def disagreements(sample):
    noting = Noting()
    tree = ast.fix_missing_locations(noting.visit(ast.parse(sample, mode="eval")))
    code = compile(tree, sample, "eval")
    for replaced in dict.fromkeys([None, *operand_names(sample), *noting.texts]):
        try:
            theirs = gradients_after(torch, sample, code, replaced)
        except (RuntimeError, IndexError):
            continue
        try:
            agrees = are_close(gradients_after(gotensor, sample, code, replaced), theirs)
        except RuntimeError as error:
            agrees = "other values" in str(error) and any(name in sample for name in MAY_REFUSE)
        if replaced is None and not (theirs and agrees):
            return  # Other tests compare the plain gradients, and know their exceptions.
        if not agrees:
            yield sample, replaced


def test_every_sample():
    assert [found for sample in SAMPLES + MORE for found in disagreements(sample)] == []
