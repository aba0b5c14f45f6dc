"""`footprint build-and-log`."""

from tests.repos import CONFIG, MAKEFILE, program


def test_a_name_that_now_stands_for_another_file_inherits_nothing(repo):
    makefile = "$(BUILD)/big.elf: $(BUILD)/app.elf\n\tcc -c -DBIG main.c -o $@\n" + MAKEFILE
    repo.commit({"Makefile": makefile, "main.c": program(extra="#ifdef BIG\nchar more[4096];\n#endif\n")})
    repo.run("build-and-log")
    repo.commit({"footprint.toml": CONFIG.replace("app.elf", "big.elf")})
    repo.run("build-and-log")
    assert [row["bss"] for row in repo.rows()] == [32, 32 + 4096]
