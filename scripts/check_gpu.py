"""Everything that needs a GPU: tests, compute-sanitizer, benchmarks, training and reading.

    .venv/bin/python scripts/check_gpu.py

For a machine that has torch, Lightning and a C++ compiler but no network, bring the rest along:

    python scripts/check_gpu.py --download wheels --python-version 3.12   # with a network
    python scripts/check_gpu.py --wheels wheels                           # with the GPU

That installs into build/gpu alone. Each step's log goes to --out. The exit status is 1 if any step
fails.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = sys.executable
PIP = [PYTHON, "-m", "pip", "--disable-pip-version-check", "--quiet"]
PYTEST = [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider"]

# What a typical machine-learning image lacks.
PACKAGES = """connected-components-3d hydra-core>=1.4.0rc3 lmdb msgspec omegaconf>=2.4.1rc1
    python-bidi rapidfuzz nanobind pathspec scikit-build-core"""

SANITIZED_TESTS = "gpu and (around or each_type or several or nan or strided or alone)"
STEP_SECONDS = 300
HIGHEST_CER = 0.2


def download(folder, python_version):
    fetch = [*PIP, "download", "--no-deps", "--dest", folder, "--python-version", python_version]
    subprocess.run([*fetch, "--only-binary", ":all:", *PACKAGES.split()], check=True)


def install(folder):
    """Installs the wheels and then the project, leaving this Python's own packages alone."""
    site = ROOT / "build" / "gpu"
    shutil.rmtree(site, ignore_errors=True)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(site), os.getenv("PYTHONPATH")]))
    command = [*PIP, "install", "--no-index", "--no-deps", "--no-build-isolation", "--target", site]
    command.append("--ignore-requires-python")  # GPU images lag behind, and 3.12 can run this code.
    subprocess.run([*command, *folder.glob("*.whl")], check=True)
    subprocess.run([*command, ROOT], check=True)


def run_step(out, name, command):
    log, start = out / f"{name}.log", time.monotonic()
    environment = dict(os.environ)
    if name == "memcheck":
        # torch's pooled memory would hide an access past the end of a tensor.
        environment["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
    with log.open("w") as file:
        try:
            streams = {"stdout": file, "stderr": subprocess.STDOUT}
            subprocess.run(
                command, cwd=ROOT, env=environment, timeout=STEP_SECONDS, check=True, **streams
            )
            passed = True
        except (OSError, subprocess.SubprocessError) as error:
            print(error, file=file)
            passed = False
    shown = 40 if name.startswith(("bench", "doctor")) or not passed else 2
    tail = log.read_text(errors="replace").splitlines()[-shown:]
    verdict = "passed" if passed else "FAILED"
    print(
        "\n".join([f"\n== {name} {verdict} in {time.monotonic() - start:.0f} s", *tail]), flush=True
    )
    return passed


def sanitizer(tool):
    options = ["--tool", tool, "--error-exitcode", "1", "--kernel-name", "kns=ctc_"]
    # The bindings probe for driver functions that may not exist. Our own calls raise on any error.
    options += ["--report-api-errors", "no"]
    tests = ["tests/model/ctc/test_kernels.py", "-k", SANITIZED_TESTS]
    return ["compute-sanitizer", *options, *PYTEST, *tests]


def training(run, loss):
    overrides = ["+experiment=quickstart", f"loss={loss}", "minutes=0.5", f"out='{run}'"]
    return [PYTHON, "-m", "crnn.train", *overrides]


def has_learned(run):
    summary = run / "summary.json"
    cer = json.loads(summary.read_text())["cer"] if summary.exists() else None
    backend = run.name.removeprefix("run-")
    if cer is not None and f"backend: {backend}" not in (run / "config.yaml").read_text():
        print(f"{run.name}: the run went on with another loss")
        return False
    print(f"{run.name}: CER {cer}, at most {HIGHEST_CER} wanted")
    return cer is not None and cer <= HIGHEST_CER


def check(out):
    def run_check(name):
        return [PYTHON, "scripts/check_gpu_runs.py", name, out]

    runs = {loss: out / f"run-{loss}" for loss in ("warpctc", "torch")}
    # The steps of a stage run at once. Whatever is timed has the GPU to itself.
    stages = [
        {
            "doctor": [PYTHON, "-m", "crnn", "doctor"],
            "lines": run_check("lines"),
            "tests": [*PYTEST, "tests/model/ctc", "-k", "gpu"],
            **{tool: sanitizer(tool) for tool in ("memcheck", "racecheck", "synccheck")},
        },
        {"bench-loss": [PYTHON, "scripts/bench_loss.py", "--device", "cuda", "--seconds", "0.2"]},
        {"bench-training-step": [PYTHON, "scripts/bench_training_step.py"]},
        {f"train-{loss}": training(run, loss) for loss, run in runs.items()},
        {name: run_check(name) for name in ("accuracy", "resuming", "float16", "memory")},
        {"bench-reading": run_check("reading")},
        {"bench-lines-a-second": run_check("speed")},
    ]
    results = {}
    for stage in stages:
        with ThreadPoolExecutor(len(stage)) as pool:
            steps = {name: pool.submit(run_step, out, name, stage[name]) for name in stage}
        results |= {name: step.result() for name, step in steps.items()}
    results |= {run.name: has_learned(run) for run in runs.values()}
    failed = [name for name, passed in results.items() if not passed]
    print(f"\nFailed: {', '.join(failed)}." if failed else "\nAll passed.", f"Logs are in {out}")
    return 1 if failed else 0


def main():
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument(
        "--out", type=Path, default=ROOT / "runs" / time.strftime("gpu-%m%d-%H%M%S")
    )
    parser.add_argument("--wheels", type=Path, help="first install from this folder")
    parser.add_argument("--download", type=Path, help="only fill this folder with wheels")
    parser.add_argument("--python-version", default="{}.{}".format(*sys.version_info))
    args = parser.parse_args()
    if args.download:
        return download(args.download, args.python_version)
    if args.wheels:
        install(args.wheels)
    if subprocess.run(
        [PYTHON, "-c", "import torch; exit(not torch.cuda.is_available())"]
    ).returncode:
        return "torch sees no GPU; `crnn doctor` says why"
    args.out.mkdir(parents=True, exist_ok=True)
    return check(args.out.resolve())


if __name__ == "__main__":
    sys.exit(main())
