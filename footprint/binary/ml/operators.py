"""TFLM's naming rules for operators.

One operator has several names: CONV_2D in a model, Register_CONV_2D for its kernel, ParseConv2D for the parser of
its options, and AddConv2D in the resolver. Most follow from one another, and the tables here list the exceptions.
`kernels` uses them to recognise what is linked, and `report` to write a resolver.
"""

import json
import re
from collections.abc import Collection, Mapping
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
_SHARED_PARSERS = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"), "Pool"),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_ALL", "REDUCE_MAX", "REDUCE_MIN"), "Reducer"),
}
# Endings such as _INT8, _INT8_INT16, _FLOAT, _INT8REF and _REF.
_VARIANT_SUFFIX = re.compile(r"(?:_(?:U?INT\d+|FLOAT\d*|FP?\d+)(?:REF)?|_REF){1,8}$")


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
    from tflite import BUILTIN_OPCODE2NAME  # slow to import

    return operator in _RESOLVER_METHODS or operator in BUILTIN_OPCODE2NAME.values()


def parser_name(operator: str) -> str:
    """Return the name of the function that reads an operator's options, in lower case since TFLM's capitals vary."""
    name = _SHARED_PARSERS.get(operator, operator.replace("_", ""))
    return f"tflite::Parse{name}".lower()


def resolver_lines(
    operators: Collection[str], custom: Collection[str], variants: Mapping[str, str]
) -> tuple[str, ...]:
    """Return the lines of C++ that declare a resolver with exactly these operators.

    `custom` names those that are not built into TFLite. `variants` has the call of the Register_ function to pass,
    for each operator that should not get its default kernel.
    """
    lines = [f"tflite::MicroMutableOpResolver<{len(operators)}> resolver;"]
    for operator in sorted(operators):
        if operator in custom and operator not in _RESOLVER_METHODS:
            lines.append(f"resolver.AddCustom({json.dumps(operator)}, /* its registration */);")
        else:
            method = _RESOLVER_METHODS.get(operator) or operator.title().replace("_", "")
            lines.append(f"resolver.Add{method}({variants.get(operator, '')});")
    return tuple(lines)
