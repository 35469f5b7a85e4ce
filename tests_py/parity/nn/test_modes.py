"""What layers give in inference, traced, pruned twice, under autocast, or without a shape."""

import copy
import sys

import pytest
import torch

import gotensor
from parity.support.side_by_side import compare_quietly, evaluate

ENDS = "torch.tensor([[0, 0, 1, 1], [0, 0, 0, 1]])"
GAPS = "torch.tensor([[0, 1, 0, 1], [0, 0, 0, 0]])"


@pytest.mark.parametrize("padding", [f"{ENDS} > 0", f"{ENDS} * -1e9", f"{GAPS} > 0"])
@pytest.mark.parametrize(
    ("layer", "stack", "setting"),
    [
        ("", "", ""), ("", "norm=LayerNorm(4)", "model.norm.bias.data += 1"),
        ("activation='gelu'", "", ""), ("activation=ReLU()", "", ""), ("activation=F.silu", "", ""),
        ("norm_first=True", "", ""), ("bias=False", "", ""), ("nhead=1", "", ""),
        ("", "enable_nested_tensor=False", ""), ("", "mask_check=False", ""),
        ("", "", "model.train()"), ("", "", "torch.set_grad_enabled(True)"),
        ("", "", "torch.set_grad_enabled(True); model.requires_grad_(False)"),
        ("", "", "torch.backends.mha.set_fastpath_enabled(False)"),
        ("", "", "masks['mask'] = torch.zeros(4, 4).to(masks['src_key_padding_mask'])"),
        ("", "", "x[0, 3] = float('nan') if masks['src_key_padding_mask'][0, 2] else 0"),
    ],
)  # fmt: skip
def test_an_encoder_gives_zeros_for_padding_where_pytorch_does(layer, stack, setting, padding):
    def run(library):
        options = f"dict(nhead=2, dropout=0, batch_first=True) | dict({layer})"
        text = f"TransformerEncoder(TransformerEncoderLayer(4, **{options}), 2, {stack})"
        model, x = evaluate(library, text).eval(), library.randn(2, 4, 4)
        masks = {"src_key_padding_mask": evaluate(library, padding)}
        try:
            with library.no_grad():
                exec(setting, {"torch": library, "model": model, "masks": masks, "x": x})
                return model(x, **masks)
        finally:
            library.backends.mha.set_fastpath_enabled(True)

    compare_quietly(run, 1e-4)


@pytest.mark.parametrize("last", ["Identity()", "Dropout()"])
@pytest.mark.parametrize("options", ["", "check_trace=False", "check_inputs=[(x + 1,), (x,)]"])
@pytest.mark.parametrize("training", [False, True])
def test_a_trace_has_pytorch_s_side_effects_and_keeps_its_mode(last, options, training):
    def run(library):
        model = evaluate(library, f"Sequential(Linear(3, 9), BatchNorm1d(9), {last})").train(
            training
        )
        x = library.randn(4, 3)
        traced = eval(
            f"trace(model, x, {options})", {"trace": library.jit.trace, "model": model, "x": x}
        )
        statistics = copy.deepcopy(model.state_dict())
        modes = [each.training for each in traced.train(not training).modules()]
        return statistics, modes, model.training, traced(x), traced.forward(x)

    compare_quietly(run)


def test_a_trace_runs_functions_methods_and_keywords():
    def run(library):
        class Noisy(library.nn.Module):
            def draw(self, x):
                return library.nn.functional.dropout(x, 0.5, self.training)

        x, jit = library.ones(20), library.jit
        function = jit.trace(lambda x: x + library.rand(20), example_kwarg_inputs={"x": x})
        return function(x), jit.trace_module(Noisy(), {"draw": x}).eval().draw(x)

    compare_quietly(run)


def test_pruning_twice_gives_a_container():
    def run(library):
        prune = __import__(f"{library.__name__}.nn.utils.prune", fromlist=["prune"])
        layer = library.nn.Linear(6, 5)
        prune.l1_unstructured(layer, "weight", 4)
        prune.L1Unstructured.apply(layer, "bias", 1, library.arange(5.0))
        prune.ln_structured(layer, "weight", 2, 2, 0)
        prune.random_unstructured(layer, "weight", 0.5)
        first, second = layer._forward_pre_hooks.values()
        return layer.state_dict(), [type(each).__name__ for each in (first, second, *second)]

    compare_quietly(run)


@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular", "constant"])
@pytest.mark.parametrize("dims", [1, 2, 3])
def test_padding_under_autocast(mode, dims):
    def run(library):
        x = library.ones(1, 1, *[3] * dims, dtype=library.bfloat16)
        with library.autocast("cpu"):
            return str(library.nn.functional.pad(x, (1, 1) * dims, mode).dtype)

    compare_quietly(run)


@pytest.mark.parametrize(
    "use", ["torch.add(w, 1)", "w * 2", "-w", "w[0]", "torch.cat([w])", "x.add(w)"]
)
def test_a_tensor_without_a_shape_is_refused(use):
    for library in (gotensor, torch):
        layer = library.nn.LazyLinear(1).double()
        scope = {"torch": library, "w": layer.weight, "x": library.ones(1).double()}
        with pytest.raises(ValueError):
            eval(use, scope)
        layer(scope["x"])
        assert eval(use, scope).numel() == 1


def test_storages_count_their_bytes_and_make_shared_ones():
    def run(library):
        small, large = library.zeros(0), library.zeros(1000)
        ways = library.Tensor.storage, library.Tensor.untyped_storage
        growth = [sys.getsizeof(way(large)) - sys.getsizeof(way(small)) for way in ways]
        owners = large.storage(), large.untyped_storage(), library.DoubleStorage
        shared = [owner._new_shared(4) for owner in owners]
        return growth, [(each.size(), each.nbytes(), each.is_shared()) for each in shared]

    compare_quietly(run)
