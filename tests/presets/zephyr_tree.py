"""A west workspace around a small imitation of Zephyr, with the habits of its build that matter to footprint.

As in Zephyr, `west build` is an extension, modules are those of the workspace around ZEPHYR_BASE unless
ZEPHYR_MODULES lists them, __FILE__ is spelt from the workspace's top, and the program is linked twice.
"""

from tests.presets.projects import MEMORY, SECTIONS, project
from tests.support import sh

BUILD_COMMAND = """
import os, subprocess, sys
from west.commands import WestCommand
from west.util import west_topdir

class Build(WestCommand):
    def __init__(self):
        super().__init__("build", "", "build", accepts_unknown_args=True)

    def do_add_parser(self, adder):
        parser = adder.add_parser(self.name)
        parser.add_argument("-d", "--build-dir", default="build")
        parser.add_argument("-o", "--build-opt", action="append", default=[])
        parser.add_argument("--sysbuild", action="store_true")
        return parser

    def do_run(self, args, remainder):
        source, *options = (word for word in remainder if word != "--")
        west_topdir(source)
        folders = [args.build_dir]
        if args.sysbuild:
            folders = [f"{args.build_dir}/{image}" for image in (os.path.basename(source), "mcuboot")]
            with open(f"{args.build_dir}/domains.yaml", "w") as file:
                print("default:", os.path.basename(source), file=file)
        for folder in folders:
            for command in (["-GNinja", "-S", source, "-B", folder, *options], ["--build", folder, "--", *args.build_opt]):
                if subprocess.call(["cmake", *command]):
                    sys.exit(1)
"""
PACKAGE = """
set(ZEPHYR_BASE $ENV{ZEPHYR_BASE})
if(NOT BOARD)
  message(FATAL_ERROR "BOARD is not being defined")
endif()
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(Kernel C)
add_library(zephyr_interface INTERFACE)
add_library(app STATIC)
target_link_libraries(app zephyr_interface)
add_subdirectory(${ZEPHYR_BASE} zephyr)
"""
LISTS = """
macro(ask_west result)
  execute_process(COMMAND west ${ARGN} WORKING_DIRECTORY ${ZEPHYR_BASE} OUTPUT_VARIABLE ${result} OUTPUT_STRIP_TRAILING_WHITESPACE)
endmacro()
ask_west(WEST_TOPDIR topdir)
ask_west(modules list -f {abspath})
string(REPLACE "\\n" ";" modules "${modules}")
if(DEFINED ENV{ZEPHYR_MODULES})
  set(modules $ENV{ZEPHYR_MODULES})
endif()
target_compile_options(zephyr_interface INTERFACE -Os -g $<$<STREQUAL:${CONFIG_ASSERT},n>:-DNDEBUG>
  -fmacro-prefix-map=${CMAKE_SOURCE_DIR}=CMAKE_SOURCE_DIR -fmacro-prefix-map=${WEST_TOPDIR}=WEST_TOPDIR)
add_library(kernel STATIC kernel/init.c)
target_link_libraries(kernel zephyr_interface)
foreach(module ${modules})
  if(EXISTS ${module}/zephyr/module.yml)
    get_filename_component(name ${module} NAME)
    add_subdirectory(${module} ${CMAKE_BINARY_DIR}/modules/${name})
  endif()
endforeach()
get_property(libraries GLOBAL PROPERTY ZEPHYR_LIBS)
foreach(name zephyr_pre0 zephyr)
  add_executable(${name}.elf misc/empty.c)
  target_link_libraries(${name}.elf -nostdlib -T${ZEPHYR_BASE}/link.ld -Wl,-Map=zephyr/${name}.map
    -Wl,--whole-archive app kernel ${libraries})
endforeach()
"""
ZEPHYR = {
    "Kconfig.zephyr": "",
    "CMakeLists.txt": LISTS,
    "cmake/ZephyrConfig.cmake": PACKAGE,
    "scripts/commands.yml": "west-commands:\n  - file: scripts/build.py\n    commands:\n      - {name: build, class: Build, help: build}\n",
    "scripts/build.py": BUILD_COMMAND,
    "link.ld": MEMORY + SECTIONS,
    "misc/empty.c": "",
    "kernel/init.c": "char idle_stack[128]; const char *reset(void) { return __FILE__; }\n",
}
APPLICATION = {
    "CMakeLists.txt": "add_library(sensor STATIC drivers/sensor.c)\ntarget_link_libraries(sensor zephyr_interface)\n"
    "set_property(GLOBAL APPEND PROPERTY ZEPHYR_LIBS sensor)\n",
    "zephyr/module.yml": "build:\n  cmake: .\n",
    "drivers/sensor.c": "char samples[16]; const char sensor_file[] = __FILE__;\n",
    "app/CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nfind_package(Zephyr REQUIRED HINTS $ENV{ZEPHYR_BASE})\n"
    "project(app C)\ntarget_sources(app PRIVATE src/main.c)\n",
    "app/prj.conf": "",
    "app/boards/plank.overlay": "",
    "app/src/main.c": "#ifndef NDEBUG\nconst char main_file[] = __FILE__;\n#endif\n",
    "tests/unit/CMakeLists.txt": "find_package(Zephyr)\n",
}


def manifest(upstream, revision):
    return (
        f"manifest:\n  projects:\n    - name: zephyr\n      url: {upstream.root}\n      revision: {revision}\n"
        "      west-commands: scripts/commands.yml\n"
    )


def workspace(folder):
    """Return Zephyr's upstream, and the application, which is the manifest repository and a module."""
    upstream = project(folder / "upstream", ZEPHYR)
    west_yml = manifest(upstream, upstream.git("rev-parse", "HEAD"))
    repo = project(folder / "workspace/product", {**APPLICATION, "west.yml": west_yml})
    sh("west", "init", "-l", repo.root, cwd=repo.root.parent)
    sh("west", "update", cwd=repo.root)
    return upstream, repo
