"""The same bouts in every form that can be read. Each writer takes (video, label, start, end) rows at 25 fps."""

import csv
import datetime
import gzip
import io
import json
from itertools import groupby

import openpyxl
import pandas as pd
import pympi

FPS = 25


def table(header, rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([header.split(","), *rows])
    return text.getvalue()


def by_video(rows):
    return [(video, list(own)) for video, own in groupby(rows, lambda row: row[0])]


def frame(seconds):
    return round(seconds * FPS)


def timecode(seconds):
    return f"00:{frame(seconds) // FPS // 60:02}:{frame(seconds) // FPS % 60:02}:{frame(seconds) % FPS:02}"


def events(rows):
    """In order of time, a stop before a start."""
    both = [(row[2], 1, row) for row in rows] + [(row[3], 0, row) for row in rows]
    return [(time, "START" if starts else "STOP", row[1]) for time, starts, row in sorted(both)]


def observation(files, own_events, **more):
    return {"type": "MEDIA", "file": {"1": files}, "events": own_events, "time offset": 0} | more


def boris(observations, states=(), points=()):
    kinds = [(name, "State event") for name in states] + [(name, "Point event") for name in points]
    ethogram = {str(n): {"code": name, "type": kind} for n, (name, kind) in enumerate(kinds)}
    return json.dumps({"behaviors_conf": ethogram, "observations": observations})


def boris_project(rows):
    observations = {
        video: observation([f"C:\\lab\\{video}"], [[t + 100, "", name, "", "", 7] for t, _, name in events(own)])
        | {"time offset": 100}
        for video, own in by_video(rows)
    }
    return boris(observations, {row[1] for row in rows})


def boris_tabular(rows):
    header = "Observation id,Source,Media duration (s),Subject,Behavior,Behavior type,Time,Media file name"
    return table(
        header,
        [(v, f"player #1:/lab/{v}", 999, "", n, s, t, v) for v, own in by_video(rows) for t, s, n in events(own)],
    )


def boris_aggregated(rows):
    header = "Observation id,Media file,Subject,Behavior,Modifiers,Behavior type,Start (s),Stop (s)"
    return table(header, [(v, f"/lab/{v}", "No focal subject", n, "", "STATE", a, b) for v, n, a, b in rows], "\t")


def ranges(rows):
    return [
        {"ranges": [{"start": round(a * 24) + 1, "end": round(b * 24)}], "timelinelabels": [name]}
        for _, name, a, b in rows
    ]


def uploaded(video):
    return f"/data/upload/1/0a1b2c3d-{video.replace(' ', '_')}"


def label_studio(rows):
    tasks = [
        {"data": {"video": uploaded(video)}, "annotations": [{"result": [{"value": v} for v in ranges(own)]}]}
        for video, own in by_video(rows)
    ]
    return json.dumps(tasks)


def label_studio_table(rows):
    tasks = [(1, 1, uploaded(video), json.dumps(ranges(own))) for video, own in by_video(rows)]
    return table("annotation_id,annotator,video,videoLabels", tasks)


def via_attribute(rows):
    options = {name: str(n) for n, name in enumerate(sorted({row[1] for row in rows}))}
    return options, {"1": {"aname": "Action", "type": 4, "options": {n: name for name, n in options.items()}}}


def via_project(rows):
    (options, attribute), videos = via_attribute(rows), [video for video, _ in by_video(rows)]
    marks = [{"vid": str(videos.index(v)), "z": [a, b], "xy": [], "av": {"1": options[n]}} for v, n, a, b in rows]
    files = {n: {"fname": video} for n, video in enumerate(videos)}
    views = {n: {"fid_list": [n]} for n in files}
    return json.dumps({"attribute": attribute, "file": files, "view": views, "metadata": dict(enumerate(marks))})


def via_table(rows):
    options, attribute = via_attribute(rows)
    header = "# CSV_HEADER = metadata_id,file_list,flags,temporal_coordinates,spatial_coordinates,metadata"
    marks = [("1_a", json.dumps([v]), 0, [a, b], [], json.dumps({"1": options[n]})) for v, n, a, b in rows]
    return f"# Exported using VGG Image Annotator\n# ATTRIBUTE = {json.dumps(attribute)}\n{table(header, marks)}"


def via_segments(rows):
    header = "# CSV_HEADER = metadata_id,file_list,temporal_segment_start,temporal_segment_end,metadata"
    return table(header, [("1_a", json.dumps([v]), a, b, json.dumps({"TEMPORAL-SEGMENTS": n})) for v, n, a, b in rows])


def activitynet(rows):
    videos = {
        video.rpartition(".")[0]: {"annotations": [{"segment": [a, b], "label": name} for _, name, a, b in own]}
        for video, own in by_video(rows)
    }
    return json.dumps({"database": videos})


def frames_of(rows):
    for video, own in by_video(rows):
        for number in range(frame(own[-1][3])):
            yield video, number, [name for _, name, a, b in own if frame(a) <= number < frame(b)]


def one_hot(rows):
    names = sorted({row[1] for row in rows})
    marks = [(video, number, *(int(each in own) for each in names)) for video, number, own in frames_of(rows)]
    return table(",".join(["video", "frame", *names]), marks)


def workbook(rows, engine, cell=float):
    file, cells = io.BytesIO(), [(video, name, cell(a), cell(b)) for video, name, a, b in rows]
    pd.DataFrame(cells, columns=["Video", "Behaviour", "Onset", "Offset"]).to_excel(file, engine=engine, startrow=2)
    return file.getvalue()


def clock_cells(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["file", "class", "start", "stop"])
    for video, name, *times in rows:
        book.active.append([video, name, *(datetime.timedelta(seconds=time) for time in times)])
    book.save(file)
    return file.getvalue()


def elan_folder(rows, folder):
    folder.mkdir()
    for video, own in by_video(rows):
        file, origin = pympi.Eaf(), round(1000 * own[0][2])
        file.add_linked_file(f"file:///D:/lab/{video}", mimetype="video/mp4", time_origin=str(origin))
        for _, name, start, end in own:
            file.add_annotation("default", round(1000 * start) - origin, round(1000 * end) - origin, name)
        file.to_file(folder / f"{video}.eaf")
    return folder


FORMS = {
    "project.boris": boris_project,
    "project.boris.gz": lambda rows: gzip.compress(boris_project(rows).encode()),
    "tabular.csv": boris_tabular,
    "aggregated.tsv": boris_aggregated,
    "studio.json": label_studio,
    "studio.csv": label_studio_table,
    "via.json": via_project,
    "via.csv": via_table,
    "via-segments.csv": via_segments,
    "activitynet.json": activitynet,
    "frames.csv": lambda rows: table(
        "path,frame,label", [(v, n, name) for v, n, own in frames_of(rows) for name in own or [""]]
    ),
    "one-hot.csv": one_hot,
    "book.xlsx": lambda rows: workbook(rows, "openpyxl"),
    "book.ods": lambda rows: workbook(rows, "odf"),
    "clock.xlsx": clock_cells,
    "excel.csv": lambda rows: table("File,Type,From,To", rows, ";").encode("cp1252"),
    "unicode.txt": lambda rows: table("Video,Behaviour,Start,Stop", rows, "\t").encode("utf-16"),
    "duration.csv": lambda rows: table(
        "file,behavior,onset,duration", [(v, n, a, round(b - a, 3)) for v, n, a, b in rows]
    ),
    "ms.csv": lambda rows: table(
        "video,action,start_ms,end_ms", [(v, n, round(a * 1e3), round(b * 1e3)) for v, n, a, b in rows]
    ),
    "numbers.csv": lambda rows: table(
        "video,label,startFrame,endFrame", [(v, n, frame(a), frame(b) - 1) for v, n, a, b in rows]
    ),
    "timecodes.csv": lambda rows: table("clip,label,in,out", [(v, n, timecode(a), timecode(b)) for v, n, a, b in rows]),
    "elan": None,
}
COUNTING_FRAMES = {"studio.json", "studio.csv", "frames.csv", "one-hot.csv", "numbers.csv", "timecodes.csv"}


def write_form(name, rows, folder):
    if not FORMS[name]:
        return elan_folder(rows, folder / name)
    content = FORMS[name](rows)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def table_rows(path, *more):
    """Of a kinetrace table, with videos by their names, and without what says only that a stretch was scored."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["label"] != "(scored)"]
    return [
        (row["path"].rpartition("/")[2], row["label"], float(row["start"]), float(row["end"]), *map(row.get, more))
        for row in rows
    ]
