"""A small project whose size and accuracy follow from its variables by rules that a test can work out."""

import sys

from tests.repos import CONFIG

# A and B are the bytes of two tables. The accuracy is in the binary too, where score.sh finds it.
MAKEFILE = """\
$(BUILD)/app.elf: main.c
\t@echo "A=$(A) B=$(B) S=$(S) IDLE=$(IDLE) lean=$(FOOTPRINT_LEAN) clean=$(CCACHE_DISABLE)" >> $(NOTES)/builds
\t@cc -Os -g -DIDLE=$(IDLE) -DA=$(or $(A),800) -DB=$(or $(B),400) -DS=$(or $(S),3) -nostdlib -static \\
\t  -Wl,-e,start,-T,link.ld -Wl,-Map=$(BUILD)/app.map main.c -o $@
"""
PROGRAM = """\
_Static_assert(S >= 2 && S <= 5, "out of range");
#define DISTANCE (S > 3 ? S - 3 : 3 - S)
#define ACCURACY (90 - (A < 800) - 5 * (A < 200) - 2 * (B < 400) - DISTANCE)
const char a[A] = {1}, b[B] = {1};
const char mark[] = {'@', '@', '0' + ACCURACY / 10, '0' + ACCURACY % 10};
void start(void) {}
"""
SCORE = """\
echo "$1" >> "$NOTES/scores"
echo "scoring"
echo "{\\"accuracy\\": $(grep -ao '@@[0-9][0-9]' "$1" | head -n 1 | cut -c 3-)}"
"""
EVALUATE = 'evaluate = ["sh", "score.sh", "{binary}"]\n'
LIMIT = "limits = { accuracy = { max_loss = 2 } }\n"
KNOBS = 'knobs = [{ name = "A", values = [800, 416, 96] }, { name = "B", values = [400, 208] }]\n'
COMMAND = [sys.executable, "-m", "footprint", "tune"]


class Tunable:
    def __init__(self, repo, notes):
        self.repo, self.notes = repo, notes
        notes.mkdir()
        repo.commit({"Makefile": MAKEFILE, "main.c": PROGRAM, "score.sh": SCORE})

    def configure(self, section, target=""):
        notes = f'env = {{ NOTES = "{self.notes}" }}\n'
        self.repo.write({"footprint.toml": f'{CONFIG}{notes}{target}\n[tune]\nminimize = "FLASH"\n{section}'})

    def text(self, *arguments, status=0):
        return self.repo.run("tune", "--image", "svg", *arguments, status=status)

    def json(self, *arguments, status=0):
        return self.text("--format", "json", *arguments, status=status).json

    def noted(self, name):
        path = self.notes / name
        return path.read_text().splitlines() if path.exists() else []

    @property
    def search_builds(self):
        return [line for line in self.noted("builds") if not line.endswith("clean=1")]
