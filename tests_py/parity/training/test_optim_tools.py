"""What programs build their own optimizers from, beside PyTorch's."""

import importlib

import pytest

from parity.support.side_by_side import compare


@pytest.mark.parametrize(
    "call",
    [
        "add(a, b, alpha=2)",
        "add_(a, 1)",
        "sub_(a, [1, 2])",
        "mul_(a, b[0][0])",
        "div(a, b)",
        "addcmul_(a, b, b, 0.5)",
        "addcmul(a, b, b, value=2)",
        "addcdiv_(a, b, b, [1, 2])",
        "addcdiv(a, b, b, b[0][:2])",
        "lerp_(a, b, 0.1)",
        "lerp(a, b, weight=0.1)",
        "maximum_(a, b)",
        "minimum(a, 0.5)",
        "norm(a)",
        "norm(a, ord=1)",
        "pow(2, a)",
        "sqrt(a)",
        "copy_(a, b)",
        "zero_(a)",
    ],
)
def test_foreach_functions_agree(call):
    def run(library):
        a, b = ([library.rand(3), library.rand(2, 2)] for _ in range(2))
        return eval(f"library._foreach_{call}"), a, b

    compare(run)


def test_hooks_run_in_order_and_can_edit():
    def run(library):
        module, seen = importlib.import_module(f"{library.__name__}.optim.optimizer"), []
        x = library.ones(2, requires_grad=True)
        optimizer = library.optim.AdamW([x], lr=0.1)

        def note(name):
            return lambda *given: seen.append((name, len(given), x.tolist()))

        def with_closure(optimizer, args, kwargs):
            return args, {"closure": lambda: x.sum().backward() or 3}

        optimizer.register_step_pre_hook(with_closure)
        for event in ("step", "state_dict", "load_state_dict"):
            for moment in ("pre", "post"):
                getattr(optimizer, f"register_{event}_{moment}_hook")(note(event + moment))
        optimizer.register_state_dict_pre_hook(note("first"), prepend=True)
        optimizer.register_state_dict_post_hook(lambda _, saved: saved | {"more": 1})
        with (
            module.register_optimizer_step_pre_hook(note("before all")),
            module.register_optimizer_step_post_hook(note("after all")),
        ):
            loss = optimizer.step()
        optimizer.step()
        optimizer.load_state_dict(saved := optimizer.state_dict())
        return loss, sorted(saved), [(*event, library.tensor(at).numpy()) for *event, at in seen]

    compare(run)
