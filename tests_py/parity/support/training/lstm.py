"""A language model with tied weights, on packed sentences of several lengths."""

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torch.utils.data import DataLoader

WORDS, PADDING = 20, 0


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, 16, padding_idx=PADDING)
        self.dropout = nn.Dropout(0.2)
        self.lstm = nn.LSTM(16, 16, num_layers=2, dropout=0.2, batch_first=True)
        self.decoder = nn.Linear(16, WORDS)
        self.decoder.weight = self.embedding.weight

    def forward(self, words, lengths):
        vectors = self.dropout(self.embedding(words))
        packed = pack_padded_sequence(vectors, lengths, batch_first=True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        return self.decoder(self.dropout(states))


def collate(sentences):
    return pad_sequence(sentences, batch_first=True), [len(words) - 1 for words in sentences]


torch.manual_seed(2)
sentences = [
    (start + 3 * torch.arange(length)) % (WORDS - 1) + 1
    for start, length in torch.randint(3, 12, (40, 2)).tolist()
]
loader = DataLoader(sentences, batch_size=8, shuffle=True, collate_fn=collate)
model = Model()
criterion = nn.CrossEntropyLoss(ignore_index=PADDING)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

for _ in range(4):
    for words, lengths in loader:
        model.zero_grad()
        loss = criterion(model(words[:, :-1], lengths).transpose(1, 2), words[:, 1:])
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.25)
        optimizer.step()
        print("loss", loss.item())
