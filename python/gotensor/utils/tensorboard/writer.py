"""PyTorch's SummaryWriter, over tensorboardX's."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from gotensor import _C
from gotensor._C import Tensor

try:
    import tensorboardX
except ImportError as error:
    raise ImportError(
        "SummaryWriter needs tensorboardX: install gotensor with its extra `tensorboard`",
        name="tensorboardX",
    ) from error

__all__ = ["SummaryWriter"]


def _plain(value: Any) -> Any:
    """The value with arrays in place of its tensors, and numbers in place of 0-dim ones."""
    if isinstance(value, Tensor):
        if value.dim() == 0:
            return value.item()
        return value.to(_C.float32 if value.dtype is _C.bfloat16 else value.dtype).numpy(force=True)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value


def _taking_tensors(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def add(self: Any, *args: Any, **kwargs: Any) -> Any:
        return method(self, *_plain(args), **_plain(kwargs))

    return add


class SummaryWriter(tensorboardX.SummaryWriter):
    """Writes events to `log_dir`, by default a new folder in `runs`. Its methods take tensors."""

    def __init__(
        self,
        log_dir: str | os.PathLike[str] | None = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: int = 120,
        filename_suffix: str = "",
    ) -> None:
        folder = os.fspath(log_dir) if log_dir else None
        super().__init__(folder, comment, purge_step, max_queue, flush_secs, filename_suffix)
        self.log_dir: str = self.logdir

    def _get_file_writer(self) -> Any:
        writer = super()._get_file_writer()
        # tensorboardX's flush misses the events that are still in its queue, so none go there.
        writer.event_writer.add_event = writer.event_writer._ev_writer.write_event
        return writer

    def get_logdir(self) -> str:
        """The folder that events are written to."""
        return self.log_dir

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """Log a number, as a float32. TensorBoard shows the old and the new style alike."""
        if double_precision:
            raise NotImplementedError("double_precision=True isn't supported")
        if isinstance(scalar_value, str | list | tuple):
            raise NotImplementedError(f"{tag!r} needs a number, got {type(scalar_value).__name__}")
        super().add_scalar(tag, _plain(scalar_value), _plain(global_step), walltime)

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        dataformats: str = "NCHW",
    ) -> None:
        """Log a batch of images as one grid."""
        # Given a list, tensorboardX would import torch to stack it.
        images = np.asarray(_plain(img_tensor))
        super().add_images(tag, images, _plain(global_step), walltime, dataformats)

    def add_hparams(
        self,
        hparam_dict: dict[str, Any],
        metric_dict: dict[str, Any],
        hparam_domain_discrete: dict[str, list[Any]] | None = None,
        run_name: str | None = None,
        global_step: int | None = None,
    ) -> None:
        """Log a run's settings and results, in a folder of its own."""
        if hparam_domain_discrete:
            raise NotImplementedError("hparam_domain_discrete isn't supported")
        settings = {name: value for name, value in hparam_dict.items() if value is not None}
        super().add_hparams(_plain(settings), _plain(metric_dict), run_name, global_step)

    def add_graph(self, model: object, *args: object, **kwargs: object) -> None:
        """Warn and write nothing: a missing picture is no reason to stop a training run."""
        warnings.warn("add_graph isn't supported, so the log will have no graph", stacklevel=2)


for _name, _method in vars(tensorboardX.SummaryWriter).items():
    if _name.startswith("add_") and _name not in vars(SummaryWriter):
        setattr(SummaryWriter, _name, _taking_tensors(_method))
