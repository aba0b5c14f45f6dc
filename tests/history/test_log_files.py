"""`footprint log`."""

from tests.binary.oracles import link
from tests.history.timed_runs import console
from tests.support import footprint, write


def test_logs_from_hardware_reach_the_record_and_the_model(tmp_path):
    elf = link(tmp_path, {"m.c": "char tensor_arena[8192]; void reset(void) {}"})
    write(".", {"a.log": console(700, 5000), "b.log": console(760, 5000), "empty.log": "boot\n"})
    log = ("log", elf, "--target", "board", "--sha", "ab" * 20, "--format", "json")
    metrics = footprint(*log, "--profile", "a.log", "--profile", "b.log").json["results"][0]["metrics"]
    assert (metrics["ticks"], metrics["arena"]) == (700, 5000)
    assert "3,192" in footprint("model", elf).out
    assert "neither ticks nor arena" in footprint(*log, "--profile", "empty.log", status=2).err
