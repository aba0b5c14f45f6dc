"""A small quantised model that TFLM can run, with all that a converter leaves in one."""

import struct
from random import Random

import flatbuffers
import tflite

CHANNELS = 48
METADATA = {"min_runtime_version": b"1.14.0".ljust(16, b"\0"), "labels": b"yes\nno\n" * 30}
# Version, graph, tensors, and an offset for each. The gap makes the arena larger than TFLM's own plan would.
MEMORY_PLAN = {"OfflineMemoryAllocation": struct.pack("<10i", 1, 0, 7, 0, -1, -1, 4096, -1, -1, 8192)}

_SLOTS = {int: "Int32", float: "Float32"}


class Fields(flatbuffers.Builder):
    """Builds tables by their fields' numbers. A value is an int, a float, or a pair of a slot's kind and a value."""

    def table(self, fields):
        self.StartObject(max(fields, default=0) + 1)
        for number, value in fields.items():
            kind, value = value if isinstance(value, tuple) else (_SLOTS[type(value)], value)
            getattr(self, f"Prepend{kind}Slot")(number, value, 0)
        return "UOffsetTRelative", self.EndObject()

    def text(self, text):
        return "UOffsetTRelative", self.CreateString(text)

    def numbers(self, code, items):
        size = struct.calcsize(code)
        self.StartVector(size, len(items), size)
        self.head -= size * len(items)
        struct.pack_into(f"<{len(items)}{code}", self.Bytes, self.head, *items)
        return "UOffsetTRelative", self.EndVector()

    def tables(self, items):
        self.StartVector(4, len(items), 4)
        for _, item in reversed(items):
            self.PrependUOffsetTRelative(item)
        return "UOffsetTRelative", self.EndVector()


def conv_model(metadata=METADATA, spare_buffer=b"", extra=lambda new: {}):
    """Return two convolutions with a scale for each channel. `extra` gives more fields, by the kind of table."""
    new, random = Fields(0), Random(1)
    more = extra(new)

    def table(kind, fields):
        return new.table(fields | more.get(kind, {}))

    def tensor(name, shape, scales, kind=tflite.TensorType.INT8, buffer=0, zero_point=0):
        quantization = {
            0: new.numbers("f", [-1.0] * len(scales)),
            1: new.numbers("f", [1.0] * len(scales)),
            2: new.numbers("f", scales),
            3: new.numbers("q", [zero_point] * len(scales)),
        }
        fields = {0: new.numbers("i", shape), 1: ("Int8", kind), 2: buffer, 3: new.text(f"sequential/{name}")}
        fields |= {4: table("Quantization", quantization), 7: new.numbers("i", [-1, *shape[1:]])}
        return table("Tensor", fields)

    contents, tensors, operators = [b""], [tensor("input", [1, 4, 4, 3], [0.5], zero_point=-3)], []
    for layer, depth in enumerate((3, CHANNELS)):
        scales = [random.uniform(0.001, 0.004) for _ in range(CHANNELS)]
        biases = struct.pack(f"<{CHANNELS}i", *(random.randrange(-999, 999) for _ in range(CHANNELS)))
        contents += [random.randbytes(CHANNELS * depth), biases]
        tensors += [
            tensor(f"conv{layer}/kernel", [CHANNELS, 1, 1, depth], scales, buffer=len(contents) - 2),
            tensor(f"conv{layer}/bias", [CHANNELS], [scale / 2 for scale in scales], tflite.TensorType.INT32, len(contents) - 1),
            tensor(f"conv{layer}/output", [1, 4, 4, CHANNELS], [0.5], zero_point=5),
        ]  # fmt: skip
        first = 3 * layer
        fields = {1: new.numbers("i", [first, first + 1, first + 2]), 2: new.numbers("i", [first + 3])}
        fields |= {3: ("Uint8", tflite.BuiltinOptions.Conv2DOptions), 4: table("Options", {1: 1, 2: 1})}
        operators.append(table("Operator", fields))

    entries = [
        new.table({0: new.text(name), 1: len(contents) + index}) for index, name in enumerate(metadata)
    ]
    contents += [*metadata.values(), spare_buffer]
    buffers = [table("Buffer", {0: new.numbers("B", content)} if content else {}) for content in contents]
    graph = {0: new.tables(tensors), 1: new.numbers("i", [0]), 2: new.numbers("i", [6])}
    graph |= {3: new.tables(operators), 4: new.text("main")}
    signature = {0: new.tables([new.table({0: new.text("image")})]), 2: new.text("serving_default")}
    model = {
        0: 3,
        1: new.tables([table("OperatorCode", {0: ("Int8", 3), 2: 3, 3: 3})]),
        2: new.tables([table("SubGraph", graph)]),
        3: new.text("MLIR Converted."),
        4: new.tables(buffers),
        6: new.tables(entries),
        7: new.tables([new.table(signature)]),
    }
    new.Finish(table("Model", model)[1], b"TFL3")
    return bytes(new.Output())
