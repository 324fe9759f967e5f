"""The `anywave` command: devices, conv, bench, explain and selftest."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

SMALL = "conv -n 2 -c 8 -k 8 -H 9 -W 9 -i 1"
REPORTED = Path(__file__).resolve().parents[1] / "suites/reported.txt"


@pytest.fixture
def anywave(build):
    def run(arguments, status=0, device="cpu", **options):
        command = [build / "anywave", *shlex.split(arguments)]
        command += ["--device", device] if device else []
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


def objects(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_devices_says_why_a_driver_is_absent(anywave):
    devices = objects(anywave("devices --json", device=None))
    assert {device["backend"] for device in devices} == {"cpu", "cuda", "hip"}
    assert devices[0]["device"] == "cpu"
    assert devices[0]["processors"] >= 1
    assert all(device["present"] or device["error"] for device in devices)


def test_conv_gives_an_object_for_each_pass(anywave):
    results = objects(anywave(f"{SMALL} --json"))
    assert [result["pass"] for result in results] == ["fwd", "dgrad", "wgrad"]
    for result in results:
        assert (result["device"], result["source"]) == ("cpu", "heuristic")
        assert result["verified"] is True
        assert result["ms"] > 0
        assert result["workspace"] >= 0
        assert 0 < result["bound_used"] <= 1


def test_an_unchecked_run_is_not_called_verified(anywave):
    (result,) = objects(anywave(f"{SMALL} -F 1 -V 0 --json"))
    assert (result["verified"], result["compared"]) == (None, 0)
    assert "unchecked" in anywave(f"{SMALL} -F 1 -V 0").stdout


@pytest.mark.parametrize("quote", ["", "'"])
def test_a_line_of_a_log_works_whole(anywave, quote):
    line = f"MIOpen: Command [LogCmdConvolution] ./bin/MIOpenDriver {SMALL} -F 2 -t 1 -S 0"
    (result,) = objects(anywave(f"{quote}{line}{quote} --json"))
    assert (result["pass"], result["verified"]) == ("dgrad", True)


def test_a_sweep_runs_what_explain_offers(anywave):
    verdicts = objects(anywave(f"explain {SMALL} -F 1 --json"))
    offered = [(v["solver"], v["config"]) for v in verdicts if v["applicable"]]
    assert all(v["applicable"] or v["reason"] for v in verdicts)
    swept = objects(anywave(f"{SMALL} -F 1 --sweep --packed --json"))
    assert [(result["solver"], result["config"]) for result in swept] == offered
    assert all(r["verified"] and r["source"] == "forced" and r["estimate_ms"] for r in swept)

    least = min(result["estimate_ms"] for result in swept)
    near = objects(anywave(f"{SMALL} -F 1 --sweep --within 1 --json"))
    assert {result["estimate_ms"] for result in near} == {least}

    (chosen,) = [v for v in verdicts if v["chosen"]]
    (result,) = objects(anywave(f"{SMALL} -F 1 --json"))
    assert (result["solver"], result["config"]) == (chosen["solver"], chosen["config"])


def test_bench_overrides_each_line_and_goes_on_after_a_bad_one(anywave):
    lines = f"{SMALL} -V 0  # first\nconv -H 2\n\n{SMALL} -I NCHW\n"
    done = anywave("bench --layout last - -F 1 -V 1 --dtype bf16 --json", status=2, input=lines)
    first, bad, last = objects(done)
    assert (first["comment"], bad["line_number"], last["line_number"]) == ("first", 2, 4)
    assert "would be 0" in bad["error"]
    assert "-:2: the output size" in done.stderr
    for result in (first, last):
        assert result["verified"]
        assert result["line"].startswith("convbfp16")
        assert "--in_layout NHWC" in result["line"]


def test_every_reported_problem_passes(anywave, device):
    refused, *results = objects(anywave(f"bench {REPORTED} -V 1 -i 1 --json", 2, device))
    assert "output size along spatial axis 0 would be 0" in refused["error"]
    assert len(results) == 21
    assert [result["line"] for result in results if not result["verified"]] == []


def test_selftest_reaches_every_solver(anywave, tmp_path):
    report = tmp_path / "report.jsonl"
    done = anywave(f"selftest --seconds 0 -o {report} --json")
    assert report.read_text() == done.stdout
    heading, *rest, verdict = objects(done)
    assert heading["anywave"] in anywave("--version").stdout
    assert verdict == {"selftest": "passed", "complete": False}
    solvers = {v["solver"] for v in objects(anywave(f"explain {SMALL} --json"))}
    assert {row["summary"] for row in rest if "summary" in row} == solvers
    assert {row["solver"] for row in rest if row.get("verified")} == solvers


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "usage: anywave COMMAND"),
        ("frobnicate", 2, 'no command "frobnicate"'),
        ("convfp8 -n 1", 2, "convfp16, convbfp16"),
        ("conv -n", 2, "-n needs a value"),
        ("conv --device tpu", 2, '"tpu" is not a device'),
        ("conv --device cuda:99", 1, "anywave: "),
        ("conv --seed x", 2, '--seed is "x"'),
        (f"{SMALL} -S absent", 2, 'no solver named "absent"'),
        ("conv -n 1000000000000 -F 1", 1, "2^40 elements"),
        ("bench", 2, "needs a file"),
        ("bench absent.txt", 2, "absent.txt"),
        ("explain", 2, "needs a line"),
        ("devices extra", 2, 'does not take "extra"'),
        ("selftest -o absent/report", 1, "cannot write absent/report"),
    ],
)
def test_mistakes_get_a_message_and_a_status(anywave, arguments, status, message):
    assert message in anywave(arguments, status, device=None).stderr


def test_every_command_has_help(anywave):
    listed = anywave("--help").stdout.split("\n\n")[1].splitlines()
    assert len(listed) >= 11
    for name in (line.split()[0] for line in listed):
        assert anywave(f"{name} --help").stdout.startswith(f"usage: anywave {name}")
