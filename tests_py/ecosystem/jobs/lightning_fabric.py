"""Lightning's Fabric: a training loop, empty initialisation, checkpoints and FLOP counts."""

import json

import lightning as L
import torch
from lightning.fabric.utilities import measure_flops
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def build():
    block = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True)
    return nn.Sequential(nn.Embedding(20, 8), block, nn.Linear(8, 20))


fabric = L.Fabric(accelerator="cpu", devices=1)
fabric.launch()
fabric.seed_everything(0)
with fabric.init_module():
    model = build()
model, optimizer = fabric.setup(model, torch.optim.SGD(model.parameters(), 0.1, momentum=0.9))
tokens = torch.randint(20, (32, 6))
loader = fabric.setup_dataloaders(DataLoader(TensorDataset(tokens), 4, shuffle=True))

figures = {"losses": [], "norms": []}
for step, (batch,) in enumerate(loader):
    with fabric.no_backward_sync(model, enabled=step % 2 == 0):
        loss = nn.functional.cross_entropy(model(batch[:, :-1]).transpose(1, 2), batch[:, 1:])
        fabric.backward(loss)
    if step % 2:
        figures["norms"].append(fabric.clip_gradients(model, optimizer, max_norm=1.0).item())
        optimizer.step()
        optimizer.zero_grad()
    figures["losses"].append(fabric.all_reduce(loss).item())

fabric.save("state.ckpt", {"model": model, "optimizer": optimizer, "step": step})
with fabric.init_module(empty_init=True):
    restored = build()
rest = fabric.load("state.ckpt", {"model": restored})
figures["restored"] = [rest["step"], *restored(tokens[:1])[0, 0, :4].tolist()]

with L.Fabric(accelerator="cpu", precision="bf16-true").init_module():
    figures["bytes"] = [p.element_size() for p in build().parameters()]

with torch.device("meta"):
    shell, x = build(), torch.zeros(4, 6, dtype=torch.long)
figures["flops"] = [measure_flops(shell, lambda: shell(x), loss) for loss in (None, torch.sum)]
print(json.dumps(figures))
