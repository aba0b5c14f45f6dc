"""Kill build-and-log, backfill and tune at random moments, and check after each kill that nothing was lost.

python scripts/kill_at_random.py [ROUNDS] [SEED]
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.conftest import GIT_IDENTITY
from tests.killing import COMMANDS, Arena


def main(rounds: int = 200, seed: int = 1) -> None:
    os.environ.update(GIT_IDENTITY)
    names = list(COMMANDS)
    kills = dict.fromkeys(names, 0)
    with tempfile.TemporaryDirectory() as folder:
        arena = Arena(folder, seed)
        while (done := sum(kills.values())) < rounds:
            name = names[done % len(names)]
            if not arena.round(name):  # it had already ended, which does not count
                arena.seconds[name] *= 0.9
                continue
            kills[name] += 1
            print(f"{done + 1}/{rounds}", end="\r", file=sys.stderr)
        print(f"Killed {kills}; all {len(arena.rows())} rows are whole, and every next run succeeded.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
