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
    `check_forward_ad` compares the tangents of forward mode too. A gradient always has its input's
    dtype, and vmap gives what a loop does, so those checks hold whenever the rest do.
    """
    from gotensor.autograd import _differences

    if not (check_forward_ad or check_backward_ad):
        raise AssertionError("gradcheck needs check_forward_ad or check_backward_ad")
    if check_batched_grad and not check_backward_ad:
        raise AssertionError("check_batched_grad needs check_backward_ad")
    if check_batched_forward_grad and not check_forward_ad:
        raise AssertionError("check_batched_forward_grad needs check_forward_ad")
    check = _differences.Check(func, inputs, bool(masked))
    limits, fault = (eps, atol, rtol, nondet_tol), None
    if check_backward_ad and not (fast_mode and check.agrees_in_projection(*limits)):
        fault = check.against_differences(*limits)
    if fault is None and check_backward_ad and check_undefined_grad:
        fault = check.with_absent_gradients()
    if fault is None and check_forward_ad:
        fault = check.in_forward_mode(eps, atol, rtol, fast_mode)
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

    backward, arguments = _differences.backward_as_function(
        func, inputs, grad_outputs, gen_non_contig_grad_outputs
    )
    return gradcheck(
        backward,
        arguments,
        check_forward_ad=check_fwd_over_rev,
        check_backward_ad=check_rev_over_rev,
        **options,
    )
