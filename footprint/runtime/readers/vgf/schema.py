"""One record of ExecuTorch's VGF neural statistics. Field names are those of its JSON."""

import base64
import struct
from dataclasses import dataclass, field, fields
from typing import Annotated, Self

from pydantic import Field, StrictBool, StrictInt, StrictStr, model_validator

Count = Annotated[StrictInt, Field(ge=0)]
_BYTE_ORDERS = {"little": "<", "big": ">"}
_WORD_TYPES = {"uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q"}


@dataclass(frozen=True)
class Blob:
    available: StrictBool
    reason: StrictStr = ""
    is_text: StrictBool = False
    vulkan_result: StrictInt | None = None
    data: bytes = field(default=b"", repr=False)  # decoded

    @model_validator(mode="before")
    @classmethod
    def _decoded(cls, blob: object) -> object:
        if not isinstance(blob, dict):
            return blob
        if blob.get("available") is not True:
            return {**blob, "data": b""}
        if blob.get("encoding") != "base64":
            raise ValueError(f"its encoding is {str(blob.get('encoding'))[:20]!r}, not 'base64'")
        try:
            data = base64.b64decode(blob.get("data", ""), validate=True)
        except (TypeError, ValueError):
            raise ValueError("its data are not valid base64") from None
        size = blob.get("size", len(data))
        if type(size) is not int or size != len(data):
            raise ValueError(f"it declares a size of {size!r:.20} and holds {len(data)} bytes")
        return {**blob, "data": data}


@dataclass(frozen=True)
class Segment:
    segment_id: StrictInt | None = None
    is_data_graph_pipeline: StrictBool | None = None
    statistics_bind_point_available: StrictBool | None = None
    statistics_memory_host_visible: StrictBool | None = None
    statistics_memory_host_coherent: StrictBool | None = None
    statistics_bind_point_reason: StrictStr = ""
    debug_database: Blob | None = None
    statistics_info: Blob | None = None
    statistics_memory: Blob | None = None

    @property
    def blobs(self) -> dict[str, Blob]:
        values = {member.name: getattr(self, member.name) for member in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, Blob)}


@dataclass(frozen=True)
class Mode:
    executorch_index: StrictInt
    vulkan_value: StrictInt
    vulkan_name: StrictStr


@dataclass(frozen=True)
class VgfTarget:
    available: StrictBool
    device_name: StrictStr
    vendor_id: StrictInt
    device_id: StrictInt
    driver_version: StrictInt


@dataclass(frozen=True)
class CounterLayout:
    available: StrictBool
    schema_id: StrictStr
    schema_version: StrictInt
    endianness: StrictStr
    word_type: StrictStr
    words_per_task: Count
    leading_block_count: Count
    reason: StrictStr = ""

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        if self.available and not self.words_per_task:
            raise ValueError("words_per_task is 0 in a layout that is available")
        return self

    @property
    def obstacle(self) -> str:
        """Why the statistics memory cannot be cut into words, or nothing."""
        if not self.available:
            return self.reason or "the record gives no counter layout"
        if self.endianness not in _BYTE_ORDERS or self.word_type not in _WORD_TYPES:
            return f"footprint does not know {self.endianness}-endian {self.word_type} words"
        return ""


@dataclass(frozen=True)
class CounterWords:
    tasks: tuple[tuple[int, ...], ...]  # every whole row of the memory, leading blocks included
    spare_bytes: int


@dataclass(frozen=True)
class VgfRecord:
    schema_version: StrictInt
    backend: StrictStr = ""
    api: StrictStr = ""
    api_available: StrictBool | None = None
    data_available: StrictBool | None = None
    reason: StrictStr = ""
    segments: tuple[Segment, ...] = ()
    statistics_mode: Mode | None = None  # this and the next two came with version 2
    target: VgfTarget | None = None
    counter_layout: CounterLayout | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        missing = [
            name for name in ("statistics_mode", "target", "counter_layout") if not getattr(self, name)
        ]
        if self.schema_version == 2 and missing:
            raise ValueError(f"version 2 needs {', '.join(missing)}")
        return self

    def counter_words(self, segment: Segment) -> CounterWords | None:
        """The segment's statistics memory, cut as the layout says. What the words count is not public."""
        layout, memory = self.counter_layout, segment.statistics_memory
        if not layout or layout.obstacle or not memory or not memory.available:
            return None
        word = _WORD_TYPES[layout.word_type]
        count, spare = divmod(len(memory.data), layout.words_per_task * struct.calcsize("<" + word))
        if not count:
            return CounterWords((), spare)
        form = f"{_BYTE_ORDERS[layout.endianness]}{layout.words_per_task}{word}"
        return CounterWords(tuple(struct.iter_unpack(form, memory.data[: len(memory.data) - spare])), spare)
