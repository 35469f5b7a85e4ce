"""An encoder and a decoder that learn to reverse sequences."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

TOKENS, LENGTH, WIDTH = 12, 6, 16


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(TOKENS, WIDTH)
        self.places = nn.Parameter(0.1 * torch.randn(LENGTH, WIDTH))
        self.transformer = nn.Transformer(WIDTH, 2, 2, 2, 32, dropout=0.1, batch_first=True)
        self.head = nn.Linear(WIDTH, TOKENS)
        self.register_buffer("future", nn.Transformer.generate_square_subsequent_mask(LENGTH))

    def forward(self, source, target):
        padding = source == 0
        states = self.transformer(
            self.embedding(source) + self.places,
            self.embedding(target) + self.places,
            tgt_mask=self.future,
            src_key_padding_mask=padding,
            memory_key_padding_mask=padding,
        )
        return self.head(states)


torch.manual_seed(3)
sources = torch.randint(1, TOKENS, (40, LENGTH))
sources[::3, -2:] = 0
loader = DataLoader(TensorDataset(sources, sources.flip(1)), batch_size=8, shuffle=True)
model = Model()
optimizer = torch.optim.AdamW(model.parameters(), lr=0.01, betas=(0.9, 0.98), weight_decay=0.1)
scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(1, (step + 1) / 5))

for _ in range(4):
    for source, target in loader:
        logits = model(source, F.pad(target, (1, -1)))
        loss = F.cross_entropy(logits.flatten(0, 1), target.flatten(), label_smoothing=0.1)
        optimizer.zero_grad(set_to_none=True)
        loss.backward()
        optimizer.step()
        scheduler.step()
        print("loss", loss.item())
