"""The operators of torchaudio's compiled libraries, which are built for PyTorch alone."""

from collections.abc import Callable
from typing import Any, NoReturn

from gotensor._C import Tensor
from gotensor.library import Library


def _feed_back(signal: Tensor, flipped_coefficients: Tensor, padded_output: Tensor) -> Tensor:
    """The recursive half of a linear filter, for a signal of shape (batch, channels, time)."""
    delay = flipped_coefficients.size(1) - 1
    weights = flipped_coefficients[:, :delay]
    for time, sample in enumerate(signal.unbind(-1)):
        echo = (padded_output[..., time : time + delay] * weights).sum(-1)
        padded_output[..., time + delay] = sample - echo
    return padded_output


def _overdrive(
    dry: Tensor, clipped: Tensor, last_in: Tensor, last_out: Tensor, output: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Takes the constant offset out of a clipped signal, and mixes it with the dry one."""
    for time, sample in enumerate(clipped.unbind(-1)):
        last_out.mul_(0.995).add_(sample - last_in)
        last_in.copy_(sample)
        output[:, time] = last_out
    output.mul_(0.75).add_(dry, alpha=0.5)
    return last_in, last_out, output


def _lacking(name: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: object) -> NoReturn:
        raise NotImplementedError(
            f"torchaudio's {name} is compiled for PyTorch, and gotensor has no version of it"
        )

    return refuse


# Each namespace has its operators' schemas, as torchaudio declares them.
_QUERIES: dict[str, Callable[..., Any]] = {
    # With False, torchaudio would tell the caller of forced_align to build it again.
    "is_align_available() -> bool": lambda: True,
    # No version, so that torchaudio doesn't compare it with the one that gotensor uses.
    "cuda_version() -> int?": lambda: None,
}
_OPERATORS: dict[str, Callable[..., Any]] = {
    "_lfilter_core_loop(Tensor input_signal_windows, Tensor a_coeff_flipped,"
    " Tensor(a!) padded_output_waveform) -> Tensor(a!)": _feed_back,
    "_overdrive_core_loop(Tensor waveform, Tensor temp, Tensor(a!) last_in, Tensor(b!) last_out,"
    " Tensor(c!) output_waveform) -> (Tensor(a!), Tensor(b!), Tensor(c!))": _overdrive,
    "forced_align(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths,"
    " int blank) -> (Tensor, Tensor)": _lacking("forced_align"),
    "rnnt_loss_forward(Tensor logits, Tensor targets, Tensor logit_lengths, Tensor target_lengths,"
    " int blank, float clamp, bool fused_log_softmax) -> (Tensor, Tensor)": _lacking("rnnt_loss"),
}
_LIBRARIES = {"_torchaudio": ("_torchaudio", _QUERIES), "libtorchaudio": ("torchaudio", _OPERATORS)}


def register(library_name: str) -> None:
    """Defines the operators of the library that is called "_torchaudio" or "libtorchaudio"."""
    if library_name not in _LIBRARIES:
        raise OSError(f"gotensor has no version of torchaudio's library {library_name!r}")
    namespace, operators = _LIBRARIES[library_name]
    library = Library(namespace, "FRAGMENT")
    for schema, function in operators.items():
        library.impl(library.define(schema), function, "CompositeImplicitAutograd")
