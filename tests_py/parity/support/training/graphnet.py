"""A graph convolutional net over a sparse adjacency matrix, whose edges drop out."""

import torch
import torch.nn.functional as F
from torch import nn

NODES, CLASSES = 60, 3


class GraphConvolution(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs)))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, features, adjacency):
        weights = F.dropout(adjacency.values(), 0.1, self.training)
        thinned = torch.sparse_coo_tensor(adjacency.indices(), weights, adjacency.shape)
        return torch.sparse.mm(thinned, torch.mm(features, self.weight)) + self.bias


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = GraphConvolution(20, 16), GraphConvolution(16, CLASSES)

    def forward(self, features, adjacency):
        hidden = F.dropout(self.first(features, adjacency).relu(), 0.5, self.training)
        return F.log_softmax(self.second(hidden, adjacency), dim=1)


torch.manual_seed(5)
labels = torch.randint(CLASSES, (NODES,))
features = torch.bernoulli(0.4 * torch.rand(CLASSES, 20)[labels]).to_sparse()
linked = torch.rand(NODES, NODES) < torch.where(labels[:, None] == labels, 0.15, 0.01)
edges = (linked | linked.t() | torch.eye(NODES, dtype=torch.bool)).nonzero().t()
scale = torch.bincount(edges[0]).float().rsqrt()
adjacency = torch.sparse_coo_tensor(edges, scale[edges].prod(0), (NODES, NODES)).coalesce()
model = Model()
optimizer = torch.optim.Adam(model.parameters(), lr=0.02, weight_decay=5e-4)

for _ in range(5):
    for nodes in torch.randperm(NODES).chunk(4):
        optimizer.zero_grad()
        loss = F.nll_loss(model(features, adjacency)[nodes], labels[nodes])
        loss.backward()
        optimizer.step()
        print("loss", loss.item())
