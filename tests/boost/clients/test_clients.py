"""Real programs print the same bare as under `clferry boost --force`, and their copies are staged.

$CLFERRY names the command. A client that is not installed is skipped, unless CI is "true".
"""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
MIB = 1 << 20


def require(is_installed, package):
    if not is_installed:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{package} is not installed")


def output_of(command, env):
    done = subprocess.run(
        command,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=240,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def boosted_bytes(command, folder, env):
    """Runs the command both ways, and compares what it prints."""
    saved = folder / "result.json"
    launcher = [os.environ["CLFERRY"], "boost", "--force", "--quiet", "--output", saved, "--"]
    expected = output_of(command, env)
    assert expected
    assert output_of([*launcher, *command], env) == expected
    return json.loads(saved.read_text())["totals"]["boosted_bytes"]


def test_pyopencl(tmp_path):
    require(importlib.util.find_spec("pyopencl"), "python3-pyopencl")
    command = [sys.executable, HERE / "pyopencl_client.py"]
    assert boosted_bytes(command, tmp_path, {"PYOPENCL_NO_CACHE": "1"}) == 15 * MIB


def test_opencv(tmp_path):
    require(importlib.util.find_spec("cv2"), "python3-opencv")
    # Left to itself, OpenCV ignores a CPU device, and then maps where it would copy to a GPU.
    env = {
        "OPENCV_OPENCL_DEVICE": os.environ.get("OPENCV_OPENCL_DEVICE", ":CPU:"),
        "OPENCV_OPENCL_BUFFER_FORCE_COPYING": "1",
    }
    command = [sys.executable, HERE / "opencv_client.py"]
    assert boosted_bytes(command, tmp_path, env) == 3 * 2 * 1280 * 720


# At the second width, ffmpeg pads the rows of its frames.
@pytest.mark.parametrize("width", [1920, 1366])
def test_ffmpeg(tmp_path, width):
    require(shutil.which("ffmpeg"), "ffmpeg")
    height, frames = 1080, 4
    command = [
        *("ffmpeg", "-v", "error", "-init_hw_device", "opencl=ocl:0.0", "-filter_hw_device", "ocl"),
        *("-f", "lavfi", "-i", f"testsrc2=size={width}x{height}:rate={frames}:duration=1"),
        *("-vf", "format=yuv420p,hwupload,transpose_opencl,hwdownload,format=yuv420p"),
        *("-f", "md5", "-"),
    ]
    assert boosted_bytes(command, tmp_path, {}) == frames * 2 * width * height * 3 // 2
