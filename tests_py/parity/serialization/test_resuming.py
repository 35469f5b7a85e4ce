"""Each library carries on from the other's checkpoint as that one would have."""

import io

import pytest
import torch

import gotensor

both_ways = pytest.mark.parametrize(("writer", "reader"), [(torch, gotensor), (gotensor, torch)])


class Run:
    def __init__(self, lib, optimizer, scheduler):
        nn = lib.nn
        self.lib = lib
        self.model = nn.Sequential(
            nn.Linear(3, 6, bias=False), nn.BatchNorm1d(6), nn.Tanh(), nn.Dropout(), nn.Linear(6, 1)
        )
        self.optimizer = eval(optimizer, vars(lib.optim) | {"p": self.model.parameters()})
        self.scheduler = eval(scheduler, vars(lib.optim.lr_scheduler) | {"o": self.optimizer})
        self.parts = {"model": self.model, "optimizer": self.optimizer, "lr": self.scheduler}

    def epoch(self):
        inputs = self.lib.arange(48.0).sin().view(16, 3)
        losses = []
        for batch in self.lib.utils.data.DataLoader(inputs, batch_size=4, shuffle=True):
            self.optimizer.zero_grad()
            loss = (self.model(batch) - batch[:, :1]).square().mean()
            loss.backward()
            self.optimizer.step()
            self.scheduler.step()
            losses.append(loss.item())
        return [*losses, *self.model[1].running_var.tolist()]


@both_ways
@pytest.mark.parametrize(
    ("optimizer", "scheduler"),
    [
        ("SGD(p, 0.1, momentum=0.9, nesterov=True)", "MultiStepLR(o, [2, 6])"),
        ("AdamW(p, 0.05, amsgrad=True)", "CosineAnnealingLR(o, 10)"),
        ("Adam(p)", "OneCycleLR(o, 0.1, total_steps=10)"),
        ("RMSprop(p, centered=True)", "SequentialLR(o, [LinearLR(o), StepLR(o, 1, 0.5)], [5])"),
    ],
)
def test_model_optimizer_scheduler_and_generator_resume(writer, reader, optimizer, scheduler):
    writer.manual_seed(1)
    first = Run(writer, optimizer, scheduler)
    first.epoch()
    file = io.BytesIO()
    states = {name: part.state_dict() for name, part in first.parts.items()}
    writer.save(states | {"random": writer.get_rng_state()}, file)

    second = Run(reader, optimizer, scheduler)
    checkpoint = reader.load(io.BytesIO(file.getvalue()))
    for name, part in second.parts.items():
        part.load_state_dict(checkpoint[name])
    reader.set_rng_state(checkpoint["random"])
    assert second.epoch() == pytest.approx(first.epoch(), abs=1e-4)
