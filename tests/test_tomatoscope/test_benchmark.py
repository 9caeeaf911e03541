import pytest

from tomatoscope import benchmark


def test_a_case_and_its_stock_peer_are_measured():
    cases = benchmark.plan(["sg-rtdetr-nano"], benchmark.Case("", device="cpu", batch=2, seconds=0.1))[:2]
    *_, (ours, stock) = benchmark.run(cases)
    assert (ours["weights"], stock["weights"], stock["parameters_m"], stock["objects"]) == (
        "trained",
        "untrained",
        20.1,
        40,
    )
    assert set(benchmark.COLUMNS) - set(ours) == {"error"}
    assert 0 < ours["gflops"] < stock["gflops"]


def test_a_case_that_fails_says_why():
    *_, (row,) = benchmark.run([benchmark.Case("sg-rtdetr-nano", runtime="torch", precision="int8")])
    assert "int8 needs the OpenVINO runtime" in row["error"]
    with pytest.raises(ValueError, match="no model"):
        benchmark.plan(["other"], benchmark.Case(""))
