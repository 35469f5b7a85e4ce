"""torchmetrics: metrics of each domain, accumulated over batches, and the wrappers."""

import json

import torch
import torchmetrics as M
from torchmetrics import audio, clustering, image, nominal, retrieval, segmentation, text, wrappers

torch.manual_seed(0)
scores, labels = torch.randn(40, 4).softmax(1), torch.randint(4, (40,))
x = torch.randn(40)
y = x + torch.randn(40) / 2
pictures, waves = torch.rand(4, 3, 24, 24), torch.randn(4, 400)
classes = {"task": "multiclass", "num_classes": 4}
GROUPS = [
    (
        (scores, labels),
        M.Accuracy(**classes, top_k=2),
        M.AUROC(**classes),
        M.AveragePrecision(**classes, thresholds=9),
        M.CalibrationError(**classes),
        M.CohenKappa(**classes),
        M.ConfusionMatrix(**classes, normalize="true"),
        M.MatthewsCorrCoef(**classes),
        wrappers.BootStrapper(M.F1Score(**classes), 4),
        wrappers.ClasswiseWrapper(M.Recall(**classes, average=None)),
        M.MetricCollection([M.Precision(**classes), M.Specificity(**classes)]),
    ),
    (
        (x, y),
        M.R2Score(),
        M.PearsonCorrCoef(),
        M.SpearmanCorrCoef(),
        M.KendallRankCorrCoef(t_test=True),
        M.MeanSquaredError() ** 0.5 + M.MeanAbsoluteError(),
    ),
    (
        (pictures, (pictures + torch.rand_like(pictures)) / 2),
        image.PeakSignalNoiseRatio(1.0),
        image.StructuralSimilarityIndexMeasure(),
        image.UniversalImageQualityIndex(),
        image.SpectralAngleMapper(),
    ),
    (
        (waves + torch.randn_like(waves), waves),
        audio.ScaleInvariantSignalNoiseRatio(),
        audio.SignalDistortionRatio(filter_length=16),
    ),
    (
        (scores.argmax(1), labels),
        clustering.AdjustedMutualInfoScore(),
        clustering.AdjustedRandScore(),
        nominal.TheilsU(4),
    ),
    ((x, y > 0, labels), retrieval.RetrievalMAP(), retrieval.RetrievalNormalizedDCG()),
    ((pictures > 0.5, pictures.flip(2) > 0.4), segmentation.MeanIoU(), segmentation.DiceScore(3)),
    ((scores.view(4, 10, 4), labels.view(4, 10)), text.Perplexity()),
]


def numbers(result):
    if isinstance(result, torch.Tensor):
        return result.flatten().tolist()
    parts = result.values() if isinstance(result, dict) else result
    return [number for part in parts for number in numbers(part)]


figures = {}
for inputs, *metrics in GROUPS:
    for metric in metrics:
        for batch in zip(*(each.chunk(2) for each in inputs), strict=True):
            metric(*batch)
        figures[type(metric).__name__] = numbers(metric.clone().compute())
figures["words"] = numbers(text.WordErrorRate()(["the cat sat"], ["the cat sat down"]))
print(json.dumps(figures))
