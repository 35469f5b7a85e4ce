"""The names, order and defaults of the parameters of what PyTorch writes in Python."""

import importlib
import inspect
import pkgutil

import torch

import gotensor

VARIADIC = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD


def module_pairs():
    yield "", gotensor, torch
    for found in pkgutil.walk_packages(gotensor.__path__, "gotensor."):
        path = found.name.removeprefix("gotensor")
        if "._" not in path:
            twin = f"torch{path}".replace("torch.vision", "torchvision")
            try:
                yield path, importlib.import_module(found.name), importlib.import_module(twin)
            except ImportError:
                continue


def callable_pairs():
    seen = set()
    for path, ours, theirs in module_pairs():
        for name in dir(ours):
            a, b = getattr(ours, name), getattr(theirs, name, None)
            if name.startswith("_") or not (callable(a) and callable(b)) or a is b or id(a) in seen:
                continue
            seen.add(id(a))
            yield f"{path}.{name}", a, b
            if inspect.isclass(a) and inspect.isclass(b):
                for member in dir(a):
                    c, d = getattr(a, member, None), getattr(b, member, None)
                    if not member.startswith("_") and callable(c) and callable(d):
                        key = getattr(c, "__func__", c), getattr(d, "__func__", d)
                        if key not in seen:
                            seen.add(key)
                            yield f"{path}.{name}.{member}", c, d


def parameters(function):
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [p for p in found if p.name not in ("self", "cls")]


def shown(default):
    """What two libraries' defaults must agree in. Enums and functions have only names in common."""
    if isinstance(default, int | float):
        return float(default)
    if isinstance(default, tuple | list):
        return list(default)
    if inspect.isfunction(default):
        return "a function"
    text = repr(default).split(" at 0x")[0].replace("gotensor", "torch").replace("._C.", ".")
    return text.replace("RedOpType", "ReduceOp")


def differences(ours, theirs):
    by_name = {p.name: p for p in ours}
    takes_any_keyword = any(p.kind is p.VAR_KEYWORD for p in ours)
    for place, wanted in enumerate(theirs):
        if wanted.kind in VARIADIC or wanted.name.startswith("_"):
            continue
        if (given := by_name.get(wanted.name)) is None:
            if not takes_any_keyword and wanted.kind is not wanted.POSITIONAL_ONLY:
                yield wanted.name
            continue
        misplaced = given.kind is given.KEYWORD_ONLY or ours.index(given) != place
        if (misplaced and wanted.kind is not wanted.KEYWORD_ONLY) or (
            wanted.default is not wanted.empty and shown(wanted.default) != shown(given.default)
        ):
            yield wanted.name


KNOWN = {
    # A call that passes these as PyTorch allows raises TypeError.
    "autograd.function.once_differentiable(fn)", "autograd.graph.Node.register_hook(fn)",
    "autograd.graph.Node.register_prehook(fn)", "cuda.Event(external)", "enable_grad(orig_func)",
    "distributions.CorrCholeskyTransform.log_abs_det_jacobian(intermediates)",
    "distributions.constraints.dependent_property.check(x)",
    "distributions.constraints.multinomial.check(x)", "nn.Sequential.extend(sequential)",
    "jit.RecursiveScriptModule(cpp_module)", "jit.TracedModule(id_set)", "jit.TracedModule(orig)",
    "multiprocessing.ProcessContext(error_files)", "onnx.export(args)", "onnx.export(kwargs)",
    "utils.checkpoint.CheckpointFunction.forward(run_function)", "vision.models.Weights(meta)",
    "vision.datasets.utils.download_url(max_redirect_hops)", "vision.models.list_models(exclude)",
    "vision.models.list_models(include)", "vision.models.list_models(module)",
    "fx.Graph(tracer_extras)", "fx.Interpreter.run(enable_io_processing)", "fx.Proxy(tracer)",
    "fx.Tracer(param_shapes_constant)", "fx.Tracer.create_proxy(proxy_factory_fn)",
    "fx.graph.PythonCode(globals)",
    # These are taken only by name. In PyTorch they follow private or unsupported parameters.
    "jit.trace(example_kwarg_inputs)", "jit.trace_module(example_inputs_is_kwarg)",
    "nn.parallel.DistributedDataParallel(forward_sync_buffers)",
    # A download runs no code by default, and messages are gotensor's own.
    "hub.load_state_dict_from_url(weights_only)", "nn.GRU.check_hidden_size(msg)",
}  # fmt: skip


def test_signatures_differ_only_where_that_is_known():
    found, compared = set(), 0
    for path, *pair in callable_pairs():
        # Native methods have no signature but their docstring's, which is often wrong.
        if not any(map(inspect.ismethoddescriptor, pair)):
            ours, theirs = map(parameters, pair)
            if ours is not None and theirs is not None:
                compared += 1
                found |= {f"{path[1:]}({name})" for name in differences(ours, theirs)}
    assert compared > 1500
    assert found <= KNOWN, sorted(found - KNOWN)
