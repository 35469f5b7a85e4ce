"""An LSTM language model. It prints its first 20 losses, and then the words of a sample."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.drop = nn.Dropout(0.3)
        self.encoder = nn.Embedding(30, 12)
        self.rnn = nn.LSTM(12, 12, 2, dropout=0.3)
        self.decoder = nn.Linear(12, 30)
        self.encoder.weight.data.uniform_(-0.1, 0.1)
        self.decoder.weight = self.encoder.weight

    def forward(self, words, hidden):
        output, hidden = self.rnn(self.drop(self.encoder(words)), hidden)
        return self.decoder(self.drop(output.transpose(0, 1))).transpose(0, 1), hidden


torch.manual_seed(3)
text = (torch.LongTensor(4 * 161).random_(1, 3).cumsum(0) % 30).view(4, -1).t().contiguous()
model, criterion = Model(), nn.CrossEntropyLoss()
hidden = (torch.zeros(2, 4, 12), torch.zeros(2, 4, 12))

for i in range(0, 160, 8):
    model.zero_grad()
    output, hidden = model(text[i : i + 8], tuple(h.detach() for h in hidden))
    loss = criterion(output.contiguous().view(-1, 30), text[i + 1 : i + 9].view(-1))
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 0.25)
    for p in model.parameters():
        p.data.add_(-5, p.grad.data)
    print(loss.item())

model.eval()
word, hidden = torch.LongTensor([[0]]), None
for _ in range(10):
    output, hidden = model(word, hidden)
    word.data.fill_(torch.multinomial(output.squeeze().data.exp(), 1)[0])
    print(word.item())
