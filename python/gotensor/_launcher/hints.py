"""The errors that a flag of the launcher would cure, known by their messages."""

from __future__ import annotations

from gotensor import legacy

_LEGACY = "A program for an older PyTorch may run with `python -m gotensor --legacy`."
_CUDA_ON_CPU = "To run CUDA tensors on the CPU, use `python -m gotensor --cuda-on-cpu`."

# In a pattern, each part between stars is in the message.
_NO_GPU = ("CUDA is not available: ", "type torch.cuda.* is not available: ")
_REMOVED = (
    "btrifact btrifact_with_info btrisolve btriunpack eig gels gesv ifft irfft lstsq matrix_rank "
    "potrf potri potrs pstrf rfft solve symeig trtrs"
)
_SPACED, _REAL = ("linspace", "logspace"), ("int", "float")
_OLD_HABITS = (
    # 0-dim tensors
    "got 1 indices for a tensor of shape []",
    "too many indices for array: array is 0-dimensional",
    "cat: *is 0-dim",
    "Tensor doesn't define __round__",
    "KeyError: tensor(",
    "Tensor, got a LongTensor: convert it",
    "Tensor, got a IntTensor: convert it",
    # Variables and Functions
    "a 0-dim tensor can't be iterated over",
    "attribute 'volatile' of",
    "unexpected keyword argument 'retain_variables'",
    "has shape [], but its gradient has shape [1",
    "has shape [1*but its gradient has shape []",
    "that the gradient needs was modified in place",
    "an instance of a Function can't be called",
    "multinomial: *num_samples is missing",
    "normal: *means",
    # Integers and masks
    "div*result can't be stored in a *int",
    *(f"{name}: a float* result can't be stored in a *int" for name in ("add", "sub", "mul")),
    "indices must be int64 or int32, got float",
    "an index must be an int64*got float",
    "a mask must be a bool tensor, got uint8",
    "a mask is bool or floating-point, got *uint8",
    "index*a mask of shape *doesn't match shape",
    "can't subtract or negate with a bool tensor",
    "binary_cross_entropy*one dtype, got float* and int64",
    # Shapes
    "can't be viewed as *without a copy",
    "dot: expected two vectors",
    "binary_cross_entropy*the target's shape",
    "expected a target of shape*, 1]",
    "the target of shape [] differ in batch size",
    "margin_ranking_loss: expected tensors of one rank",
    "cosine_embedding_loss: *, 1]",
    "multi_margin_loss: expected a label*, 1]",
    "index assignment: an input partly overlaps",
    "scatter*doesn't fit in src's shape []",
    "cat: got (Tensor",
    "stack: got (Tensor",
    "cat: got (generator",
    # Names
    *(f"{name}: got ({start}, {end})" for name in _SPACED for start in _REAL for end in _REAL),
    "cuda: got (device_id=",
    "cuda: got (*async=",
    "ReduceLROnPlateau.__init__() got an unexpected keyword argument 'verbose'",
    "TensorDataset*'data_tensor'",
    "TensorDataset*'target_tensor'",
    "__init__(data_source)*object.__init__() takes exactly one argument",
    *(f"module 'gotensor' has no attribute '{name}'" for name in f"{_REMOVED} _six".split()),
    *(
        f"Tensor' object has no attribute '{name}'"
        for name in f"{_REMOVED} fft masked_copy masked_copy_ reinforce".split()
    ),
    "'module' object is not callable*.fft(",
    "Pass' object has no attribute 'next'",
    "No module named 'torch._six'",
    "stft: a real signal needs return_complex",
    "cuda() got an unexpected keyword argument 'device_id'",
    "the name of a submodule can't be empty or hold a dot",
    "train: expected True or False",
    "SyntaxError: *async=",
    "SyntaxError: *async =",
    # Checkpoints
    "A checkpoint that Python 2 wrote",
    "weights_only=False, or allow classes",
)


def _hint(message: str) -> str | None:
    def matches(patterns: tuple[str, ...]) -> bool:
        return any(all(part in message for part in pattern.split("*")) for pattern in patterns)

    if "`python -m gotensor --" in message:
        return None
    if matches(_NO_GPU):
        return _CUDA_ON_CPU
    return _LEGACY if not legacy._enabled and matches(_OLD_HABITS) else None


def hinted(message: str) -> str:
    """An error's message, and the flag that may cure it. Every error from Go passes through."""
    hint = _hint(message)
    return message if hint is None else f"{message}\n{hint}"


def add_hint(error: BaseException) -> None:
    """Note the flag on an error that ends the program, whoever raised it."""
    from traceback import format_exception

    if hint := _hint("".join(format_exception(error, limit=-1, chain=False))):
        error.add_note(hint)
