"""The result of `model`."""

from footprint.binary.ml.figures import Model, ModelReport, Tensor
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Figure,
    Heading,
    Line,
    Table,
    Toned,
    Verbatim,
    View,
    more,
    plural,
    record_table,
    split_top,
)

_USED = {True: Toned("yes", "plain"), False: Toned("no", "warn"), None: Toned("unknown", "dim")}


def model_view(report: ModelReport, top: int) -> View:
    return View(lambda: _json(report), lambda: _blocks(report, top), lambda: _csv(report))


def _json(report: ModelReport) -> dict[str, object]:
    return {
        "models": [_model_json(model) for model in report.models],
        "kernels": [
            {"operator": each.operator, "size": each.size, "used": each.used} for each in report.kernels
        ],
        "unused_size": report.unused_size,
        "resolver": list(report.resolver),
        "arenas": [
            {"symbol": each.symbol, "size": each.size, "used": each.used, "gain": each.gain}
            for each in report.arenas
        ],
        "notes": list(report.notes),
    }


def _model_json(model: Model) -> dict[str, object]:
    keys = ("symbol", "address", "file", "size", "weights", "graph", "names", "metadata")
    return {
        **{key: getattr(model, key) for key in keys},
        "operators": dict(model.operators),
        "tensors": [
            {
                "name": each.name,
                "type": each.type,
                "shape": each.shape,
                "size": each.size,
                "constant": each.constant,
            }
            for each in model.tensors
        ],
    }


def _csv(report: ModelReport) -> Table:
    columns = ("kind", "name", "size", "used")
    rows: list[tuple[object, ...]] = [("model", _title(each), each.size, None) for each in report.models]
    rows += [("kernel", each.operator, each.size, each.used) for each in report.kernels]
    rows += [("arena", each.symbol, each.size, each.used) for each in report.arenas]
    return record_table(columns, [dict(zip(columns, row, strict=True)) for row in rows])


def _title(model: Model) -> str:
    return model.file or model.symbol or f"{model.address:#x}"


def _blocks(report: ModelReport, top: int) -> list[Block]:
    blocks: list[Block] = [] if report.models else [Line("No TFLite model was found in the file.")]
    blocks += [Line(note, "warn") for note in report.notes]
    for model in report.models:
        blocks += _model_blocks(model, top)
    return blocks + _kernel_blocks(report) + _arena_blocks(report)


def _model_blocks(model: Model, top: int) -> list[Block]:
    parts = {
        "weights": model.weights,
        "graph and quantization": model.graph,
        "names (removable)": model.names,
        "metadata (removable)": model.metadata,
    }
    shown, rest = split_top(model.tensors, top)
    tensors = [_tensor_row(tensor) for tensor in shown]
    if rest:
        tensors.append([sum(tensor.size or 0 for tensor in rest), None, None, None, more(rest)])
    return [
        Heading(f"Model {_title(model)}: {model.size:,} B"),
        Table(
            ("bytes", "share", "part"),
            [(size, Figure(f"{size / model.size:.1%}"), part) for part, size in parts.items()],
        ),
        Table(("count", "operator"), [(count, Code(name)) for name, count in model.operators.items()]),
        Table(("bytes", "in", "type", "shape", "tensor"), tensors),
    ]


def _tensor_row(tensor: Tensor) -> list[Cell]:
    shape = "×".join(map(str, tensor.shape)) or "scalar"
    name = Code(tensor.name) if tensor.name else Toned("(no name)", "dim")
    return [tensor.size, "model" if tensor.constant else "arena", tensor.type, shape, name]


def _kernel_blocks(report: ModelReport) -> list[Block]:
    blocks: list[Block] = []
    if report.kernels:
        rows: list[list[Cell]] = [
            [each.size, _USED[each.used], Code(each.operator)] for each in report.kernels
        ]
        if report.shared_size:
            rows.append([report.shared_size, None, Toned("(shared by several)", "dim")])
        blocks += [Heading("Kernels"), Table(("flash", "used", "operator"), rows)]
    if unused := [kernel for kernel in report.kernels if kernel.used is False]:
        gain = "" if report.unused_size is None else f", and frees {report.unused_size:,} B of flash"
        blocks.append(
            Line(
                f"No model uses {plural(len(unused), 'linked kernel')}. This resolver will do{gain}:", "warn"
            )
        )
    elif report.resolver and not report.kernels:
        blocks.append(Line("This resolver will do:"))
    else:
        return blocks
    return [*blocks, Verbatim("\n".join(report.resolver))]


def _arena_blocks(report: ModelReport) -> list[Block]:
    if not report.arenas:
        used = report.arena_used
        return (
            []
            if used is None
            else [Line(f"The run used {used:,} B of arena; no variable here is named as one.")]
        )
    if report.arena_used is None:
        table = Table(("reserved", "symbol"), [(each.size, Code(each.symbol)) for each in report.arenas])
    else:
        rows: list[list[Cell]] = [
            [each.size, each.used, each.gain, Code(each.symbol)] for each in report.arenas
        ]
        table = Table(("reserved", "used", "to gain", "symbol"), rows)
    return [Heading("Arenas"), table]
