import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def repeating(*calls):
    """Makes each call over and over during the block. Each must get through, and none may ever fail."""
    stop = threading.Event()

    def repeat(call):
        call()
        while not stop.wait(0.01):
            call()

    with ThreadPoolExecutor(len(calls)) as pool:
        loops = [pool.submit(repeat, call) for call in calls]
        try:
            yield
        finally:
            stop.set()
    for loop in loops:
        loop.result()
