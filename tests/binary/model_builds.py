"""Small TFLite models, and firmware that is shaped like a TFLM application."""

import flatbuffers
import tflite

from tests.binary.why_builds import build_for
from tests.support import write

# The NAME of each Register_NAME function, and of the ParseNAME function for its options.
KERNELS = {
    "CONV_2D_INT8": "Conv2D",
    "SOFTMAX": "Softmax",
    "MAX_POOL_2D": "Pool",
    "AVERAGE_POOL_2D": "Pool",
    "ADD_N": "AddN",
}


def make_model(operators=("CONV_2D", "CONV_2D", "SOFTMAX"), weights=600, names=True, metadata=(), repeat=1):
    """Return the bytes of a model with one graph and three tensors, one of which holds `weights` bytes.

    `metadata` is pairs of a name and a size. `repeat` lists the same graph and tensors many times.
    """
    builder = flatbuffers.Builder(0)

    def table(kind, **fields):
        getattr(tflite, f"{kind}Start")(builder)
        for field, value in fields.items():
            if value is not None:
                getattr(tflite, f"{kind}Add{field}")(builder, value)
        return getattr(tflite, f"{kind}End")(builder)

    def vector(items, prepend=builder.PrependUOffsetTRelative):
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            prepend(item)
        return builder.EndVector()

    def name(text):
        return builder.CreateString(text) if names else None

    def tensor(text, kind, shape, buffer):
        return table(
            "Tensor", Name=name(text), Type=kind, Shape=vector(shape, builder.PrependInt32), Buffer=buffer
        )

    def code(operator):
        number = getattr(tflite.BuiltinOperator, operator, None)
        if number is None:
            custom = tflite.BuiltinOperator.CUSTOM
            return table(
                "OperatorCode", CustomCode=builder.CreateString(operator), DeprecatedBuiltinCode=custom
            )
        # Old converters write only the deprecated field, and some new ones only the other.
        # An arbitrary threshold gives the test models some of each.
        if number > 20:
            return table("OperatorCode", BuiltinCode=number)
        return table("OperatorCode", DeprecatedBuiltinCode=number)

    contents = [b"", bytes(range(256)) * (weights // 256) + bytes(weights % 256)]
    contents += [bytes(size) for _, size in metadata]
    buffers = [table("Buffer", Data=builder.CreateByteVector(data) if data else None) for data in contents]
    tensors = [
        tensor("input", tflite.TensorType.FLOAT32, [1, 10, 20], 0),
        tensor("dense/kernel", tflite.TensorType.INT8, [weights], 1),
        tensor("output", tflite.TensorType.INT4, [1, 5], 0),
    ]
    kinds = list(dict.fromkeys(operators))
    steps = [table("Operator", OpcodeIndex=kinds.index(operator)) for operator in operators]
    graph = table("SubGraph", Tensors=vector(tensors * repeat), Operators=vector(steps), Name=name("main"))
    entries = [
        table("Metadata", Name=builder.CreateString(text), Buffer=2 + index)
        for index, (text, _) in enumerate(metadata)
    ]
    model = table(
        "Model",
        Version=3,
        # A code that no operator uses is not a use.
        OperatorCodes=vector([code(kind) for kind in (*kinds, "MAX_POOL_2D")]),
        Subgraphs=vector([graph] * repeat),
        Buffers=vector(buffers),
        Metadata=vector(entries),
    )
    builder.Finish(model, b"TFL3")
    return bytes(builder.Output())


def application(arrays, kernels=KERNELS):
    """Return C++ that holds these arrays and registers these kernels. The pools share code and a parser."""
    lines = [
        "#define NOIPA __attribute__((noipa))",
        "namespace tflite {",
        "using Function = int (*)(int);",
        "alignas(16) char tensor_arena[4096]; char *arena_top; volatile Function registered;",
        "NOIPA int Pooling(int x) { return x * x / 7 + tensor_arena[x]; }",
        "NOIPA void Add(Function kernel, Function parser) { registered = kernel; registered = parser; }",
        *(f"NOIPA int Parse{name}(int x) {{ return x + 100; }}" for name in dict.fromkeys(KERNELS.values())),
    ]
    for number, name in enumerate(KERNELS):
        extra = "Pooling(x)" if "POOL" in name else "1"
        lines += [
            f"extern const int table_{name}[{20 * (number + 1)}] = {{1, 2}};",
            f"NOIPA int Eval_{name}(int x) {{ return table_{name}[x] + {extra}; }}",
            f"NOIPA Function Register_{name}() {{ return Eval_{name}; }}",
        ]
    lines += ["}", "const void *volatile held;"]
    for name, content in arrays.items():
        lines.append(f"alignas(4) extern const unsigned char {name}[] = {{{','.join(map(str, content))}}};")
    calls = [f"Add(Register_{name}(), Parse{KERNELS[name]});" for name in kernels]
    calls += [f"held = {name};" for name in (*arrays, "tensor_arena", "&arena_top")]
    return "\n".join(
        [*lines, f'extern "C" int main() {{ using namespace tflite; {" ".join(calls)} return 0; }}']
    )


def build_application(folder, arrays, kernels=KERNELS, machine="thumb"):
    """Build `application` for a machine of why_builds.py, and return the ELF file."""
    write(folder, {"app.cc": application(arrays, kernels)})
    return build_for(folder, machine, "app.cc")
