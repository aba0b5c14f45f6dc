"""`footprint nightly` under its old name.

Users' repositories hold copies of scripts/footprint-cron.sh that run `python -m footprint.project.ci_cron`.
"""

import sys

from footprint.cli.main import main

if __name__ == "__main__":
    sys.argv.insert(1, "nightly")
    main()
