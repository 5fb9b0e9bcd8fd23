"""Runs the model families in weft and its peers in turns, and checks them against each other."""

import argparse
import json
import os
import sys
from pathlib import Path

import compare
from compare import Report, RunFailed, System, Times
from harness import gpu_name, pin
from networks import MODELS, model_named

# The first that runs is the reference of the others.
SYSTEMS = (
    System("torch-eager", "torch", "eager"),
    System("torch-compile", "torch", "compile"),
    System("onnxruntime", "onnxruntime"),
    System("weft", "weft"),
)
# Training magnifies rounding from step to step.
TOLERANCE, TRAINED_TOLERANCE = 1e-4, 1e-3
AVX2 = {
    "WEFT_INSTRUCTION_SET": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def check(report: Report, reference: Report) -> None:
    trains = model_named(report["workload"]).update is not None
    compare.check(report, {"loss_first": reference["loss_first"]}, TOLERANCE)
    later = {"loss_after_10": reference["loss_after_10"]}
    compare.check(report, later, TRAINED_TOLERANCE if trains else TOLERANCE)


def measure(systems: list[System], args: argparse.Namespace) -> tuple[list[Report], list[Report]]:
    """The reports of all good runs, and the failures."""
    reports: list[Report] = []
    failures: list[Report] = []
    references: dict[str, Report] = {}
    for number in range(args.rounds):
        for model in args.models:
            able = [s for s in systems if s.name != "onnxruntime" or not model_named(model).update]
            shift = number % max(len(able), 1)
            for system in able[shift:] + able[:shift]:
                try:
                    report = compare.run(system, model, args, runners="models")
                    check(report, references.setdefault(model, report))
                    reports.append({**report, "round": number + 1})
                    outcome = f"{report['step_us']} us"
                except RunFailed as error:
                    failures.append({"system": system.name, "workload": model, "error": str(error)})
                    outcome = f"FAILED: {error}"
                print(f"round {number + 1} {model} {system.name}: {outcome}", file=sys.stderr)
    return reports, failures


def table(
    names: list[str], times: dict[str, Times], gflop: dict[str, float], peak: float | None
) -> str:
    header = ["model", *(f"{n} (ms)" for n in names), "over the fastest", "GFLOP/s", "of peak"]
    rows = [header, [":--", *["--:"] * (len(header) - 1)]]
    for model, us in times.items():
        cells = [model, *(f"{us[n] / 1000:.3f}" if n in us else "-" for n in names), "-", "-", "-"]
        if "weft" in us:
            peers = compare.peers_in(us).values()
            rate = gflop[model] / us["weft"] * 1e6
            cells[-3] = f"{min(peers) / us['weft']:.2f}×" if peers else "-"
            cells[-2:] = f"{rate:.0f}", f"{rate / peak:.0%}" if peak else "-"
        rows.append(cells)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", metavar="PATH", help="weft's program model_bench")
    for peer in ("torch", "onnxruntime"):
        variable = f"WEFT_{peer.upper()}_PYTHON"
        text = f"a Python that has {peer} (default: ${variable})"
        parser.add_argument(f"--{peer}", metavar="PY", default=os.environ.get(variable), help=text)
    parser.add_argument("--models", nargs="+", default=MODELS, help="names, or whole families")
    parser.add_argument("--compile", action="store_true", help="also run torch.compile")
    parser.add_argument("--avx2", action="store_true", help="hold weft and PyTorch to AVX2")
    parser.add_argument("--peak", type=float, help="the GFLOP/s of all threads at best")
    parser.add_argument("--device", type=gpu_name, help="such as gpu:0; by default the CPU")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.0, help="timed part of each run")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save every run here")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"--json: there is no folder {args.json.parent}")
    chosen = [[m for m in MODELS if m.split("-")[0] == word] or [word] for word in args.models]
    args.models = list(dict.fromkeys(model for models in chosen for model in models))
    try:
        for model in args.models:
            model_named(model)
    except ValueError as error:
        parser.error(f"--models: {error}")
    return args


def main() -> int:
    args = parse_arguments()
    if args.avx2:
        os.environ.update(AVX2)
        args.onnxruntime = None  # it has no setting for that
    systems = [s for s in SYSTEMS if getattr(args, s.family)]
    systems = [s for s in systems if args.compile or s.mode != "compile"]
    systems = compare.on_device(systems, args.device)
    if not systems:
        raise SystemExit("nothing to run: give --weft, --torch or --onnxruntime")
    pin(args.threads)
    reports, failures = measure(systems, args)
    times = {model: compare.median_times(reports, model, args.rounds) for model in args.models}
    gflop = {report["workload"]: report["gflop"] for report in reports if "gflop" in report}
    print(table([s.name for s in systems], times, gflop, args.peak))
    if args.json:
        keys = ("device", "threads", "rounds", "seconds", "avx2")
        settings = {key: getattr(args, key) for key in keys}
        results = {"gflop": gflop, "step_us": times, "runs": reports, "failures": failures}
        args.json.write_text(json.dumps({"settings": settings, **results}, indent=2) + "\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
