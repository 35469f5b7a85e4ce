"""torch-geometric: node, graph and link tasks, sparse adjacency and heterogeneous graphs."""

import json

import torch
import torch.nn.functional as F
from torch_geometric import nn, seed_everything, transforms, utils
from torch_geometric.data import Data, HeteroData
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.loader import DataLoader


def graph(size):
    edges = utils.erdos_renyi_graph(size, 0.3)
    return Data(torch.randn(size, 6), edges, y=torch.randint(3, (size,)))


def train(model, loss_of):
    optimizer, losses = torch.optim.SGD(model.parameters(), 0.05), []
    for _ in range(3):
        optimizer.zero_grad()
        loss = loss_of(model)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def on_nodes(model, edges):
    return train(model, lambda model: F.cross_entropy(model(data.x, edges), data.y))


seed_everything(0)
data, figures = graph(20), {}
for layer in (
    nn.GCNConv(6, 3),
    nn.GATv2Conv(-1, 3, heads=2, concat=False, dropout=0.2),
    nn.SAGEConv(6, 3),
    nn.TransformerConv(6, 3),
    nn.ChebConv(6, 3, 3),
    nn.GIN(6, 8, 2, 3, norm="graph_norm", jk="lstm"),
):
    figures[type(layer).__name__] = on_nodes(layer, data.edge_index)

adjacency = transforms.ToSparseTensor(layout=torch.sparse_csr)(data).adj_t
for name, edges in {"csr": adjacency, "coo": adjacency.to_sparse_coo()}.items():
    for layer in nn.GCNConv(6, 3), nn.SAGEConv(6, 3), nn.GraphConv(6, 3, "max"), nn.GATConv(6, 3):
        figures[f"{type(layer).__name__} on {name}"] = on_nodes(layer, edges)

batch = next(iter(DataLoader([graph(size) for size in range(6, 12)], 4, shuffle=True)))
pooled, *_, members, _, _ = nn.TopKPooling(6)(batch.x, batch.edge_index, batch=batch.batch)
figures["pooled"] = nn.global_mean_pool(pooled, members)[0].tolist()
figures["set"] = nn.Set2Set(6, 2)(batch.x, ptr=batch.ptr, index=batch.batch)[0].tolist()
several = nn.MultiAggregation(["max", "std", "median", "softmax"])
figures["aggregated"] = several(batch.x, batch.batch)[0].tolist()
figures["segments"] = utils.segment(batch.x, batch.ptr, "max")[0].tolist()
figures["softmax"] = utils.softmax(batch.x, ptr=batch.ptr)[0].tolist()

links, _, held = transforms.RandomLinkSplit(is_undirected=True, split_labels=True)(data)
autoencoder = nn.GAE(nn.GCNConv(6, 4))
figures["links"] = train(
    autoencoder, lambda m: m.recon_loss(m(data.x, links.edge_index), links.pos_edge_label_index)
)
figures["walks"] = transforms.AddRandomWalkPE(3)(data).random_walk_pe[0].tolist()

mixed = HeteroData(user={"x": torch.randn(5, 4)}, film={"x": torch.randn(7, 3)})
mixed["user", "rates", "film"].edge_index = torch.randint(5, (2, 12))
mixed = transforms.ToUndirected()(mixed)
for layer in (
    nn.HeteroConv({kind: nn.SAGEConv((-1, -1), 4) for kind in mixed.edge_types}),
    nn.to_hetero(nn.GraphSAGE(-1, 8, 2, 4), mixed.metadata(), "mean"),
    nn.HGTConv(-1, 4, mixed.metadata(), heads=2),
):
    figures[type(layer).__name__] = layer(mixed.x_dict, mixed.edge_index_dict)["film"][0].tolist()

task = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
explainer = Explainer(nn.GCN(6, 8, 2, 3), GNNExplainer(5), "model", task, edge_mask_type="object")
figures["explained"] = explainer(data.x, data.edge_index, index=0).edge_mask[:8].tolist()
torch.save(data, "graph.pt")
figures["loaded"] = torch.load("graph.pt", weights_only=False).x[0].tolist()
print(json.dumps(figures))
