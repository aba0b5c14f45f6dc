"""PlatformIO runs this after the project's own scripts. Nothing here changes a byte of the program."""

import os
import shutil

from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
out = os.environ["FOOTPRINT_OUT"]
compiler = env.subst("$CC").split()[-1]

with open(os.path.join(out, "footprint-tools"), "w") as file:
    print(env.WhereIs(compiler) or compiler, file=file)

# A project or framework that names its own map keeps it. SDCC and Apple's linker know no such option.
is_gnu = "sdcc" not in compiler and not (env["PLATFORM"] == "darwin" and env["PIOPLATFORM"] == "native")
if is_gnu and "-Map" not in env.subst("$LINKFLAGS"):
    env.Append(LINKFLAGS=["-Wl,-Map=" + os.path.join(out, "firmware.map")])


def copy_program(target, source, env):
    shutil.copyfile(target[0].get_abspath(), os.path.join(out, "firmware.elf"))


env.AddPostAction(env["PIOMAINPROG"], env.VerboseAction(copy_program, "Copying $TARGET"))
