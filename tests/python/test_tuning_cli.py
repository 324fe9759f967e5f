"""The commands tune, warm, db, config and log, as a user runs them."""

import json
import os
import pty
import shlex
import subprocess

import pytest

LAYER = "conv -n 1 -c 8 -H {0} -W {0} -k 16 -y 3 -x 3 -p 1 -q 1 -F 1"
SMALL = LAYER.format(12)
OTHER = "convfp16 -n 2 -c 4 -H 9 -W 9 -k 4 -y 1 -x 1 -F 2"
MIOPEN = "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver {} -t 1\n"


@pytest.fixture
def anywave(build, tmp_path):
    def run(words, status=0, stderr=subprocess.PIPE, **variables):
        environment = {
            "HOME": str(tmp_path),
            "PATH": os.environ["PATH"],
            "ANYWAVE_DEVICE": "cpu",
            "ANYWAVE_THREADS": "1",
            "ANYWAVE_SYSTEM_DB_PATH": "off",
        }
        result = subprocess.run(
            [build / "anywave", *shlex.split(words)],
            cwd=tmp_path,
            env=environment | variables,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            check=False,
        )
        assert result.returncode == status, result.stderr
        if "--json" in words:
            result.objects = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return run


def source(anywave, line, **variables):
    return anywave(f"{line} -i 1 --json", **variables).objects[0]["source"]


def test_the_modes_as_miopen_names_them(anywave):
    assert source(anywave, SMALL) == "heuristic"
    assert source(anywave, SMALL, MIOPEN_FIND_MODE="1") == "search"
    assert source(anywave, SMALL, MIOPEN_FIND_MODE="1", MIOPEN_FIND_ENFORCE="2") == "user-db"
    assert source(anywave, f"{SMALL} -s 1", MIOPEN_FIND_ENFORCE="DB_UPDATE") == "search"
    assert source(anywave, LAYER.format(31)) == "user-db"
    assert source(anywave, SMALL, MIOPEN_FIND_ENFORCE="5") == "heuristic"
    assert source(anywave, SMALL) == "heuristic"


def test_tune_searches_each_problem_of_a_log_once(anywave, tmp_path):
    log = "".join(MIOPEN.format(line) + "step 1/20\n" for line in (SMALL, OTHER, SMALL))
    (tmp_path / "miopen.log").write_text(log, encoding="utf-16", newline="\r\n")
    first = anywave("tune miopen.log --json").objects
    assert [row["source"] for row in first] == ["search", "search"]
    assert "0 searched, 2 known already" in anywave("tune miopen.log").stdout
    ranked = [r for r in anywave("tune miopen.log --all --json").objects if r["pass"] == "fwd"]
    assert len(ranked) > 1
    assert ranked[0]["ms"] == first[0]["ms"] == min(row["ms"] for row in ranked)
    assert "2 searched" in anywave("tune miopen.log --again").stdout


def test_tune_goes_on_past_a_bad_line_and_draws_a_bar(anywave, tmp_path):
    (tmp_path / "list").write_text(f"conv -n many\n{SMALL}\n")
    terminal, line = pty.openpty()
    assert len(anywave("tune list --json", status=2, stderr=line).objects) == 1
    shown = os.read(terminal, 4096).decode()
    os.close(terminal)
    os.close(line)
    assert "list:1:" in shown
    assert "] 0/1" in shown


def test_rows_travel_by_export_and_import(anywave, tmp_path):
    source(anywave, f"{SMALL} -s 1")
    (row,) = anywave("db list --json").objects
    assert anywave("db export 'shared rows/anywave.db' --json").objects[0]["rows"] == 1
    anywave("db clean")
    assert anywave("db list --json").objects == []
    assert source(anywave, SMALL, ANYWAVE_SYSTEM_DB_PATH="shared rows") == "system-db"
    anywave("db import 'shared rows/anywave.db'")
    assert anywave("db list --json").objects == [row]
    (tmp_path / "listing").write_text(anywave("db list").stdout)
    assert anywave("log listing --json").objects[0]["solver"] == row["solver"]
    assert "db export" in anywave("db import listing", status=2).stderr


def test_a_corrupt_database_costs_one_warning(anywave, tmp_path):
    (tmp_path / "anywave.db").write_text("not a database " * 100)
    result = anywave(f"{SMALL} -F 0 -s 1 --json", ANYWAVE_USER_DB_PATH=".")
    assert [row["verified"] for row in result.objects] == [True] * 3
    assert len(result.stderr.splitlines()) == 1
    assert (tmp_path / "anywave.db.corrupt-1").read_text().startswith("not a database")


def test_a_limit_on_file_size_costs_one_warning(build, tmp_path):
    result = subprocess.run(
        ["sh", "-c", f'ulimit -f 1; exec "$0" {SMALL} -s 1 --device cpu', build / "anywave"],
        env={"HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "verified" in result.stdout
    assert len(result.stderr.splitlines()) == 1


def test_config_shows_origins_and_writes_the_file(anywave, tmp_path):
    anywave("config set find_mode Hybrid")
    anywave("config set workspace_limit=512M")
    variables = {"MIOPEN_GEMM_ENFORCE_BACKEND": "5", "ROCBLAS_TENSILE_LIBPATH": "/kernels"}
    shown = {row["name"]: row for row in anywave("config --json", **variables).objects}
    assert {name: (shown[name]["value"], shown[name]["origin"]) for name in shown}.items() >= {
        "find_mode": ("hybrid", "file"),
        "workspace_limit": ("536870912", "file"),
        "gemm_backend": ("blaslt", "miopen"),
        "threads": ("1", "environment"),
        "find_enforce": ("none", "default"),
        "ROCBLAS_TENSILE_LIBPATH": ("/kernels", "environment"),
    }.items()
    assert shown["user_db_path"]["file"] == str(tmp_path / ".cache/anywave/anywave.db")
    assert "normal, fast or hybrid" in anywave("config set find_mode quick", status=2).stderr
    assert "ANYWAVE_LOG" in anywave("config", status=2, ANYWAVE_LOG="loud").stderr
    anywave("config unset find_mode")
    assert (tmp_path / ".config/anywave/settings.conf").read_text() == "workspace_limit = 512M\n"


def test_a_logged_line_reproduces_its_problem(anywave):
    line = f"{SMALL} --layout last -b 1 --activation relu --pad_fill reflect -i 3"
    first = anywave(f"{line} --json", ANYWAVE_LOG="info")
    (logged,) = first.stderr.splitlines()
    command = " ".join(shlex.split(logged, comments=True)[1:])
    (again,) = anywave(f"{command} --json").objects
    assert again["line"] == first.objects[0]["line"]
    assert f"solver={again['solver']} config={again['config']} source=heuristic" in logged


def test_log_tabulates_by_time_and_count(anywave, tmp_path):
    ours = f"anywave {SMALL} # ms=1\nanywave {OTHER} # ms=5 estimated\nanywave {SMALL} # ms=2\n"
    (tmp_path / "ours").write_text(ours)
    rows = anywave("log ours --json").objects
    assert [(r["count"], r["ms"], r["total_ms"], r["estimated"]) for r in rows] == [
        (1, 5, 5, True),
        (2, 1.5, 3, False),
    ]
    (tmp_path / "theirs").write_text("".join(map(MIOPEN.format, (OTHER, SMALL, SMALL))))
    rows = anywave("log theirs --json").objects
    assert [(row["count"], row["ms"]) for row in rows] == [(2, None), (1, None)]
    assert all(row["ms"] > 0 for row in anywave("log theirs --time --json").objects)
    (tmp_path / "commas").write_text(f"{SMALL} # ms=1,5\n")
    assert "commas:1: ms=1,5" in anywave("log commas", status=2).stderr


def test_log_compares_two_logs(anywave, tmp_path):
    (tmp_path / "a").write_text(f"{SMALL} # ms=8\n{OTHER} # ms=1\n")
    (tmp_path / "b").write_text(f"{OTHER} # ms=2\n{LAYER.format(5)} # ms=1\n{SMALL} # ms=1\n")
    assert [row["ratio"] for row in anywave("log a b --json").objects] == [8, 0.5, None]
    assert "on 2 problems: geometric mean 2.000, worst 8.000" in anywave("log a b").stdout


def test_warm_has_nothing_to_do_on_the_cpu(anywave):
    assert anywave("warm --json").objects[0]["kernels"] == 0
    assert "sm_90" in anywave("warm --target sm_1", status=2).stderr


@pytest.fixture
def simulated(build):
    library = build / "libstandin.so"
    if not library.exists():
        pytest.skip("the simulator is not built")
    variables = {f"ANYWAVE_{part}_LIBRARY": str(library) for part in ("CUDA", "NVRTC")}
    return variables | {"SIM_DEVICES": "sm_80", "ANYWAVE_DEVICE": "auto"}


def test_a_warmed_folder_serves_a_machine_with_no_compiler(anywave, tmp_path, simulated):
    (tmp_path / "list").write_text(SMALL)
    assert anywave("warm list --target sm_80 -o carried --json", **simulated).objects[0]["kernels"]
    there = simulated | {"ANYWAVE_NVRTC_LIBRARY": "/absent", "ANYWAVE_SYSTEM_DB_PATH": "carried"}
    (result,) = anywave(f"{SMALL} -i 1 --json", **there).objects
    assert (result["device"], result["verified"]) == ("cuda:0", True)


def test_an_absent_gemm_library_costs_one_warning(anywave, simulated):
    variables = simulated | {"ANYWAVE_CUBLAS_LIBRARY": "/absent", "ANYWAVE_GEMM_BACKEND": "blas"}
    result = anywave(f"{SMALL} -F 3 -i 1 --json", **variables)
    assert [row["verified"] for row in result.objects] == [True, True]
    (warning,) = result.stderr.splitlines()
    assert "cuBLAS" in warning
