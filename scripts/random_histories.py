"""Play random histories in real git repositories, and compare `nightly` and `check` with a simple oracle.

python scripts/random_histories.py [N] [--first SEED] [--jobs N] [--keep DIR]

It exits 1 if any history fails. To look at one, play it alone and keep its repositories: `1 --first SEED --keep DIR`.
"""

import sys

from seeds import play_seeds

from tests.verdicts.history import play

if __name__ == "__main__":
    counters = {"Events": "kinds", "Steps": "steps", "Checks": "checks"}
    sys.exit(play_seeds(play, description=__doc__.splitlines()[0], count=500, counters=counters))
