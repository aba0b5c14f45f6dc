"""Running two versions of footprint side by side, for the benchmarks."""

import sys
from pathlib import Path

THIS_VERSION = Path(__file__).resolve().parent.parent


def footprint_in(checkout: Path) -> list[str]:
    """The command that runs the footprint of a checkout, whichever one is installed."""
    if not (checkout / "footprint/cli/main.py").is_file():
        raise SystemExit(f"{checkout} is not a checkout of footprint")
    return ["env", f"PYTHONPATH={checkout.resolve()}", sys.executable, "-P", "-m", "footprint"]
