"""Trend charts are drawn only when they have changed, and on several cores with the same result."""

import os
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

from footprint.render.charts import painter, saving, workers
from footprint.render.charts.sketch import Caption, Lettering, Sketch
from tests.support import footprint, sh, write

IMAGES = pytest.mark.parametrize("image", ["png", "svg"])


def log(name, *sizes):
    rows = [f"2024-01-0{n + 1} 00:00:00,{n:040x},{size},0,0,{size}\n" for n, size in enumerate(sizes)]
    write("logs", {f"{name}.csv": "date,sha,text,data,bss,total\n" + "".join(rows)})


def written_by_trend(image, *options):
    for path in Path().glob("out/*"):
        os.utime(path, (0, 0))
    footprint("trend", "--input-dir", "logs", "--output", "out", "--image", image, *options)
    return {path.stem for path in Path("out").iterdir() if path.stat().st_mtime}


@IMAGES
def test_only_the_charts_whose_data_changed_are_drawn(image):
    log("a", 100, 120)
    log("b", 200, 220, 240)
    assert written_by_trend(image) == {"a", "b", "overview"}
    assert written_by_trend(image) == set()
    log("a", 100, 121)
    assert written_by_trend(image) == {"a", "overview"}
    assert written_by_trend(image, "--window", "2") == {"b", "overview"}


def test_a_log_that_ends_before_since_gets_no_chart():
    log("a", 100, 120)
    log("b", 200, 220, 240)
    assert written_by_trend("svg", "--since", "2024-01-03") == {"b", "overview"}
    assert written_by_trend("svg", "--since", "2025-01-01") == set()


def sketch_of(text):
    sketch = Sketch.blank(72, 36)
    sketch.captions.append(Caption(5, 10, text, Lettering()))
    return sketch


@IMAGES
def test_a_file_that_is_not_the_chart_is_replaced(image, monkeypatch):
    path, other = Path(f"a.{image}"), Path(f"b.{image}")
    sketches = {path: sketch_of("a"), other: sketch_of("b")}
    saving.save_charts(sketches, Path())
    good = path.read_bytes()
    if image == "png":
        with Image.open(path) as opened:
            opened.verify()
    else:
        assert ElementTree.parse(path).findtext(".//{*}text") == "a"

    edited = good[:200] + bytes([good[200] ^ 1]) + good[201:]
    for content in (b"", b"x", good[:-1], good + b"\n", edited, other.read_bytes()):
        path.write_bytes(content)
        saving.save_charts(sketches, Path())
        assert path.read_bytes() == good
    path.unlink()
    saving.save_charts(sketches, Path())
    assert path.read_bytes() == good

    monkeypatch.setattr(saving, "_painter_id", lambda: b"another version")
    saving.save_charts(sketches, Path())
    assert path.read_bytes() != good


JOBS = [workers.PaintJob(sketch_of(f"chart {n}"), image) for n in range(4) for image in ("png", "svg")]


def test_a_worker_paints_the_same_bytes():
    images = {}
    worker = workers._PaintWorker(workers.deque(enumerate(JOBS)), images)
    worker._thread.join()
    worker.stop()
    assert list(images.values()) == [painter.paint(*job) for job in JOBS]


@pytest.mark.parametrize("script", [None, "exit 1", "echo hello", "echo ready; head -c 9 >/dev/null"])
def test_workers_that_fail_lose_no_chart(script, tmp_path, monkeypatch):
    python = tmp_path / "python3"
    if script:
        python.write_text(f"#!/bin/sh\n{script}\n")
        python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    assert workers.paint_all(JOBS) == [painter.paint(*job) for job in JOBS]


def test_a_callers_script_runs_only_once():
    script = """
from footprint.render.charts import sketch, workers
open("runs", "a").write("x")
print(len(set(workers.paint_all([workers.PaintJob(sketch.Sketch.blank(9, 9), "png")] * 40))))
"""
    write(".", {"caller.py": script})
    assert sh(sys.executable, "caller.py").strip() == "1"
    assert Path("runs").read_text() == "x"
