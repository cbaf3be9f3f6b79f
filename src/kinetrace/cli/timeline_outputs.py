"""The files that ``kinetrace timeline`` is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import kinetrace
from kinetrace.cli import timeline_text
from kinetrace.cli.options import check_output
from kinetrace.errors import KinetraceError
from kinetrace.execution.files import check_writable, replacing
from kinetrace.execution.overwriting import check_replaceable
from kinetrace.report import study_tables, timeline_files
from kinetrace.report.boris_file import write_boris
from kinetrace.report.elan_file import elan_paths, write_elan
from kinetrace.report.scored_video import ScoredVideo
from kinetrace.timelines.results import Timeline


@dataclass(frozen=True)
class Outputs:
    videos: Sequence[Path]
    csv: Path | None
    vtt: Path | None
    plot: Path | None
    draw: Path | None
    elan: Path | None
    boris: Path | None
    frames: Path | None
    summary: Path | None
    bin_seconds: float | None

    def check(self, inputs: Sequence[Path | None]) -> None:
        """Refuse now what could not be written after hours of work."""
        files = (self.csv, self.vtt, self.plot, self.draw, self.elan, self.boris, self.frames, self.summary)
        if len({file.resolve() for file in files if file}) < len(list(filter(None, files))):
            raise KinetraceError("each output needs a file of its own")
        if (self.vtt or self.draw) and len(self.videos) > 1:
            raise KinetraceError(
                f"--{'vtt' if self.vtt else 'draw'} is for one video, and there are {len(self.videos)}"
            )
        if self.bin_seconds is not None and not self._has_table:
            raise KinetraceError("--bin is for a table of totals; give --summary FILE.csv")
        study_tables.check_bin(self.bin_seconds)
        check_output(self.csv, "timeline", inputs)
        check_output(self.vtt, "subtitle file", inputs)
        check_output(self.summary, "summary", inputs)
        check_output(self.frames, "table of frames", inputs)
        check_output(self.boris, "project for BORIS", inputs, [".boris"])
        for path in self._elan_files().values():
            check_output(path, "file for ELAN", inputs, [".eaf"])
        if self.plot:  # Matplotlib takes long to import
            from kinetrace.report.figures import PLOT_SUFFIXES

            check_output(self.plot, "plot", inputs, PLOT_SUFFIXES)
        if self.draw and self.videos:
            from kinetrace.report.overlay import check_drawing
            from kinetrace.report.timeline_video import VIDEO_SUFFIXES

            check_drawing(self.draw, self.videos[0], VIDEO_SUFFIXES)
            check_writable(self.draw)

    def write(self, found: Sequence[Timeline]) -> None:
        if self.csv:
            timeline_files.write_timeline_csv(found, self.csv)
        if self.summary and self._has_table:
            study_tables.write_summary(found, self.summary, self.bin_seconds)
        elif self.summary:
            check_replaceable(self.summary, "summary")
            with replacing(self.summary) as file:
                file.write("\n".join(map(timeline_text.totals_json, found)).encode())
        if self.frames:
            study_tables.write_frame_table(found, self.frames)
        if self.vtt:
            timeline_files.write_subtitles(found, self.vtt)
        videos = timeline_files.by_video(found)
        if self.elan:
            files = self._elan_files()
            write_elan(list(map(timeline_files.scored_video, videos.values())), self.elan, [files[v] for v in videos])
        if self.boris:
            write_boris(list(map(timeline_files.scored_video, videos.values())), self.boris, list(found[0].totals))
        if self.plot:
            from kinetrace.report import ethogram, timeline_plot

            if len(self.videos) > 1 or len(found) > 1:
                ethogram.plot_ethogram(found, self.plot)
            else:
                timeline_plot.plot_timeline(found[0], self.plot)
        if self.draw:
            kinetrace.draw_timeline(found, self.draw)

    @property
    def _has_table(self) -> bool:
        return self.summary is not None and self.summary.suffix.lower() == ".csv"

    def _elan_files(self) -> dict[Path, Path]:
        """A video's file does not depend on which of the others can be used."""
        videos = [ScoredVideo(video, []) for video in self.videos]
        return dict(zip(self.videos, elan_paths(videos, self.elan), strict=True)) if self.elan else {}
