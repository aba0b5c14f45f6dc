"""Made-up output of a firmware that prints its ticks and arena use, for the tests that log those."""


def console(ticks, arena):
    """Return what TFLM prints in one run."""
    return f"boot\nCONV_2D took {ticks} ticks (1 ms).\n[RecordingMicroAllocator] Arena allocation total {arena} bytes\n"


def runs(ticks, arena=4000):
    """Return a run.sh that prints the next of these times on each run."""
    cases = "".join(f"{number}) t={value};; " for number, value in enumerate(ticks, 1))
    return {
        "run.sh": f'echo >> "$1.runs"; case $(wc -l < "$1.runs") in {cases}esac; printf "{console("$t", arena)}"\n'
    }
