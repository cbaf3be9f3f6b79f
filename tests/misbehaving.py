"""A job for worker processes that goes wrong in the way that its item's name says."""

import ctypes
import logging
import os
import signal
import time
from pathlib import Path

from kinetrace.execution import stalls


def job(path, threads):
    if path.name == "crashes" or (path.name == "dies once" and not path.exists()):
        path.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    if path.name == "hangs":
        with stalls.calling():
            time.sleep(1000)
    if path.name == "hangs with the GIL":
        ctypes.PyDLL(None).sleep(1000)
    if path.name == "is slow":
        time.sleep(5)
    if path.name == "talks":
        print("this must not reach the parent as an answer")
        logging.getLogger("kinetrace").warning("a note from %s", path.name)
    return path.name


def input_is_null(path, threads):
    return os.path.samestat(os.fstat(0), Path(os.devnull).stat())
