"""The profiler: which events it has, how they nest, and what it writes."""

import gzip
import json
import threading

import pytest

import gotensor as T
from gotensor import nn
from gotensor.profiler import (
    ProfilerActivity,
    profile,
    record_function,
    schedule,
    tensorboard_trace_handler,
)


def by_key(run, **options):
    return {event.key: event for event in run.key_averages(**options)}


def path_to(event):
    return [*(path_to(event.cpu_parent) if event.cpu_parent else []), event.name]


def test_operators_backward_steps_and_labels_nest():
    layer, x = nn.Linear(8, 2), T.randn(4, 8)
    optimizer = T.optim.SGD(layer.parameters(), 0.1)
    with profile(record_shapes=True, with_flops=True) as run:
        with record_function("forward"):
            loss = layer(x).relu_().sum()
        loss.backward()
        optimizer.step()
    events = {event.name: event for event in run.events()}
    product = events["aten::addmm"]
    assert path_to(product) == ["forward", "aten::linear", "aten::addmm"]
    assert (product.input_shapes, product.flops) == ([[2], [4, 8], [8, 2], [], []], 128)
    node = "autograd::engine::evaluate_function: AddmmBackward0"
    assert path_to(events["aten::mm"]) == [node, "AddmmBackward0", "aten::mm"]
    assert {"aten::relu_", "Optimizer.step#SGD.step", "torch::autograd::AccumulateGrad"} < {*events}
    outermost = sum(event.cpu_time_total for event in run.events() if not event.cpu_parent)
    assert run.events().self_cpu_time_total == pytest.approx(outermost)


def test_memory_is_what_an_event_left_allocated():
    x = T.ones(1024)
    with profile(profile_memory=True) as run:
        with record_function("kept"):
            kept = x * 2
        with record_function("dropped"):
            (x * 2).sum().item()
    sums = by_key(run)
    assert (sums["kept"].cpu_memory_usage, sums["kept"].self_cpu_memory_usage) == (4096, 0)
    assert (sums["aten::mul"].cpu_memory_usage, sums["dropped"].cpu_memory_usage) == (8192, 0)
    assert "8.00 KB" in run.key_averages().table() and kept.numel() == 1024


def test_the_table_is_sorted_limited_and_grouped():
    with profile(record_shapes=True, with_stack=True) as run:
        for size in (2, 2, 3):
            T.ones(size).exp()
        T.zeros(1)
    sums = run.key_averages(group_by_input_shape=True)
    assert [(e.input_shapes, e.count) for e in sums if e.key == "aten::exp"] == [
        ([[2]], 2),
        ([[3]], 1),
    ]
    lines = run.key_averages().table(sort_by="count", row_limit=2).splitlines()
    assert lines[1].split()[:4] == ["Name", "Self", "CPU", "%"]
    assert [line.split()[-1] for line in lines[3:5]] == ["3", "3"]
    assert len(lines) == 7 and lines[-1].startswith("Self CPU time total: ")
    assert __file__ in by_key(run, group_by_stack_n=1)["aten::exp"].stack[0]


@pytest.mark.parametrize("accumulates", [False, True])
def test_a_schedule_records_its_active_steps(accumulates):
    traces = []

    def ready(run):
        traces.append([e.trace_name for e in run.events() if e.name == "ProfilerStep*"])

    plan = schedule(skip_first=1, wait=1, warmup=1, active=2, repeat=2)
    with profile(schedule=plan, on_trace_ready=ready, acc_events=accumulates) as run:
        for _ in range(12):
            T.ones(1)
            run.step()
    first, second = ([f"ProfilerStep#{n}" for n in steps] for steps in ((3, 4), (7, 8)))
    assert traces == [first, first * accumulates + second]
    starts = [e.time_range.start for e in run.events() if e.name == "aten::ones"]
    assert len(starts) == 2 + 2 * accumulates and starts == sorted(starts)


def test_a_loop_that_ends_before_its_active_steps_has_no_events():
    with profile(schedule=schedule(wait=1, warmup=1, active=1)) as run:
        run.step()
    assert run.events() == [] and run.key_averages().table() == ""


def test_a_chrome_trace_keeps_labels_as_text(tmp_path):
    label = 'a "label"\n\\ é'
    with profile(on_trace_ready=tensorboard_trace_handler(tmp_path / "logs", "w", True)) as run:
        run.add_metadata("note", label)
        with record_function(label):
            T.ones(2)
    [path] = (tmp_path / "logs").glob("w.*.pt.trace.json.gz")
    trace = json.loads(gzip.decompress(path.read_bytes()))
    outer, inner = (mark for mark in trace["traceEvents"] if mark["ph"] == "X")
    assert (outer["name"], inner["name"], trace["note"]) == (label, "aten::ones", label)
    assert outer["ts"] <= inner["ts"] and inner["dur"] <= outer["dur"]


def test_an_error_another_thread_and_a_second_profile_leave_the_profile_sound():
    with T.autograd.profiler.profile() as run:
        with pytest.raises(RuntimeError, match="multiplied"):
            T.ones(2, 3).mm(T.ones(2, 3))
        with pytest.raises(RuntimeError, match="already"), profile():
            pass
        thread = threading.Thread(target=lambda: T.zeros(1))
        thread.start()
        thread.join()
        T.vmap(T.sin)(T.ones(2, 3))
    assert {key: event.count for key, event in by_key(run).items()} == {
        "aten::ones": 3,
        "aten::sin": 1,
    }
    assert not T.autograd._profiler_enabled()


def test_a_loaders_worker_is_not_profiled():
    loader = T.utils.data.DataLoader(
        [0], num_workers=1, collate_fn=lambda _: T._C._profile_open("label")
    )
    with profile():
        assert list(loader) == [-1] and T._C._profile_open("label") >= 0


def test_a_gpus_times_come_from_events(cuda, tmp_path):
    x = T.ones(64, 64, device=cuda)
    run = profile(activities=[ProfilerActivity.CUDA], profile_memory=True)
    with run, record_function("both"):
        kept = x.mm(x)
        T.ones(2).exp()
    sums = by_key(run)
    assert sums["both"].device_time_total == sums["aten::mm"].device_time_total > 0
    assert sums["aten::exp"].device_time_total == 0
    assert sums["aten::mm"].device_memory_usage == 4 * kept.numel()
    assert "Self CUDA time total" in run.key_averages().table(sort_by="cuda_time_total")
    run.export_chrome_trace(tmp_path / "trace.json")
    marks = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    [kernel] = (mark for mark in marks if mark.get("cat") == "kernel")
    assert kernel["name"] == "aten::mm" and kernel["tid"] not in (0, marks[0]["tid"])


def test_recording_can_pause():
    x = T.ones(2)
    config = T._C._profiler._ExperimentalConfig(verbose=True)
    with profile(experimental_config=config, custom_trace_id_callback=lambda: "first") as run:
        x[0]
        run.toggle_collection_dynamic(False, [ProfilerActivity.CPU])
        with record_function("unseen"):
            x.cos()
        run.toggle_collection_dynamic(True, [ProfilerActivity.CPU])
        x.sin()
    assert [event.name for event in run.events()] == ["aten::select", "aten::sin"]
    assert run.get_trace_id() == "first"


def test_a_loader_and_a_function_have_labels():
    class Wave(T.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x.sin()

    with profile() as run:
        for batch in T.utils.data.DataLoader([T.ones(2)]):
            Wave.apply(batch)
    paths = [path_to(event) for event in run.events()]
    assert ["enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", "aten::stack"] in paths
    assert ["Wave", "aten::sin"] in paths
