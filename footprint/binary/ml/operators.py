"""How TFLM names one operator in a model, in a kernel's Register_ function, and in its resolver."""

import json
import re
from collections.abc import Collection, Mapping

# Register_NAME, then the operator's name in a model and the resolver's method.
_CUSTOM = {
    "CIRCULAR_BUFFER": ("CIRCULAR_BUFFER", "CircularBuffer"),
    "DECODE": ("TFLM_DECODE", "Decode"),
    "DETECTION_POSTPROCESS": ("TFLite_Detection_PostProcess", "DetectionPostprocess"),
    "ETHOSU": ("ethos-u", "EthosU"),
    "PCAN": ("SignalPCAN", "PCAN"),
    **{
        name: ("Signal" + method, method)
        for name in (
            *(
                "DELAY",
                "ENERGY",
                "FFT_AUTO_SCALE",
                "FRAMER",
                "IRFFT",
                "OVERLAP_ADD",
                "RFFT",
                "STACKER",
                "WINDOW",
            ),
            *(
                "FILTER_BANK",
                "FILTER_BANK_LOG",
                "FILTER_BANK_SPECTRAL_SUBTRACTION",
                "FILTER_BANK_SQUARE_ROOT",
            ),
        )
        for method in [name.title().replace("_", "")]
    },
}
_METHODS = {
    "BATCH_MATMUL": "BatchMatMul",
    "CUMSUM": "CumSum",
    "PADV2": "PadV2",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
    **dict(_CUSTOM.values()),
}
_SHARED_PARSERS = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"), "Pool"),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_ALL", "REDUCE_MAX", "REDUCE_MIN"), "Reducer"),
}
_VARIANT = re.compile(r"(?:_(?:U?INT\d+|FLOAT\d*|FP?\d+)(?:REF)?|_REF){1,8}$")


def operator_of(registered: str) -> str:
    """The operator that Register_<registered> runs."""
    name = _VARIANT.sub("", registered)
    return _CUSTOM[name][0] if name in _CUSTOM else "L2_NORMALIZATION" if name == "L2NORM" else name


def is_variant(registered: str) -> bool:
    """Whether the kernel serves only some types, like Register_CONV_2D_INT8."""
    return bool(_VARIANT.search(registered))


def is_known(operator: str) -> bool:
    from tflite import BUILTIN_OPCODE2NAME

    return operator in _METHODS or operator in BUILTIN_OPCODE2NAME.values()


def parser_of(operator: str) -> str:
    """The function that reads the operator's options, in lower case since TFLM's capitals vary."""
    return ("tflite::Parse" + _SHARED_PARSERS.get(operator, operator.replace("_", ""))).lower()


def resolver_lines(
    operators: Collection[str], custom: Collection[str], variants: Mapping[str, str]
) -> tuple[str, ...]:
    """`variants` gives the Register_ function to pass, for operators that should keep theirs."""
    lines = [f"tflite::MicroMutableOpResolver<{len(operators)}> resolver;"]
    for operator in sorted(operators):
        if operator in custom and operator not in _METHODS:
            lines.append(f"resolver.AddCustom({json.dumps(operator)}, /* its registration */);")
        else:
            method = _METHODS.get(operator) or operator.title().replace("_", "")
            lines.append(f"resolver.Add{method}({variants.get(operator, '')});")
    return tuple(lines)
