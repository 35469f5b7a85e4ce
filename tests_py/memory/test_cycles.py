"""The Python layer frees its tensors at once, without waiting for the cycle collector."""

import copy
import gc
import io
import weakref

import pytest

import gotensor
from gotensor import nn, optim
from gotensor.utils.checkpoint import checkpoint


def train(model):
    optimizer = optim.Adam(model.parameters())
    scheduler = optim.lr_scheduler.StepLR(optimizer, 1)
    model(gotensor.ones(1)).backward()
    optimizer.step()
    scheduler.step()


def abandon_a_decorated_generator(model):
    @gotensor.no_grad()
    def outputs(model):
        yield model(gotensor.ones(1))

    next(outputs(model))


def record_outputs(model):
    class Recorder:
        def __call__(self, module, inputs, output):
            self.output = output

    recorder = Recorder()
    recorder.handle = model.register_forward_hook(recorder)
    model(gotensor.ones(1))


USES = {
    "train": train,
    "generator": abandon_a_decorated_generator,
    "hook": record_outputs,
    "checkpoint": lambda m: checkpoint(m, gotensor.ones(1), use_reentrant=False).backward(),
    "copy": copy.deepcopy,
    "load": lambda model: model.load_state_dict(model.state_dict()),
    "loader": lambda model: list(gotensor.utils.data.DataLoader([model.weight])),
    "save": lambda model: gotensor.save(model, io.BytesIO()),
    "script": gotensor.jit.script,
}


@pytest.mark.parametrize("use", USES)
def test_a_model_dies_with_its_last_reference(use):
    USES[use](nn.Linear(1, 1))  # Imports leave garbage that refers to the caller's frames.
    model = nn.Linear(1, 1)
    weight = weakref.ref(model.weight)
    gc.disable()
    try:
        USES[use](model)
        del model
        assert weight() is None
    finally:
        gc.enable()
