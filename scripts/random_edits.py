"""Edit generated C projects at random, and compare each size that footprint gives with a plain clean build's.

python scripts/random_edits.py [N] [--first SEED] [--jobs N] [--keep DIR]

It exits 1 if any seed fails. To look at one, play it alone and keep its repository: `1 --first SEED --keep DIR`.
"""

import sys

from seeds import play_seeds

from tests.sizes.random_edits import play

if __name__ == "__main__":
    counters = {"Edits": "kinds", "Measurements": "counts"}
    sys.exit(play_seeds(play, description=__doc__.splitlines()[0], count=100, counters=counters))
