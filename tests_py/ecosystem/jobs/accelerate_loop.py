"""accelerate: a training loop with saved state, and a model that is built empty and offloaded."""

import json

import torch
from accelerate import Accelerator, init_empty_weights, load_checkpoint_and_dispatch
from accelerate.utils import set_seed
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def network():
    return nn.Sequential(nn.Linear(5, 16), nn.BatchNorm1d(16), nn.GELU(), nn.Linear(16, 2))


set_seed(0)
x = torch.randn(40, 5)
accelerator = Accelerator(cpu=True, gradient_accumulation_steps=2)
model = network()
optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=20)
loader = DataLoader(TensorDataset(x, (x[:, 0] > 0).long()), 8, shuffle=True)
model, optimizer, loader, schedule = accelerator.prepare(model, optimizer, loader, schedule)


def epoch():
    losses = []
    for inputs, labels in loader:
        with accelerator.accumulate(model):
            loss = nn.functional.cross_entropy(model(inputs), labels)
            accelerator.backward(loss)
            if accelerator.sync_gradients:
                accelerator.clip_grad_norm_(model.parameters(), 0.5)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        losses.append(accelerator.gather_for_metrics(loss).item())
    return losses


figures = {"first": epoch()}
accelerator.save_state("state")
figures["second"] = epoch()
accelerator.load_state("state")
figures["resumed"] = epoch()

accelerator.save_model(model, "model")
with init_empty_weights():
    empty = network()
places = {"0": "disk", "1": "cpu", "2": "cpu", "3": "disk"}
offloaded = load_checkpoint_and_dispatch(empty, "model", places, offload_folder="offload")
figures["offloaded"] = offloaded.eval()(x[:2]).flatten().tolist()
print(json.dumps(figures))
