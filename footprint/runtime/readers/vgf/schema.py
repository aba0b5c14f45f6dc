"""The fields of one record of ExecuTorch's VGF neural statistics, named as in its JSON.

`records` has pydantic check the JSON against these classes. `footprint.parse_vgf_record` returns them, so their
attributes and methods are part of the Python API.
"""

import base64
import struct
from dataclasses import dataclass, field, fields
from typing import Annotated, Self

from pydantic import Field, StrictBool, StrictInt, StrictStr, model_validator

Count = Annotated[StrictInt, Field(ge=0)]

# The names that a counter layout may use, and their codes in the struct module.
_BYTE_ORDERS = {"little": "<", "big": ">"}
_WORD_TYPES = {"uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q"}

_FIELDS_ADDED_IN_VERSION_2 = ("statistics_mode", "target", "counter_layout")


@dataclass(frozen=True)
class Blob:
    """A piece of data from the driver, or the reason why it is not available."""

    available: StrictBool
    reason: StrictStr = ""
    is_text: StrictBool = False
    vulkan_result: StrictInt | None = None
    data: bytes = field(default=b"", repr=False)  # decoded from base64

    @model_validator(mode="before")
    @classmethod
    def _decode_data(cls, blob: object) -> object:
        """Replace the base64 text with its bytes, and check them against the declared size."""
        if not isinstance(blob, dict):
            return blob  # pydantic reports the wrong type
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
    """The statistics of one segment of the VGF model, in up to three blobs."""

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
        """The blobs that the record mentions, available or not, by field name."""
        values = {member.name: getattr(self, member.name) for member in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, Blob)}


@dataclass(frozen=True)
class Mode:
    """The statistics mode that the run used, as ExecuTorch and Vulkan each identify it."""

    executorch_index: StrictInt
    vulkan_value: StrictInt
    vulkan_name: StrictStr


@dataclass(frozen=True)
class VgfTarget:
    """The Vulkan device that ran the model."""

    available: StrictBool
    device_name: StrictStr
    vendor_id: StrictInt
    device_id: StrictInt
    driver_version: StrictInt


@dataclass(frozen=True)
class CounterLayout:
    """How a segment's statistics memory is divided into a row of counter words for each task."""

    available: StrictBool
    schema_id: StrictStr
    schema_version: StrictInt
    endianness: StrictStr
    word_type: StrictStr
    words_per_task: Count
    leading_block_count: Count
    reason: StrictStr = ""

    @model_validator(mode="after")
    def _check_words_per_task(self) -> Self:
        if self.available and not self.words_per_task:
            raise ValueError("words_per_task is 0 in a layout that is available")
        return self

    @property
    def obstacle(self) -> str:
        """Why the statistics memory cannot be split into words, or an empty string if it can."""
        if not self.available:
            return self.reason or "the record gives no counter layout"
        if self.endianness not in _BYTE_ORDERS or self.word_type not in _WORD_TYPES:
            return f"footprint does not know {self.endianness}-endian {self.word_type} words"
        return ""


@dataclass(frozen=True)
class CounterWords:
    """A segment's statistics memory as rows of unsigned integers."""

    tasks: tuple[tuple[int, ...], ...]  # every whole row of the memory, leading blocks included
    spare_bytes: int  # at the end of the memory, too few for another row


@dataclass(frozen=True)
class VgfRecord:
    """One record, of schema version 1 or 2."""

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
    def _check_version_2_fields(self) -> Self:
        missing = [name for name in _FIELDS_ADDED_IN_VERSION_2 if not getattr(self, name)]
        if self.schema_version == 2 and missing:
            raise ValueError(f"version 2 needs {', '.join(missing)}")
        return self

    def counter_words(self, segment: Segment) -> CounterWords | None:
        """Return the segment's statistics memory, split into words as the record's layout says.

        Returns None if there is no memory or no usable layout. What the words count is not public.
        """
        layout, memory = self.counter_layout, segment.statistics_memory
        if not layout or layout.obstacle or not memory or not memory.available:
            return None
        byte_order, word_type = _BYTE_ORDERS[layout.endianness], _WORD_TYPES[layout.word_type]
        row_bytes = layout.words_per_task * struct.calcsize(byte_order + word_type)
        row_count, spare_bytes = divmod(len(memory.data), row_bytes)
        if not row_count:  # and `words_per_task` may be more than struct accepts
            return CounterWords((), spare_bytes)
        row_format = f"{byte_order}{layout.words_per_task}{word_type}"
        rows = struct.iter_unpack(row_format, memory.data[: row_count * row_bytes])
        return CounterWords(tuple(rows), spare_bytes)
