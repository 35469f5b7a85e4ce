"""skorch: a classifier with callbacks, a grid search over a pipeline, and saved estimators."""

import json
import pickle

import torch
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from skorch import NeuralNetClassifier, NeuralNetRegressor, callbacks
from torch import nn


class Net(nn.Sequential):
    def __init__(self, width=8, outputs=2):
        super().__init__(nn.Linear(6, width), nn.Tanh(), nn.Dropout(0.1), nn.Linear(width, outputs))


def classifier(**options):
    return NeuralNetClassifier(
        Net, criterion=nn.CrossEntropyLoss, max_epochs=3, batch_size=20, lr=0.1, **options
    )


torch.manual_seed(0)
x, y = make_classification(100, 6, random_state=0)
x, figures = x.astype("float32"), {}
watchers = [
    callbacks.EpochScoring("roc_auc", lower_is_better=False),
    callbacks.LRScheduler("StepLR", step_size=1, gamma=0.5),
    callbacks.GradientNormClipping(1.0),
    callbacks.Freezer("0.bias"),
    callbacks.Checkpoint(dirname="best"),
    callbacks.EarlyStopping(load_best=True),
]
net = classifier(callbacks=watchers, optimizer=torch.optim.Adam, iterator_train__shuffle=True)
net.fit(x, y)
for column in "train_loss", "valid_acc", "roc_auc":
    figures[column] = [float(value) for value in net.history[:, column]]
figures["pickled"] = pickle.loads(pickle.dumps(net)).predict_proba(x[:3])[:, 0].tolist()
restored = classifier(optimizer=torch.optim.Adam).initialize()
restored.load_params(checkpoint=watchers[4])
figures["resumed"] = restored.partial_fit(x, y).history[:, "valid_loss"]

pipeline = make_pipeline(StandardScaler(), classifier(train_split=False))
grid = {"neuralnetclassifier__module__width": [4, 16], "neuralnetclassifier__lr": [0.01, 0.3]}
search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss").fit(x, y)
figures["search"] = search.cv_results_["mean_test_score"].tolist()

regressor = NeuralNetRegressor(Net(outputs=1), max_epochs=3).fit(x, x[:, :1])
figures["regression"] = [float(regressor.score(x, x[:, :1]))]
print(json.dumps(figures))
