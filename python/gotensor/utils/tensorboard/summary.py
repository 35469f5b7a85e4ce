"""Summaries that loggers write to a SummaryWriter's file themselves."""

from typing import Any

from gotensor.utils.tensorboard.writer import _plain, tensorboardX

__all__ = ["hparams"]


def hparams(
    hparam_dict: Any = None, metric_dict: Any = None, hparam_domain_discrete: Any = None
) -> Any:
    """The three summaries of a run's settings: the experiment, its start and its end."""
    if hparam_domain_discrete:
        raise NotImplementedError("hparam_domain_discrete isn't supported")
    if not isinstance(hparam_dict, dict) or not isinstance(metric_dict, dict):
        raise TypeError("the settings and the metrics must be dicts")
    settings = {name: value for name, value in hparam_dict.items() if value is not None}
    return tensorboardX.summary.hparams(_plain(settings), _plain(metric_dict))
