"""Builds on a Dask cluster, which the test starts on this machine."""

import os
import shutil
import signal

from tests.cluster import cluster
from tests.repos import CONFIG, Repo, program
from tests.support import write


def test_a_cluster_that_loses_a_worker_gives_a_local_runs_store(repo, tmp_path):
    library = Repo(tmp_path / "library", config=None)
    library.commit({"base.h": "#define BASE 8\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
    shutil.rmtree(library.root)
    # The doomed worker is killed in the middle of its second build.
    setup = 'echo >> ${TALLY:-/dev/null}; if [ -n \\"$DOOMED\\" ] && [ $(wc -l < $TALLY) = 2 ]; then kill -9 $PPID; fi'
    repo.write({"footprint.toml": CONFIG + f'setup = ["sh", "-c", "{setup}"]\n'})
    for size in range(100, 900, 100):
        repo.commit({"main.c": '#include "lib/base.h"\n' + program(f"BASE + {size}")})
    repo.commit({"README.md": "Words."})
    write(tmp_path, {"other/cc": "#!/bin/sh\necho cc 99\n"})
    (tmp_path / "other/cc").chmod(0o755)
    workers = [
        {"TALLY": str(tmp_path / "doomed"), "DOOMED": "1"},
        {"TALLY": str(tmp_path / "survivor")},
        {"PATH": f"{tmp_path}/other:{os.environ['PATH']}"},
    ]
    with cluster(tmp_path / "cluster", workers) as running:
        errors = repo.run("backfill", "HEAD", "--scheduler", running.address).err
        assert running.workers[0].wait() == -signal.SIGKILL
    assert "lost the worker" in errors
    assert "its toolchain is cc 99" in errors
    assert (tmp_path / "survivor").read_text().count("\n") == 7

    def store_contents():
        records = sorted(repo.records(), key=lambda record: record["date"])
        snapshots = {path.name: path.read_bytes() for path in (repo.data / "board/snapshots").iterdir()}
        return (
            sorted(map(str, repo.rows())),
            [record | {"measured_at": None} for record in records],
            snapshots,
        )

    from_cluster = store_contents()
    shutil.rmtree(repo.data)
    repo.run("backfill", "HEAD")
    rows, _, _ = from_cluster
    assert len(rows) == 9
    assert from_cluster == store_contents()
