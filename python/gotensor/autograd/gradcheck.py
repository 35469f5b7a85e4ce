"""Checks gradients against finite differences."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

__all__ = ["GradcheckError", "gradcheck", "gradgradcheck"]


class GradcheckError(RuntimeError):
    """A function's gradients are wrong."""


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Compare the Jacobians of `func(*inputs)` with central differences of step `eps`.

    The inputs that require grad should be float64 or complex128. Two backward passes must also
    agree to `nondet_tol`, and with `check_undefined_grad` absent gradients must count as zeros.
    A failure raises GradcheckError, or returns False if not `raise_exception`.

    `fast_mode` compares a random projection of each Jacobian, and the whole only if that differs.
    A gradient always has its input's dtype, and a batched one is a loop of plain ones, so those
    two checks hold whenever the rest do.
    """
    from gotensor.autograd import _differences

    if check_forward_ad or check_batched_forward_grad or not check_backward_ad:
        raise NotImplementedError(
            "gradcheck has no forward mode: check_forward_ad and check_batched_forward_grad "
            "must be False, and check_backward_ad True"
        )
    check = _differences.Check(func, inputs, bool(masked))
    limits, fault = (eps, atol, rtol, nondet_tol), None
    if not (fast_mode and check.agrees_in_projection(*limits)):
        fault = check.against_differences(*limits)
    if fault is None and check_undefined_grad:
        fault = check.with_absent_gradients()
    if fault and raise_exception:
        raise GradcheckError(fault)
    return fault is None


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    gen_non_contig_grad_outputs: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    **options: Any,
) -> bool:
    """Run `gradcheck`, with its options, on the backward pass of `func(*inputs)`.

    That pass is a function of the inputs and of `grad_outputs`, which are random by default.
    """
    from gotensor.autograd import _differences

    if check_fwd_over_rev or not check_rev_over_rev:
        raise NotImplementedError(
            "gradgradcheck has no forward mode: check_fwd_over_rev must be False, "
            "and check_rev_over_rev True"
        )
    backward, arguments = _differences.backward_as_function(
        func, inputs, grad_outputs, gen_non_contig_grad_outputs
    )
    return gradcheck(backward, arguments, **options)
