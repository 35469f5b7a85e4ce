"""The class of `torch.__version__`, at the path that checkpoints which hold one name."""

from gotensor._torch_version import TorchVersion

__all__ = ["TorchVersion"]
