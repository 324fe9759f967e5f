"""Times anywave beside PyTorch (cuDNN, MIOpen or oneDNN), and writes a table and a plot.

A figure is the peer's time over ours. docs/development.md gives the method.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import report

ROOT = Path(__file__).resolve().parents[1]
PASSES = ["fwd", "dgrad", "wgrad"]
ISA_VARIABLES = ("ANYWAVE_CPU_ISA", "ONEDNN_MAX_CPU_ISA", "ATEN_CPU_CAPABILITY")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", help="files, or names in bench/suites (default: the device's own)")
    add("--device", help="cpu, cuda:N or hip:N (default: the best one)")
    add("--layouts", nargs="+", choices=["last", "first", "line"], default=["last", "first"])
    add("--types", nargs="+", choices=["fp16", "bf16", "tf32", "fp32", "line"], default=["line"])
    add("--passes", nargs="+", choices=PASSES, default=PASSES, help="of those that a line lists")
    add("--match", default="", metavar="PATTERN", help="only the lines whose comments match")
    add("--solver", metavar="PATTERN", help="only the solvers whose names match")
    add("--tuned", action="store_true", help="add a column for normal mode")
    add("--prepacked", action="store_true", help="add a column for packed weights")
    add("--threads", nargs="+", type=int, metavar="N", help="on the CPU, for both sides")
    add("--avx2", action="store_true", help="hold both sides to AVX2")
    add("--budget", type=float, metavar="SECONDS", help="timing for each case, past five rounds")
    add("-o", "--output", type=Path, default=ROOT / "build/compare", help="for .jsonl, .md, .png")
    return parser.parse_args()


def progress(record: report.Record) -> str:
    if "machine" in record:
        return str(record["machine"])
    case = ", ".join(record[key] for key in ("suite", "layer", "pass", "type", "layout"))
    if "us" not in record:
        return f"    -  {case}: {record.get('error') or record['skipped']}"
    times = f"{record['us']['ours']:.1f} us against {record['us']['peer']:.1f}"
    return f"{report.ratio(record):5.2f}  {case}: {times}, {record['solver']}"


def main() -> int:
    arguments = parse()
    if arguments.avx2:
        os.environ.update(dict.fromkeys(ISA_VARIABLES, "avx2"))
    # Imported late, since the libraries read those variables once; and from this checkout.
    sys.path.insert(0, str(ROOT / "python"))
    import anywave  # noqa: PLC0415
    from contest import Contest  # noqa: PLC0415

    records = []
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, open(f"{arguments.output}.jsonl", "w") as log:
        try:
            for record in Contest(arguments, Path(scratch)).records():
                records.append(record)
                print(json.dumps(record), file=log, flush=True)
                print(progress(record), file=sys.stderr, flush=True)
        except KeyboardInterrupt:
            records.append({"error": "interrupted; the lines that follow were not run"})
        except anywave.Error as error:
            print(f"compare.py: {error}", file=sys.stderr)
            return 2
    print(report.summary(records))
    report.write(records, arguments.output)
    return 1 if any("error" in record for record in records) else 0


if __name__ == "__main__":
    sys.exit(main())
