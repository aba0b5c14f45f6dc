#!/usr/bin/env python3
"""Trains the classifier and writes weights.h. Neither the search's samples nor the held-out ones are used."""

import math
from pathlib import Path

from sklearn.neural_network import MLPClassifier
from split import splits

HIDDEN = (24, 16)
BRIGHTEST = 16
PAIRS_PER_LINE = 5


def tensor(name, values):
    pairs = [f"PAIR(T, {a:.5f}, {b:.5f})" for a, b in zip(values[::2], values[1::2], strict=True)]
    lines = (
        " ".join(pairs[start : start + PAIRS_PER_LINE]) for start in range(0, len(pairs), PAIRS_PER_LINE)
    )
    exponent = math.floor(math.log2(max(abs(values)))) + 1
    return f"#define {name}_EXPONENT ({exponent})\n#define {name}_VALUES(PAIR, T) \\\n  " + " \\\n  ".join(
        lines
    )


def main():
    pixels, labels = splits()["train"]
    network = MLPClassifier(HIDDEN, alpha=0.1, max_iter=2000, random_state=0).fit(pixels / BRIGHTEST, labels)
    parts = [
        "/* Written by train.py. Each tensor's values lie within ±2^EXPONENT. */",
        "\n".join(f"#define HIDDEN{number} {size}" for number, size in enumerate(HIDDEN, 1)),
    ]
    for number, (weights, biases) in enumerate(zip(network.coefs_, network.intercepts_, strict=True), 1):
        parts += [tensor(f"W{number}", weights.T.ravel()), tensor(f"B{number}", biases)]
    Path(__file__).with_name("weights.h").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
