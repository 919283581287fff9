"""The installed tree, after it has been moved: what a user of the library gets."""

import os
import random
import re
import shlex
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent


def run(*command, env=None, status=0):
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree")
    run("cmake", "--install", os.environ["CLFERRY_BUILD_DIR"], "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def send_file(prefix):
    search = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "clferry", env=search))
    program = prefix.parent / "send_file"
    run("cc", ROOT / "examples/send_file.c", "-o", program, *flags, f"-Wl,-rpath,{prefix}/lib")
    return program


def test_the_command_runs(prefix):
    assert "0." in run(prefix / "bin/clferry", "--version")


def test_the_library_exports_exactly_what_the_headers_declare(prefix):
    headers = "".join(path.read_text() for path in (prefix / "include/clferry").iterdir())
    declared = set(re.findall(r"CLF_API [^;(]*?(clf_\w+)\(", headers))
    symbols = run("nm", "--dynamic", "--defined-only", prefix / "lib/libclferry.so")
    assert "clf_create" in declared
    assert set(re.findall(r" [TDBR] (\w+)", symbols)) == declared


def test_the_library_needs_only_libc_and_opencl(prefix):
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", run("readelf", "-d", prefix / "lib/libclferry.so"))
    assert {name for name in needed if not name.startswith("ld-")} <= {
        "libc",
        "libpthread",
        "libOpenCL",
    }


def test_a_cpp_program_builds_with_cmake(prefix, tmp_path):
    run("cmake", "-S", HERE / "consumer", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert "the context is NULL" in run(tmp_path / "consumer")


@pytest.mark.parametrize("path", ["auto", "staged", "mapped"])
def test_the_example_brings_a_file_back_intact(send_file, tmp_path, path):
    data = random.Random(1).randbytes(1_500_001)
    (tmp_path / "a file").write_bytes(data)
    output = run(send_file, tmp_path / "a file", env={"CLFERRY_COPY": path})
    checksum = sum(byte * place for place, byte in enumerate(data, 1))
    assert f"checksum {checksum:016x}" in output
    assert len(re.findall(r"^clferry .* intact$", output, re.MULTILINE)) == 2


def test_the_example_names_a_file_that_it_cannot_read(send_file, tmp_path):
    assert "missing: No such file" in run(send_file, tmp_path / "missing", status=2)
