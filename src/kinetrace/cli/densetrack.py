"""``DenseTrack`` and ``DenseTrackStab``: the flags and the output of the 2013 programs."""

import argparse
import gc
import logging
import os
import sys
from pathlib import Path
from typing import NoReturn

from kinetrace.errors import InputError, KinetraceError
from kinetrace.trajectories.settings import Camera, TrackerSettings

_UNREADABLE_VIDEO = 255

_FLAGS = {
    "length": ("-L", "steps in a trajectory"),
    "stride": ("-W", "pixels between sampled points"),
    "patch": ("-N", "side of the described patch, in pixels"),
    "spatial_cells": ("-s", "cells along each side of the patch"),
    "temporal_cells": ("-t", "cells in time"),
    "max_scales": ("-A", "most spatial scales"),
    "seed_every": ("-I", "frames between samplings"),
}


def dense_track() -> NoReturn:
    sys.exit(run("DenseTrack", "fixed", sys.argv[1:]))


def dense_track_stab() -> NoReturn:
    sys.exit(run("DenseTrackStab", "moving", sys.argv[1:]))


def run(program: str, camera: Camera, arguments: list[str]) -> int:
    """Print a video's trajectories, and return the exit status."""
    if arguments and Path(arguments[0]).is_file():  # the first argument is the video, even with a leading dash
        arguments = [*arguments[1:], "--", arguments[0]]
    given = _parser(program, camera).parse_args(arguments)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    logging.basicConfig(format=f"{program}: %(message)s")
    try:
        _print_trajectories(given, camera)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would fail to flush at exit
    except KeyboardInterrupt:
        return 130
    except InputError as error:
        print(f"{program}: {error}", file=sys.stderr)
        return _UNREADABLE_VIDEO if error.path == str(given.video) else 2
    except (KinetraceError, OSError) as error:
        subject, _, rest = str(error).partition(" ")  # a setting is named by its flag
        print(f"{program}: {_FLAGS[subject][0] if subject in _FLAGS else subject} {rest}", file=sys.stderr)
        return 2
    return 0


def _parser(program: str, camera: Camera) -> argparse.ArgumentParser:
    kind = "improved dense" if camera == "moving" else "dense"
    parser = argparse.ArgumentParser(program, description=f"Print a video's {kind} trajectories, one to a line.")
    parser.add_argument("video", type=Path)
    parser.add_argument("-S", dest="start", type=int, default=0, metavar="N", help="first frame (default 0)")
    parser.add_argument("-E", dest="end", type=int, metavar="N", help="last frame (default: the video's)")
    for name, (flag, meaning) in _FLAGS.items():
        usual = getattr(TrackerSettings, name)
        parser.add_argument(flag, dest=name, type=int, default=usual, metavar="N", help=f"{meaning} (default {usual})")
    boxes = "boxes around the people in each frame" if camera == "moving" else argparse.SUPPRESS
    parser.add_argument("-H", dest="boxes", type=Path, metavar="FILE", help=boxes)
    parser.add_argument("--preset", choices=["original", "fast"], default="original", help="(default original)")
    parser.add_argument("--jobs", type=int, metavar="N", help="threads (default: all cores)")
    return parser


def _print_trajectories(given: argparse.Namespace, camera: Camera) -> None:
    if given.boxes and camera == "fixed":
        raise KinetraceError("-H is for DenseTrackStab: DenseTrack does not estimate the camera")
    if 0 < given.length < given.temporal_cells:
        raise KinetraceError(f"-L {given.length} is too short for {given.temporal_cells} cells in time; lower -t too")
    if given.start < 0:
        raise KinetraceError(f"-S must be 0 or more, not {given.start}")
    if given.end is not None and given.end < given.start:
        raise KinetraceError(f"-E must be {given.start} (the first frame) or more, not {given.end}")
    tracker = TrackerSettings(preset=given.preset, camera=camera, **{name: getattr(given, name) for name in _FLAGS})

    gc.disable()  # importing makes many objects and no garbage
    from kinetrace.trajectories.extraction import stream_trajectories
    from kinetrace.trajectories.text_output import as_text

    gc.freeze()
    gc.enable()
    stop = None if given.end is None else given.end + 1
    for batch in stream_trajectories(
        given.video, tracker=tracker, boxes=given.boxes, start_frame=given.start, stop_frame=stop, jobs=given.jobs
    ):
        sys.stdout.buffer.write(as_text(batch))
        sys.stdout.buffer.flush()
