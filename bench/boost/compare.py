"""Runs unmodified programs bare and boosted, and prints each target beside its figure.

    compare.py CLFERRY BENCH_PLAIN [plain] [python] [clpeak]

Both arms must name the same device and give the same output, or the run fails.
"""

import importlib.util
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Run:
    lines: list[str]
    wall_seconds: float


@dataclass
class Bench:
    clferry: str
    plain: str
    device: str
    cpu: str | None

    def both(self, command: list[str], env: dict[str, str] | None = None) -> tuple[Run, Run]:
        return run(command, env), run([self.clferry, "boost", "--quiet", "--", *command], env)

    def job_seconds(
        self, command: list[str], device: str, repeats: int = 1, env: dict[str, str] | None = None
    ) -> tuple[float, float]:
        """For programs that print a device, a checksum and seconds."""
        pairs = [self.both(command, env) for _ in range(repeats)]
        for bare, boosted in pairs:
            if bare.lines[0] != device or bare.lines[:2] != boosted.lines[:2]:
                sys.exit(f"{command} should match on {device}: {bare.lines}, {boosted.lines}")
        bare_s, boosted_s = (
            statistics.median(float(pair[arm].lines[2]) for pair in pairs) for arm in (0, 1)
        )
        return bare_s, boosted_s


def run(command: list[str], env: dict[str, str] | None = None) -> Run:
    start = time.perf_counter()
    done = subprocess.run(
        command, env=os.environ | (env or {}), stdout=subprocess.PIPE, text=True, timeout=200
    )
    if done.returncode != 0:
        sys.exit(f"{command} ended with status {done.returncode}")
    return Run(done.stdout.splitlines(), time.perf_counter() - start)


def print_row(name: str, bare: str, boosted: str, gain: float, target: float) -> None:
    verdict = "met" if gain >= target else "MISSED"
    print(f"| {name} | {bare} | {boosted} | {gain:.2f}× | {target:.2g}× {verdict} |", flush=True)


def print_times(name: str, seconds: tuple[float, float], target: float) -> None:
    scale, unit = (1e6, "µs") if seconds[0] < 1e-3 else (1e3, "ms")
    bare, boosted = (f"{value * scale:.3g} {unit}" for value in seconds)
    print_row(name, bare, boosted, seconds[0] / seconds[1], target)


def print_skipped(name: str) -> None:
    print(f"| {name} | skipped: it is not installed | | | |")


def plain_programs(bench: Bench) -> None:
    harmless = 1 / 1.03
    rows = [
        ("ffmpeg's pattern, a 1080p frame up and down", bench.device, "planes 1920 1080", 1, 1.5),
        ("ffmpeg's pattern, a 4K frame up and down", bench.device, "planes 3840 2160", 1, 2),
        ("launch-bound, a launch", bench.device, "launches", 3, harmless),
        ("one transfer of 32 MiB", bench.device, "copy 32", 5, harmless),
        ("one transfer of 256 MiB", bench.device, "copy 256", 3, harmless),
        ("on the CPU device, a 1080p frame", bench.cpu, "planes 1920 1080", 3, harmless),
    ]
    for name, device, job, repeats, target in rows:
        if device:
            command = [bench.plain, device, *job.split()]
            print_times(name, bench.job_seconds(command, device, repeats), target)
    # No driver starts in `true`, so their start-up, which varies by far more, cannot hide ours.
    pairs = [bench.both(["true"]) for _ in range(21)]
    bare, boosted = (statistics.median(pair[arm].wall_seconds for pair in pairs) for arm in (0, 1))
    print(f"| the launcher's start-up | {bare * 1e3:.1f} ms | {boosted * 1e3:.1f} ms | | |")


def register_all_drivers(folder: Path) -> dict[str, str]:
    """OpenCV and PyOpenCL use ocl-icd, which misses a driver named only for CUDA's loader."""
    named = os.environ.get("OCL_ICD_FILENAMES", "")
    for index, driver in enumerate(filter(None, named.split(":"))):
        (folder / f"{index}.icd").write_text(driver + "\n")
    return {"OCL_ICD_VENDORS": str(folder)} if named else {}


def python_programs(bench: Bench) -> None:
    rows = [
        ("OpenCV: upload, blur and download a 4K frame", "cv2", "opencv", 2.5),
        ("PyOpenCL `enqueue_copy` up, 256 MiB", "pyopencl", "write", 3),
        ("PyOpenCL `enqueue_copy` down, 256 MiB", "pyopencl", "read", 3),
        ("PyOpenCL `Buffer(hostbuf=)` and first use, 256 MiB", "pyopencl", "create", 3),
    ]
    with tempfile.TemporaryDirectory() as folder:
        env = register_all_drivers(Path(folder))
        for name, module, job, target in rows:
            if not importlib.util.find_spec(module):
                print_skipped(name)
                continue
            command = [sys.executable, str(Path(__file__).with_name("clients.py")), job]
            seconds = bench.job_seconds([*command, bench.device], bench.device, env=env)
            print_times(name, seconds, target)


def clpeak(bench: Bench) -> None:
    if not shutil.which("clpeak"):
        print_skipped("clpeak")
        return
    # With a device that does not exist, it only names the platform.
    listed = json.loads("\n".join(run([bench.clferry, "devices", "--format", "json"]).lines))
    heading = f"Platform: {listed['devices'][0]['platform']}"
    platform = next(
        index for index in "0123" if heading in run(["clpeak", "-p", index, "-d", "99"]).lines
    )
    arms = bench.both(["clpeak", "-p", platform, "-d", "0", "--transfer-bandwidth"])
    texts = ["\n".join(arm.lines) for arm in arms]
    if not all(f"Device: {bench.device}" in text for text in texts):
        sys.exit(f"clpeak did not run on {bench.device}")
    for call, target in [("enqueueWriteBuffer", 4), ("enqueueReadBuffer", 3)]:
        bare, boosted = (float(re.findall(call + r" +: ([\d.]+)", text)[0]) for text in texts)
        print_row(f"clpeak, `{call}`", f"{bare} GB/s", f"{boosted} GB/s", boosted / bare, target)


def main() -> None:
    clferry, plain, *chosen = sys.argv[1:]
    sections = {"clpeak": clpeak, "python": python_programs, "plain": plain_programs}
    if not set(chosen) <= set(sections):
        sys.exit(f"The sections are: {', '.join(sections)}")
    devices = json.loads("\n".join(run([clferry, "devices", "--format", "json"]).lines))["devices"]
    if devices[0]["type"] != "gpu":
        print("Skipped boost's benchmarks: there is no GPU.")
        return
    cpu = next((device["name"] for device in devices if device["type"] == "cpu"), None)
    bench = Bench(clferry, plain, devices[0]["name"], cpu)
    print(f"Device: {bench.device}.\n\n| program | bare | boosted | gain | target |")
    print("|---|---|---|---|---|")
    for name in chosen or sections:
        sections[name](bench)


if __name__ == "__main__":
    main()
