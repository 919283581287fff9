"""The two sharpening filters: each must give exactly the frames that Python computes."""

import os
import random
import shutil
import subprocess
from subprocess import PIPE

import pytest

TIMEOUT = 60
# One size for most tests, because PoCL compiles the kernel again for each.
WIDTH, HEIGHT = 13, 7
FRAME_BYTES = WIDTH * HEIGHT * 4


def sharpened(frames, width=WIDTH, height=HEIGHT):
    out = bytearray(frames)
    for at in range(0, len(frames), 4):
        y, x = divmod(at // 4 % (width * height), width)
        around = (
            at - 4 * (x > 0),
            at + 4 * (x < width - 1),
            at - 4 * width * (y > 0),
            at + 4 * width * (y < height - 1),
        )
        for colour in range(3):
            value = 5 * frames[at + colour] - sum(frames[near + colour] for near in around)
            out[at + colour] = min(max(value, 0), 255)
    return bytes(out)


def noise(length):
    return random.Random(length).randbytes(length)


@pytest.fixture(params=["sharpen_blocking", "sharpen_pipeline"])
def program(examples, request):
    return examples / request.param


def run(program, arguments=(WIDTH, HEIGHT), stdout=PIPE, **options):
    command = [program, *map(str, arguments)]
    return subprocess.run(command, stdout=stdout, stderr=PIPE, timeout=TIMEOUT, **options)


@pytest.mark.parametrize("count", [0, 150], ids=["no frame", "more frames than slots"])
def test_every_frame_comes_out_sharpened_and_in_order(program, count):
    frames = noise(count * FRAME_BYTES)
    done = run(program, input=frames)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout == sharpened(frames)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_it_works_between_two_ffmpeg_commands(program, tmp_path):
    ffmpeg = "ffmpeg -v error"
    raw = "-f rawvideo -pix_fmt rgba"
    script = f"""
        set -eo pipefail
        {ffmpeg} -f lavfi -i testsrc2=size=160x120 -frames:v 4 {raw} - | tee before.rgba |
            "$0" 160 120 |
            {ffmpeg} {raw} -video_size 160x120 -i - -c:v png after.mov
        {ffmpeg} -i after.mov {raw} -
    """
    done = run("bash", ["-c", script, program], cwd=tmp_path, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr
    before = (tmp_path / "before.rgba").read_bytes()
    assert len(before) == 4 * 160 * 120 * 4
    assert done.stdout == sharpened(before, 160, 120) != before


def test_a_frame_comes_out_without_waiting_for_the_next(program):
    frame = noise(FRAME_BYTES)
    with subprocess.Popen([program, str(WIDTH), str(HEIGHT)], stdin=PIPE, stdout=PIPE) as process:
        process.stdin.write(frame)
        process.stdin.flush()
        first = run("head", ["-c", FRAME_BYTES], stdin=process.stdout).stdout
    assert (process.returncode, first) == (0, sharpened(frame))


def test_a_truncated_frame_is_reported_after_the_whole_ones(program):
    frames = noise(3 * FRAME_BYTES + 10)
    done = run(program, input=frames)
    assert done.returncode == 2
    assert f"frame 4 is truncated: it has 10 of {FRAME_BYTES} bytes" in done.stderr.decode()
    assert done.stdout == sharpened(frames[:-10])


def test_a_closed_pipe_ends_an_endless_stream(program):
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/zero", "rb") as endless, open(writer, "wb") as closed:
        done = run(program, stdin=endless, stdout=closed)
    assert done.returncode == 1
    assert b"writing a frame: Broken pipe" in done.stderr


def test_input_that_cannot_be_read_is_reported(program, tmp_path):
    folder = os.open(tmp_path, os.O_RDONLY)
    done = run(program, stdin=folder)
    os.close(folder)
    assert done.returncode == 2
    assert b"reading a frame: Is a directory" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["640"], "usage:"),
        (["0", "480"], 'WIDTH is "0"'),
        (["", "480"], 'WIDTH is ""'),
        (["640x480", "1"], 'WIDTH is "640x480"'),
        (["640", "-1"], 'HEIGHT is "-1"'),
        (["640", "16385"], "from 1 to 16384"),
    ],
)
def test_bad_arguments_are_named(program, arguments, message):
    done = run(program, arguments, input=b"")
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in done.stderr.decode()
