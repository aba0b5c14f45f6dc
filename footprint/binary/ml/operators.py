"""TFLM's naming rules for operators.

One operator has several names: CONV_2D in a model, Register_CONV_2D for its kernel, ParseConv2D for the parser of
its options, and AddConv2D in the resolver. Most follow from one another, and the tables here list the exceptions.
`kernels` uses them to recognise what is linked, and `report` to write a resolver.
"""

import json
import re
import runpy
from collections.abc import Collection, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple


class _CustomOperator(NamedTuple):
    name_in_model: str
    resolver_method: str  # without "Add"


# The custom operators that come with TFLM, by the NAME of Register_NAME.
_CUSTOM_OPERATORS = {
    "CIRCULAR_BUFFER": _CustomOperator("CIRCULAR_BUFFER", "CircularBuffer"),
    "DECODE": _CustomOperator("TFLM_DECODE", "Decode"),
    "DETECTION_POSTPROCESS": _CustomOperator("TFLite_Detection_PostProcess", "DetectionPostprocess"),
    "ETHOSU": _CustomOperator("ethos-u", "EthosU"),
    # The signal processing library.
    "DELAY": _CustomOperator("SignalDelay", "Delay"),
    "ENERGY": _CustomOperator("SignalEnergy", "Energy"),
    "FFT_AUTO_SCALE": _CustomOperator("SignalFftAutoScale", "FftAutoScale"),
    "FILTER_BANK": _CustomOperator("SignalFilterBank", "FilterBank"),
    "FILTER_BANK_LOG": _CustomOperator("SignalFilterBankLog", "FilterBankLog"),
    "FILTER_BANK_SPECTRAL_SUBTRACTION": _CustomOperator(
        "SignalFilterBankSpectralSubtraction", "FilterBankSpectralSubtraction"
    ),
    "FILTER_BANK_SQUARE_ROOT": _CustomOperator("SignalFilterBankSquareRoot", "FilterBankSquareRoot"),
    "FRAMER": _CustomOperator("SignalFramer", "Framer"),
    "IRFFT": _CustomOperator("SignalIrfft", "Irfft"),
    "OVERLAP_ADD": _CustomOperator("SignalOverlapAdd", "OverlapAdd"),
    "PCAN": _CustomOperator("SignalPCAN", "PCAN"),
    "RFFT": _CustomOperator("SignalRfft", "Rfft"),
    "STACKER": _CustomOperator("SignalStacker", "Stacker"),
    "WINDOW": _CustomOperator("SignalWindow", "Window"),
}
# The built-in operators whose name in a model is not the NAME of Register_NAME.
_RENAMED_BUILTINS = {"L2NORM": "L2_NORMALIZATION"}
# The resolver's method, by the name in a model, wherever it may not be that name in CamelCase.
_RESOLVER_METHODS = {
    "BATCH_MATMUL": "BatchMatMul",
    "CUMSUM": "CumSum",
    "PADV2": "PadV2",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
    **{custom.name_in_model: custom.resolver_method for custom in _CUSTOM_OPERATORS.values()},
}
# The built-in operators that MicroMutableOpResolver has a method for, as of TFLM 90b983c2b.
_SUPPORTED_BUILTINS = frozenset(
    """
    ABS ADD ADD_N ARG_MAX ARG_MIN ASSIGN_VARIABLE AVERAGE_POOL_2D BATCH_MATMUL BATCH_TO_SPACE_ND
    BROADCAST_ARGS BROADCAST_TO CALL_ONCE CAST CEIL CONCATENATION CONV_2D COS CUMSUM DEPTHWISE_CONV_2D
    DEPTH_TO_SPACE DEQUANTIZE DIV DYNAMIC_UPDATE_SLICE ELU EMBEDDING_LOOKUP EQUAL EXP EXPAND_DIMS FILL
    FLOOR FLOOR_DIV FLOOR_MOD FULLY_CONNECTED GATHER GATHER_ND GREATER GREATER_EQUAL HARD_SWISH IF
    L2_NORMALIZATION L2_POOL_2D LEAKY_RELU LESS LESS_EQUAL LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR
    LOGISTIC LOG_SOFTMAX MAXIMUM MAX_POOL_2D MEAN MINIMUM MIRROR_PAD MUL NEG NOT_EQUAL PACK PAD PADV2
    PRELU QUANTIZE READ_VARIABLE REDUCE_ALL REDUCE_MAX REDUCE_MIN RELU RELU6 RESHAPE RESIZE_BILINEAR
    RESIZE_NEAREST_NEIGHBOR REVERSE_V2 ROUND RSQRT SELECT_V2 SHAPE SIN SLICE SOFTMAX SPACE_TO_BATCH_ND
    SPACE_TO_DEPTH SPLIT SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE STRIDED_SLICE SUB SUM SVDF TANH
    TRANSPOSE TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM UNPACK VAR_HANDLE WHILE ZEROS_LIKE
    """.split()  # noqa: SIM905
)
# Most methods for built-in operators take a kernel in place of the default one. Few of those for custom ones do.
_BUILTINS_WITH_FIXED_KERNEL = ("DYNAMIC_UPDATE_SLICE", "RESIZE_NEAREST_NEIGHBOR")
_CUSTOM_WITH_CHOICE_OF_KERNEL = ("SignalIrfft", "SignalRfft")
_CUSTOM_NAMES = frozenset(custom.name_in_model for custom in _CUSTOM_OPERATORS.values())
_SHARED_PARSERS = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"), "Pool"),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_ALL", "REDUCE_MAX", "REDUCE_MIN"), "Reducer"),
}
# Endings such as _INT8, _INT8_INT16, _FLOAT, _INT8REF and _REF.
_VARIANT_SUFFIX = re.compile(r"(?:_(?:U?INT\d+|FLOAT\d*|FP?\d+)(?:REF)?|_REF){1,8}$")


@cache
def builtin_operators() -> dict[int, str]:
    """Return the name of each built-in operator by its number in a model.

    Only one file of the tflite package is run, since importing all of it takes a third of the time of `why`.
    """
    package = find_spec("tflite")
    assert package is not None and package.origin is not None
    numbers = runpy.run_path(str(Path(package.origin).with_name("BuiltinOperator.py")))["BuiltinOperator"]
    names = {number: name for name, number in vars(numbers).items() if name.isupper()}
    return names | {209: "STABLEHLO_CASE"}  # newer than the package


def registered_operator(kernel: str) -> str:
    """Return the name in a model of the operator that Register_<kernel> runs."""
    name = _VARIANT_SUFFIX.sub("", kernel)
    if name in _CUSTOM_OPERATORS:
        return _CUSTOM_OPERATORS[name].name_in_model
    return _RENAMED_BUILTINS.get(name, name)


def is_variant(kernel: str) -> bool:
    """Return whether Register_<kernel> is for certain types only, like CONV_2D_INT8, or is a reference version."""
    return bool(_VARIANT_SUFFIX.search(kernel))


def is_known_operator(operator: str) -> bool:
    """Return whether an operator is built into TFLite or comes with TFLM, rather than being a project's own."""
    return operator in _RESOLVER_METHODS or operator in builtin_operators().values()


def parser_name(operator: str) -> str:
    """Return the name of the function that reads an operator's options, in lower case since TFLM's capitals vary."""
    name = _SHARED_PARSERS.get(operator, operator.replace("_", ""))
    return f"tflite::Parse{name}".lower()


def unsupported_operators(operators: Collection[str], custom: Collection[str]) -> list[str]:
    """Return the built-in operators that TFLM's resolver has no method for. `custom` names the others."""
    return sorted(name for name in operators if name not in custom and name not in _SUPPORTED_BUILTINS)


def resolver_lines(
    operators: Collection[str], custom: Collection[str], variants: Mapping[str, str]
) -> tuple[str, ...]:
    """Return the lines of C++ that declare a resolver with exactly these operators.

    `custom` names those that are not built into TFLite. `variants` has the call of the Register_ function to pass,
    for each operator that should not get its default kernel. An operator that TFLM cannot add gets a comment.
    """
    unsupported = unsupported_operators(operators, custom)
    lines = [f"tflite::MicroMutableOpResolver<{len(operators) - len(unsupported)}> resolver;"]
    for operator in sorted(operators):
        if operator in unsupported:
            lines.append(f"// TFLM has no kernel for {operator}.")
        elif operator in custom and operator not in _CUSTOM_NAMES:
            lines.append(f"resolver.AddCustom({json.dumps(operator)}, /* its registration */);")
        else:
            kernel = variants.get(operator, "") if _method_takes_kernel(operator) else ""
            lines.append(f"resolver.{resolver_method(operator)}({kernel});")
    return tuple(lines)


def resolver_method(operator: str) -> str:
    """Return the name of the resolver's method that adds an operator which comes with TFLM."""
    return "Add" + (_RESOLVER_METHODS.get(operator) or operator.title().replace("_", ""))


def _method_takes_kernel(operator: str) -> bool:
    if operator in _CUSTOM_NAMES:
        return operator in _CUSTOM_WITH_CHOICE_OF_KERNEL
    return operator not in _BUILTINS_WITH_FIXED_KERNEL
