"""`utils.benchmark`, on a clock that the timed statement itself advances."""

import pickle

import pytest

import gotensor
from gotensor.utils.benchmark import Compare, Measurement, TaskSpec, Timer


def timer(**options):
    now, threads = [0.0], set()
    statement = """
        now[0] += step
        threads.add(torch.get_num_threads())
    """
    names = {"now": now, "threads": threads}
    return Timer(
        statement, "step = 2**-10", timer=lambda: now[0], globals=names, **options
    ), threads


def test_a_timer_gives_the_time_of_one_run_on_its_threads():
    (timed, threads), before = timer(num_threads=3), gotensor.get_num_threads()
    blocks = []
    results = timed.timeit(7), timed.blocked_autorange(lambda *block: blocks.append(block), 0.1)
    assert [each.median for each in (*results, timed.adaptive_autorange())] == [2**-10] * 3
    assert len(blocks) == len(results[1].times) and 0.1 <= sum(results[1].raw_times) < 0.11
    assert (threads, gotensor.get_num_threads()) == ({3}, before)
    with pytest.raises(NotImplementedError):
        Timer(language="cpp")


def test_a_measurement_sums_up_its_blocks():
    task = TaskSpec("x + 1", "pass", label="add", sub_label="small")
    result = pickle.loads(pickle.dumps(Measurement(1000, [1, 2, 3, 4, 10], task)))
    assert (result.median, result.mean, result.iqr) == pytest.approx((3e-3, 4e-3, 2e-3))
    assert (result.title, result.label, result.has_warnings) == ("add: small", "add", True)
    assert "Median: 3.00 ms" in repr(result) and "(2.00 to 4.00)" in repr(result)
    assert [len(each.times) for each in Measurement.merge([result, result])] == [10]


def test_compare_lays_out_rows_and_columns():
    def measured(row, column, seconds, threads=1):
        return Measurement(1, [seconds], TaskSpec("", "", "", "dot", row, column, None, threads))

    table = Compare([measured("big", "mul", 4e-3, 2), measured("small", "mul", 2.5e-6)])
    table.extend_results([measured("small", "bmm", 21e-6)])
    assert [line.rstrip() for line in str(table).splitlines()] == [
        "[------------ dot ------------]",
        "             |     mul  |   bmm",
        "1 threads: --------------------",
        "      small  |     2.5  |  21.0",
        "2 threads: --------------------",
        "      big    |  4000.0  |",
        "",
        "Times are in microseconds (us).",
    ]
    table.colorize(rowwise=True)
    table.trim_significant_figures()
    assert "\033[31m\033[1m 20\033[0m" in str(table)
