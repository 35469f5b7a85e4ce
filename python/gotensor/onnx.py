"""Export to ONNX, which gotensor can't do."""

from enum import Enum

from gotensor._errors import refusing

__all__ = ["OperatorExportTypes", "TrainingMode", "export", "is_in_onnx_export"]

# Programs name these in default arguments.
OperatorExportTypes = Enum("OperatorExportTypes", "ONNX ONNX_ATEN ONNX_ATEN_FALLBACK", start=0)
TrainingMode = Enum("TrainingMode", "EVAL PRESERVE TRAINING", start=0)

export = _export = refusing(
    "onnx.export", "gotensor records no graph: save the state dict, and export it from PyTorch"
)


def is_in_onnx_export() -> bool:
    """Whether an export is running."""
    return False
