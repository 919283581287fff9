"""The streamed matrix product. It checks itself against the CPU; its sum is checked here."""

import math
import subprocess

import pytest


def run(examples, *arguments):
    command = [examples / "matrix_panels", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def random_matrix(count, state):
    matrix = []
    for _ in range(count):
        state = (state * 0x2C9277B5 + 1) % 2**32
        matrix.append((state >> 28) - 8)
    return matrix


def sum_of_product(rows, inner, columns):
    a = random_matrix(rows * inner, 1)
    b = random_matrix(inner * columns, 2)
    return sum(sum(a[i::inner]) * sum(b[i * columns : (i + 1) * columns]) for i in range(inner))


@pytest.mark.parametrize(
    ("rows", "inner", "columns", "panel_rows"),
    [(1001, 67, 31, 13), (5, 3, 31, 64), (301, 1031, 31, 128)],
    ids=["a short last panel", "less than one panel", "panels of half a MiB"],
)
def test_the_product_is_right(examples, rows, inner, columns, panel_rows):
    done = run(examples, rows, inner, columns, panel_rows)
    assert done.returncode == 0, done.stderr
    assert f": {math.ceil(rows / panel_rows)} panels in" in done.stdout
    assert f"matches the CPU's. Its sum is {sum_of_product(rows, inner, columns)}." in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([8, 8, 8], "usage:"), ([8, "many", 8, 8], 'INNER is "many"'), ([8, 8, 8, 0], "PANEL_ROWS")],
)
def test_bad_arguments_are_named(examples, arguments, message):
    done = run(examples, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
