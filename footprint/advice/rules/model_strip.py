"""The parts of a TFLite model that TFLM never reads. The saving is that of really stripping it."""

import shlex
from collections.abc import Iterator, Sequence

from footprint.advice.evidence.models import has_tflm, models_for_tflm
from footprint.advice.finding import Finding
from footprint.advice.subject import Subject
from footprint.binary.ml.find_models import ModelSite
from footprint.binary.ml.strip.c_array import array_name
from footprint.binary.ml.strip.command import choice_for
from footprint.binary.ml.strip.pack import pack_model
from footprint.binary.ml.strip.unpack import UnpackedModel
from footprint.binary.ml.strip.unread import (
    ONE_ZERO_POINT_SINCE,
    metadata_names,
    remove_unread,
    use_one_zero_point,
)

NAME = "model-strip"

_TO_CHECK = "that your own code does not read the model's names, signatures or metadata"
_WORTH_A_MENTION = 256  # bytes


def find(subject: Subject) -> Iterator[Finding]:
    """Leave out a model in a larger array, which may be a slot of a fixed size."""
    models = models_for_tflm(subject)
    sites = [site for site, _ in models]
    for site, model in models:
        piece_number = subject.space.piece_at(site.address, prefer=site.piece.section)
        if (
            model.lost
            or piece_number is None
            or (site.has_sized_symbol and not site.is_filled_by(model.size))
        ):
            continue
        node = subject.graph.node_at(piece_number, site.address)
        if subject.is_ignored(NAME, node):
            continue
        kept = [name for name in metadata_names(model) if _is_named_in_code(subject, name, models)]
        remove_unread(model, kept)
        before, after = site.size_with_padding(model.size), len(pack_model(model.root))
        if after >= before:
            continue
        fix = _fix(subject, site, sites, kept)
        if use_one_zero_point(model) and (more := after - len(pack_model(model.root))) >= _WORTH_A_MENTION:
            fix += f"\nWith TFLM since {ONE_ZERO_POINT_SINCE}, --one-zero-point saves {more:,} B more."
        yield Finding(
            rule=NAME,
            summary=f"The model {choice_for(site, sites)} takes {before:,} B, of which TFLM needs {after:,} B.",
            fix=fix,
            to_check=_TO_CHECK if has_tflm(subject) else f"that only TFLM runs the model, and {_TO_CHECK}",
            saving=subject.shrinking({node: before - after}),
            places=(subject.place(node, size=before - after),),
        )


def _is_named_in_code(subject: Subject, name: str, models: Sequence[tuple[ModelSite, UnpackedModel]]) -> bool:
    """Return whether the program has this string outside its models, as it must to look the metadata up."""
    text = name.encode() + b"\0"
    loaded = (subject.elf.contents(section) for section in subject.image.sections if section.takes_memory)
    in_models = sum(bytes(site.data[: model.size]).count(text) for site, model in models)
    return bool(name) and sum(content.count(text) for content in loaded) > in_models


def _fix(subject: Subject, site: ModelSite, sites: Sequence[ModelSite], kept: Sequence[str]) -> str:
    name = array_name(site.symbol or "model").rpartition("::")[2]
    words = ["footprint", "model", subject.image.name, "--strip", f"{name}_stripped.cc"]
    if len(sites) > 1:
        words += ["--symbol", choice_for(site, sites)]
    for entry in kept:
        words += ["--keep-metadata", entry]
    return (
        f"{shlex.join(words)}\n"
        "Build that file in place of the model's array. If the build embeds a .tflite file, write one of those."
    )
