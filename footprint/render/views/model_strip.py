"""The output of `footprint model --strip`. docs/models.md lists the JSON keys."""

from footprint.binary.ml.strip.command import StrippedModel
from footprint.binary.ml.strip.unread import ONE_ZERO_POINT_SINCE
from footprint.render.document import Block, Line, View, table_of_objects


def stripped_view(result: StrippedModel) -> View:
    """Return the view of a model that was written."""
    record: dict[str, object] = {
        "file": str(result.file),
        "array": result.array,
        "before": result.before,
        "after": result.after,
        "saved": result.saved,
        "with_one_zero_point": result.with_one_zero_point,
    }
    metadata = {"kept_metadata": result.kept_metadata, "dropped_metadata": result.dropped_metadata}
    return View(
        json=lambda: {"stripped": record | metadata},
        blocks=lambda: _blocks(result),
        csv=lambda: table_of_objects(tuple(record), [record]),
    )


def _blocks(result: StrippedModel) -> list[Block]:
    written = f"{result.array} in {result.file}" if result.array else result.file
    if result.saved > 0:
        change = f"{result.saved:,} B ({result.saved / result.before:.1%}) less than {result.before:,} B"
    elif result.saved == 0:
        change = "as before"
    else:
        change = f"{-result.saved:,} B more than before, to align its buffers"
    blocks: list[Block] = [Line(f"Wrote {written}: {result.after:,} B, {change}.")]
    for verb, names in (("Kept", result.kept_metadata), ("Dropped", result.dropped_metadata)):
        if names:
            blocks.append(Line(f"{verb} metadata: {', '.join(names)}."))
    if (more := result.after - result.with_one_zero_point) > 0:
        blocks.append(
            Line(f"--one-zero-point saves {more:,} B more, with TFLM since {ONE_ZERO_POINT_SINCE}.")
        )
    return blocks
