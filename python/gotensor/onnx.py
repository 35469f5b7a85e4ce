"""Export to ONNX, which gotensor can't do."""

from enum import Enum

from gotensor._loading import lazy as _lazy

__all__ = ["OperatorExportTypes", "TrainingMode", "is_in_onnx_export"]

# Programs name these in default arguments.
OperatorExportTypes = Enum("OperatorExportTypes", "ONNX ONNX_ATEN ONNX_ATEN_FALLBACK", start=0)
TrainingMode = Enum("TrainingMode", "EVAL PRESERVE TRAINING", start=0)


def is_in_onnx_export() -> bool:
    """Whether an export is running."""
    return False


__getattr__ = _lazy.getter(__name__)
