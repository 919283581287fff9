"""Ordinary OpenCV and PyOpenCL programs, to be run bare and boosted.

Each prints the device's name, a checksum of what it got back, and the median seconds of its job.
"""

import statistics
import sys
import time
import zlib
from collections.abc import Callable
from typing import Any

import numpy


def median_seconds(job: Callable[[], object], times: int) -> float:
    samples = []
    for _ in range(times):
        start = time.perf_counter()
        job()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def opencv_frame() -> tuple[str, Any, float]:
    import cv2

    frame = numpy.random.default_rng(1).integers(0, 256, (2160, 3840, 4), dtype=numpy.uint8)

    def blur() -> Any:
        return cv2.GaussianBlur(cv2.UMat(frame), (5, 5), 0).get()

    seconds = median_seconds(blur, 60)
    return cv2.ocl.Device.getDefault().name(), blur(), seconds


def pyopencl_job(name: str, device_name: str) -> tuple[str, Any, float]:
    import pyopencl as cl

    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    device = next(device for device in devices if device.name == device_name)
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    data = numpy.random.default_rng(1).integers(0, 2**32, 64 << 20, dtype=numpy.uint32)
    back = numpy.ones_like(data)
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, data.nbytes)
    if name == "read":
        cl.enqueue_copy(queue, buffer, data)

    def create() -> None:
        # The driver sends the data at the buffer's first use, so that is part of the job.
        nonlocal buffer
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
        cl.enqueue_copy(queue, back[:1], buffer)

    jobs: dict[str, Callable[[], object]] = {
        "write": lambda: cl.enqueue_copy(queue, buffer, data),
        "read": lambda: cl.enqueue_copy(queue, back, buffer),
        "create": create,
    }
    seconds = median_seconds(jobs[name], 7 if name == "create" else 21)
    cl.enqueue_copy(queue, back, buffer)
    assert numpy.array_equal(back, data)
    return device.name, back, seconds


def main() -> None:
    job, device_name = sys.argv[1:]
    name, result, seconds = opencv_frame() if job == "opencv" else pyopencl_job(job, device_name)
    print(name, zlib.crc32(result), seconds, sep="\n")


if __name__ == "__main__":
    main()
