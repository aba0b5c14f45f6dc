"""The output of `footprint model`.

It shows the `ModelReport` of `binary.ml`: its notes, each model, the kernels with a resolver that would do, and the
arenas. The notes are worded here, for JSON too. docs/models.md lists the JSON keys.
"""

from footprint.binary.ml.figures import Model, ModelReport, Tensor, total_tensor_size
from footprint.binary.ml.notes import (
    ExecuTorchProgram,
    KernelCaveat,
    MissingKernels,
    ModelNote,
    UnmatchedArenaUse,
    UnreadableModel,
    UnsupportedOperators,
)
from footprint.render.document import (
    Block,
    Cell,
    Code,
    FormattedNumber,
    Heading,
    Line,
    StyledText,
    Table,
    Verbatim,
    View,
    plural,
    rest_label,
    split_top,
    table_of_objects,
)

_USED_CELLS = {
    True: StyledText("yes", "plain"),
    False: StyledText("no", "warn"),
    None: StyledText("unknown", "dim"),
}
_CAVEAT_TEXTS = {
    KernelCaveat.MODELS_INCOMPLETE: (
        "Without every model, no kernel can be called unused; name a model with --model FILE."
    ),
    KernelCaveat.NO_REGISTER_FUNCTIONS: (
        "No kernel's Register_ function is in the file: none is linked, or LTO inlined them."
    ),
    KernelCaveat.NO_REFERENCE_GRAPH: (
        "Kernel sizes need a linked file, and on this processor one linked with -Wl,--emit-relocs."
    ),
}


def model_view(report: ModelReport, top: int) -> View:
    """Return the view of a report. `top` limits the tensors in each model's table; 0 shows all."""
    return View(json=lambda: _json(report), blocks=lambda: _blocks(report, top), csv=lambda: _csv(report))


def _note_text(note: ModelNote) -> str:
    match note:
        case UnreadableModel():
            return f"The model at {note.address:#x} is damaged: {note.cause}."
        case MissingKernels():
            return f"No kernel was found for {', '.join(note.operators)}."
        case UnsupportedOperators():
            return (
                f"TFLM has no kernel for {', '.join(note.operators)}, so it cannot run a model that uses one."
            )
        case ExecuTorchProgram():
            place = f", in {note.symbol} ({note.size:,} B)" if note.symbol else ""
            return f"An ExecuTorch program (.pte) is at {note.address:#x}{place}; its operators are not read."
        case UnmatchedArenaUse():
            problem = "several arenas could hold" if note.arenas_large_enough else "no arena here can hold"
            return f"The run used {note.used:,} B, which {problem}, so no gain is given."
        case KernelCaveat():
            return _CAVEAT_TEXTS[note]


def _model_title(model: Model) -> str:
    return model.file or model.symbol or f"{model.address:#x}"


def _json(report: ModelReport) -> dict[str, object]:
    return {
        "models": [_model_json(model) for model in report.models],
        "kernels": [
            {"operator": kernel.operator, "size": kernel.size, "used": kernel.used}
            for kernel in report.kernels
        ],
        "unused_size": report.unused_size,
        "resolver": list(report.resolver),
        "arenas": [
            {"symbol": arena.symbol, "size": arena.size, "used": arena.used, "gain": arena.gain}
            for arena in report.arenas
        ],
        "notes": [_note_text(note) for note in report.notes],
    }


def _model_json(model: Model) -> dict[str, object]:
    return {
        "symbol": model.symbol,
        "address": model.address,
        "file": model.file,
        "size": model.size,
        "weights": model.weights,
        "graph": model.graph,
        "names": model.names,
        "metadata": model.metadata,
        "external": model.external,
        "operators": dict(model.operators),
        "tensors": [_tensor_json(tensor) for tensor in model.tensors],
    }


def _tensor_json(tensor: Tensor) -> dict[str, object]:
    return {
        "name": tensor.name,
        "type": tensor.type,
        "shape": tensor.shape,
        "size": tensor.size,
        "constant": tensor.constant,
        "external": tensor.external,
    }


def _csv(report: ModelReport) -> Table:
    records: list[dict[str, object]] = []
    for model in report.models:
        records.append({"kind": "model", "name": _model_title(model), "size": model.size, "used": None})
    for kernel in report.kernels:
        records.append({"kind": "kernel", "name": kernel.operator, "size": kernel.size, "used": kernel.used})
    for arena in report.arenas:
        records.append({"kind": "arena", "name": arena.symbol, "size": arena.size, "used": arena.used})
    return table_of_objects(("kind", "name", "size", "used"), records)


def _blocks(report: ModelReport, top: int) -> list[Block]:
    blocks: list[Block] = []
    if not report.models:
        blocks.append(Line("No TFLite model was found in the file."))
    blocks += [Line(_note_text(note), "warn") for note in report.notes]
    for model in report.models:
        blocks += _model_blocks(model, top)
    return blocks + _kernel_blocks(report) + _resolver_blocks(report) + _arena_blocks(report)


def _model_blocks(model: Model, top: int) -> list[Block]:
    parts = {
        "weights": model.weights,
        "graph and quantization": model.graph,
        "names (removable)": model.names,
        "metadata (removable)": model.metadata,
    }
    part_rows = [(size, FormattedNumber(f"{model.share(size):.1%}"), part) for part, size in parts.items()]
    operator_rows = [(count, Code(name)) for name, count in model.operators.items()]
    shown, rest = split_top(model.tensors, top)
    tensor_rows = [_tensor_row(tensor) for tensor in shown]
    if rest:
        tensor_rows.append([total_tensor_size(rest), None, None, None, rest_label(rest)])
    external = f", and {model.external:,} B in external buffers" if model.external else ""
    return [
        Heading(f"Model {_model_title(model)}: {model.size:,} B{external}"),
        Table(("bytes", "share", "part"), part_rows),
        Table(("count", "operator"), operator_rows),
        Table(("bytes", "in", "type", "shape", "tensor"), tensor_rows),
    ]


def _tensor_row(tensor: Tensor) -> list[Cell]:
    location = "model" if tensor.constant else "arena"
    if tensor.external is not None:
        location = "external"
    shape = "×".join(map(str, tensor.shape)) or "scalar"
    name = Code(tensor.name) if tensor.name else StyledText("(no name)", "dim")
    return [tensor.size, location, tensor.type, shape, name]


def _kernel_blocks(report: ModelReport) -> list[Block]:
    if not report.kernels:
        return []
    rows: list[list[Cell]] = [
        [kernel.size, _USED_CELLS[kernel.used], Code(kernel.operator)] for kernel in report.kernels
    ]
    if report.shared_size:
        rows.append([report.shared_size, None, StyledText("(shared by several)", "dim")])
    return [Heading("Kernels"), Table(("flash", "used", "operator"), rows)]


def _resolver_blocks(report: ModelReport) -> list[Block]:
    """Show the resolver if it would drop some kernels, or if there are no kernels to compare it with."""
    is_complete = not any(isinstance(note, UnsupportedOperators) for note in report.notes)
    verdict = "This resolver will do" if is_complete else "This resolver has all that TFLM can run"
    if report.unused_kernels:
        text = f"No model uses {plural(len(report.unused_kernels), 'linked kernel')}. {verdict}"
        if report.unused_size is not None:
            text += f", and frees {report.unused_size:,} B of flash"
        introduction = Line(f"{text}:", "warn")
    elif report.resolver and not report.kernels:
        introduction = Line(f"{verdict}:")
    else:
        return []
    return [introduction, Verbatim("\n".join(report.resolver))]


def _arena_blocks(report: ModelReport) -> list[Block]:
    if not report.arenas:
        if report.arena_used is None:
            return []
        return [Line(f"The run used {report.arena_used:,} B of arena; no variable here is named as one.")]

    if report.arena_used is None:
        table = Table(("reserved", "symbol"), [(arena.size, Code(arena.symbol)) for arena in report.arenas])
    else:
        rows: list[list[Cell]] = [
            [arena.size, arena.used, arena.gain, Code(arena.symbol)] for arena in report.arenas
        ]
        table = Table(("reserved", "used", "to gain", "symbol"), rows)
    return [Heading("Arenas"), table]
