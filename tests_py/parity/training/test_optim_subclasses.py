"""Programs that subclass optimizers and schedulers, beside PyTorch."""

import pytest

from parity.support.side_by_side import compare


def optimizer_of(library):
    return library.optim.SGD([library.ones(1, requires_grad=True)], 1.0, 0.9)


def rates_for(scheduler, metrics):
    return [(scheduler.step(metric), scheduler.get_last_lr())[1] for metric in metrics]


@pytest.mark.parametrize("name", ["SGD", "Adam"])
def test_an_optimizers_own_private_methods_leave_its_step_alone(name):
    def run(library):
        class Logged(getattr(library.optim, name)):
            def _update(self, *args):
                raise AssertionError("only the program calls this")

            _update_all = _update_group = _update

        parameter = library.randn(2)
        parameter.grad = library.randn(2)
        Logged([parameter], 0.1).step()
        return parameter

    compare(run)


def test_a_scheduler_keeps_its_own_private_attributes():
    def run(library):
        class Listed(library.optim.lr_scheduler._LRScheduler):
            def __init__(self, optimizer):
                self._rates = [0.5, 0.25]
                super().__init__(optimizer)

            def get_lr(self):
                return [self._rates[self.last_epoch]]

        scheduler = Listed(optimizer_of(library))
        scheduler.optimizer.step()
        scheduler.step()
        return scheduler.get_last_lr(), sorted(scheduler.state_dict())

    compare(run)


def test_a_plateau_runs_the_overrides_of_its_steps():
    def run(library):
        calls = []

        class Restarting(library.optim.lr_scheduler.ReduceLROnPlateau):
            def _init_is_better(self, mode, threshold, threshold_mode):
                calls.append((mode, threshold, threshold_mode))
                super()._init_is_better("max", threshold, threshold_mode)

            def _is_better(self, a, best):
                return super()._is_better(a - 1, best)

            def _reduce_lr(self, epoch):
                calls.append(epoch)
                super()._reduce_lr(epoch)
                self._reset()

            def _reset(self):
                calls.append("reset")
                super()._reset()

        scheduler = Restarting(optimizer_of(library), factor=0.5, patience=1, min_lr=0.2)
        rates = rates_for(scheduler, [1, 3, 3.5, 3.9, 2, 2, 2, 5, 7, 1, 1])
        scheduler.load_state_dict(scheduler.state_dict())
        return rates, calls, sorted(scheduler.state_dict().items())

    compare(run)


def test_a_plateau_leaves_the_name_is_better_to_its_subclasses():
    def run(library):
        class Strict(library.optim.lr_scheduler.ReduceLROnPlateau):
            def is_better(self, a, best):
                return False

        return rates_for(Strict(optimizer_of(library), factor=0.5, patience=0), [5, 4.5, 6])

    compare(run)


@pytest.mark.parametrize("strategy", ["cos", "linear"])
def test_one_cycle_runs_the_overrides_of_its_curves(strategy):
    def run(library):
        base = library.optim.lr_scheduler.OneCycleLR

        class Late(base):
            def _annealing_cos(self, start, end, pct):
                return super()._annealing_cos(start, end, pct**2)

            @staticmethod
            def _annealing_linear(start, end, pct):
                return base._annealing_linear(start=start, end=end, pct=pct**3)

        optimizer = optimizer_of(library)
        scheduler, values = Late(optimizer, 1.0, 10, anneal_strategy=strategy), []
        for _ in range(9):
            optimizer.step()
            scheduler.step()
            values += [optimizer.param_groups[0][option] for option in ("lr", "momentum")]
        return library.tensor(values)

    compare(run)


@pytest.mark.parametrize("search", [None, "strong_wolfe"])
def test_lbfgs_runs_the_overrides_of_its_steps(search):
    def run(library):
        calls = set()

        class Bounded(library.optim.LBFGS):
            def _gather_flat_grad(self):
                return super()._gather_flat_grad().index_fill(0, library.tensor([0]), 0)

            def _add_grad(self, step_size, update):
                super()._add_grad(step_size, update)
                self._params[1].clamp_(max=2.5)

            def _clone_param(self):
                calls.add("clone")
                return super()._clone_param()

            def _set_param(self, params_data):
                calls.add("set")
                super()._set_param(params_data)

        parameters = [library.randn(n, dtype=library.float64, requires_grad=True) for n in (3, 2)]
        optimizer = Bounded(parameters, 0.5, 3, line_search_fn=search)
        optimizer._params = parameters

        def closure():
            optimizer.zero_grad()
            loss = sum((parameter - 3).pow(4).sum() for parameter in parameters)
            loss.backward()
            return loss

        optimizer.step(closure)
        return parameters, optimizer._numel(), sorted(calls)

    compare(run)
