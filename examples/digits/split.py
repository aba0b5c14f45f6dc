#!/usr/bin/env python3
"""Splits scikit-learn's digits in three, and writes the two parts that the C code is scored on."""

from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

SCORED_SAMPLES = 500


def splits():
    """Pixels and labels for training, for the search, and held out."""
    pixels, labels = load_digits(return_X_y=True)
    parts = {}
    for name in ("held-out", "search"):
        pixels, part_pixels, labels, part_labels = train_test_split(
            pixels, labels, test_size=SCORED_SAMPLES, stratify=labels, random_state=0
        )
        parts[name] = (part_pixels, part_labels)
    return {"train": (pixels, labels), **parts}


if __name__ == "__main__":
    parts = splits()
    for name in ("search", "held-out"):
        rows = ([label, *image] for image, label in zip(*parts[name], strict=True))
        text = "".join(" ".join(str(int(number)) for number in row) + "\n" for row in rows)
        Path(__file__).with_name(f"{name}.txt").write_text(text)
