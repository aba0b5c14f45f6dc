"""The TFLite models in a program, and what runs them."""

import re

from footprint.advice.subject import Subject
from footprint.binary.ml.find_models import ModelSite, search_program
from footprint.binary.ml.signature import IDENTIFIER
from footprint.binary.ml.strip.unpack import UnpackedModel, unpack_model

# Linked names. LiteRT has Register_ functions too, but it reads names and signatures, and has another resolver.
_OF_TFLM = r"_ZN6tflite(?:\d+(?:Micro|RecordingMicro|micro|Register_)|3ops5micro).*"
_OF_LITERT = re.compile(
    r"_ZN6tflite(?:4impl)?(?:11Interpreter|8Subgraph|18InterpreterBuilder)|TfLiteInterpreterCreate|LiteRtCreate"
)


def models_for_tflm(subject: Subject) -> list[tuple[ModelSite, UnpackedModel]]:
    """Return every model, for the caller to change at will. There are none if one is damaged, or with LiteRT."""
    if subject.elf.data.find(IDENTIFIER) < 0:
        return []
    if any(_OF_LITERT.match(symbol.name) for symbol in subject.elf.symbols):  # it may be a shared library
        return []
    found, damaged = search_program(subject.image, unpack_model)
    return [] if damaged else found


def has_tflm(subject: Subject) -> bool:
    """Return whether any of TFLM's functions is linked under its own name."""
    return bool(subject.named(_OF_TFLM))
