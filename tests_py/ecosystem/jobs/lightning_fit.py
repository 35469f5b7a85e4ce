"""Lightning's Trainer: callbacks, accumulation, the tuner, checkpoints and mixed precision."""

import json

import lightning as L
import torch
import torchmetrics
from lightning.pytorch import callbacks
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.tuner import Tuner
from lightning.pytorch.utilities.model_summary import ModelSummary
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split


class Classifier(L.LightningModule):
    def __init__(self, width=6, lr=0.02):
        super().__init__()
        self.save_hyperparameters()
        self.features = nn.Sequential(
            nn.Conv1d(2, width, 3, bias=False), nn.BatchNorm1d(width), nn.ReLU(), nn.Flatten()
        )
        self.head = nn.Linear(4 * width, 3)
        self.f1 = torchmetrics.F1Score("multiclass", num_classes=3, average="macro")
        self.example_input_array = torch.zeros(5, 2, 6)

    def forward(self, x):
        return self.head(self.features(x))

    def training_step(self, batch):
        loss = nn.functional.cross_entropy(self(batch[0]), batch[1])
        self.log("loss", loss, on_step=False, on_epoch=True)
        return loss

    def validation_step(self, batch):
        logits = self(batch[0])
        self.f1(logits, batch[1])
        self.log_dict({"val": nn.functional.cross_entropy(logits, batch[1]), "f1": self.f1})

    test_step = validation_step

    def predict_step(self, batch):
        return self(batch[0])

    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), self.hparams.lr)
        return [optimizer], [torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 6)]


class Signals(L.LightningDataModule):
    def __init__(self):
        super().__init__()
        x = torch.randn(96, 2, 6)
        self.batch_size = 8
        self.train, self.held = random_split(TensorDataset(x, x[:, 0, :3].argmax(1)), [0.75, 0.25])

    def train_dataloader(self):
        return DataLoader(self.train, batch_size=self.batch_size, shuffle=True)

    def val_dataloader(self):
        return DataLoader(self.held, batch_size=12)

    test_dataloader = predict_dataloader = val_dataloader


def trainer(**options):
    return L.Trainer(accelerator="cpu", logger=CSVLogger("logs"), **options)


def metrics(finished):
    return [float(value) for _, value in sorted(finished.callback_metrics.items())]


L.seed_everything(0, workers=True)
data, model, figures = Signals(), Classifier(), {}
summary = ModelSummary(model, max_depth=-1)
figures["summary"] = [summary.total_parameters, summary.total_flops]
figures["flops"] = [sum(counts.values()) for counts in summary.flop_counts.values()]

best = callbacks.ModelCheckpoint(monitor="val", save_last=True)
watchers = [best, callbacks.EarlyStopping("val"), callbacks.LearningRateMonitor()]
first = trainer(max_epochs=2, accumulate_grad_batches=3, gradient_clip_val=0.5, callbacks=watchers)
first.fit(model, data)
figures["fitted"] = metrics(first)
second = trainer(max_epochs=3, profiler="simple")
second.fit(Classifier(), data, ckpt_path=best.last_model_path)
figures["resumed"] = metrics(second)
loaded = Classifier.load_from_checkpoint(best.best_model_path)
figures["tested"] = list(second.test(loaded, data)[0].values())
figures["predicted"] = torch.cat(second.predict(loaded, data))[0].tolist()

tuner = Tuner(trainer(max_epochs=9))
figures["rates"] = tuner.lr_find(Classifier(), data, num_training=12, max_lr=0.1).results["loss"]
figures["batch"] = [tuner.scale_batch_size(Classifier(), datamodule=Signals(), max_trials=2)]

averaging = callbacks.StochasticWeightAveraging(0.01, swa_epoch_start=2, annealing_epochs=1)
pruning = callbacks.ModelPruning("l1_unstructured", amount=0.2)
for name, options in {
    "averaged": {"callbacks": [averaging]},
    "pruned": {"callbacks": [pruning]},
    "double": {"precision": "64-true", "detect_anomaly": True, "enable_model_summary": False},
}.items():
    other = trainer(max_epochs=3, limit_train_batches=3, **options)
    other.fit(Classifier(), data)
    figures[name] = metrics(other)

mixed = trainer(max_steps=1, precision="bf16-mixed")
with mixed.init_module():
    model = Classifier()
mixed.fit(model, data)
figures["mixed"] = metrics(mixed)
print("\n" + json.dumps(figures))
