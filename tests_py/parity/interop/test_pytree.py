"""Nested containers come apart and go together as in PyTorch."""

from collections import OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass

import pytest
import torch
from torch.utils import _pytree as theirs

import gotensor
from gotensor.utils import _pytree as ours

Pair = namedtuple("Pair", "left right")


class Stack(list):
    pass


@dataclass
class Box:
    content: object


@dataclass
class Registered:
    content: object


for library in (ours, theirs):
    library.register_pytree_node(
        Registered, lambda x: ([x.content], None), lambda x, _: Registered(*x)
    )

TREES = [
    1,
    None,
    [],
    [1, (2, None), {"b": 3, "a": [4, "text"]}],
    Pair(1, OrderedDict(z=2, y=3)),
    defaultdict(list, a=deque([1, 2], maxlen=5)),
    [Stack([1]), Box(2), Registered((3, 4)), {5}],
]


def test_a_size_is_a_container():
    for tree, library in (ours, gotensor), (theirs, torch):
        assert tree.tree_map(lambda size: size + 1, [library.Size([2, 3])]) == [(3, 4)]


@pytest.mark.parametrize("tree", TREES, ids=repr)
def test_the_functions_agree(tree):
    def results(library):
        leaves, spec = library.tree_flatten(tree)
        return [
            leaves,
            spec.num_leaves,
            library.tree_unflatten(range(len(leaves)), spec),
            library.tree_map(lambda a, b: (a, b), tree, tree),
            library.tree_map_only(int, str, tree),
            library.tree_map_only(lambda x: x == 2, str, tree),
            library.tree_leaves(tree, is_leaf=lambda x: isinstance(x, tuple)),
        ]

    assert repr(results(ours)) == repr(results(theirs))


@pytest.mark.parametrize("library", [ours, theirs])
def test_other_trees_match_by_key_or_are_refused(library):
    assert library.tree_map(pow, {"a": 2, "b": 3}, {"b": 1, "a": 5}) == {"a": 32, "b": 3}
    for other in ([1], (1, 2), {"a": 1}, 1):
        with pytest.raises(ValueError):
            library.tree_map(pow, [1, 2], other)


@pytest.mark.parametrize("library", [ours, theirs])
def test_a_spec_in_a_tree_is_a_leaf(library):
    spec = library.tree_structure([1, (2, 3)])
    assert library.tree_leaves({"spec": spec, "n": 1}) == [spec, 1]
