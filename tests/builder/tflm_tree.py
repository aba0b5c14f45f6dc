"""A small imitation of TensorFlow Lite Micro's source tree, with the pitfalls of its Makefile."""

from tests.repos import Repo
from tests.support import sh

MAKE = "tensorflow/lite/micro/tools/make"
MICRO = "tensorflow/lite/micro"
BINARIES = ["keyword_benchmark", "baseline_memory_footprint", "interpreter_memory_footprint"]
SERIES = "linux_x86_64_release"

MAKEFILE = f"""\
HERE := {MAKE}
TARGET := linux
TARGET_ARCH := x86_64
BUILD_TYPE := default
TOOLCHAIN := gcc
OPTIMIZED_KERNEL_DIR :=
# The output folder has moved, and its name depends on the options.
GENDIR := gen/$(TARGET)_$(TARGET_ARCH)_$(BUILD_TYPE)$(addprefix _,$(OPTIMIZED_KERNEL_DIR))_$(TOOLCHAIN)/
CXXFLAGS := -Os -ffunction-sections -fdata-sections -fno-exceptions -I. -I$(HERE)/downloads
CXXFLAGS += $(if $(filter release,$(BUILD_TYPE)),-DNDEBUG) $(if $(OPTIMIZED_KERNEL_DIR),-DOPTIMIZED)
LDFLAGS += -Wl,--gc-sections

# A download is skipped when its folder exists, whatever its version.
include $(HERE)/third_party_downloads.inc
$(shell test -d $(HERE)/downloads/fft || (mkdir -p $(HERE)/downloads/fft && \\
  echo 'const int kFft = $(FFT_BYTES);' > $(HERE)/downloads/fft/fft.h && echo $(FFT_BYTES) >> $${{DOWNLOAD_LOG:-/dev/null}}))

ifeq ($(TARGET),bluepill)
  # This loses to the command line.
  TARGET_ARCH := cortex-m3
  PREFIX := arm-none-eabi-
  CXXFLAGS += -mcpu=$(TARGET_ARCH) -mthumb -nostdlib
  LDFLAGS += -T $(HERE)/bluepill.lds -Wl,-Map=gen/$(TARGET).map
endif
CXX := $(PREFIX)g++
CC := $(PREFIX)gcc

MICROLITE_LIB_OBJS := $(patsubst %.cc,$(GENDIR)obj/core/%.o,$(wildcard {MICRO}/*.cc))
MICROLITE_KERNEL_OBJS := $(patsubst %.cc,$(GENDIR)obj/kernels/%.o,$(wildcard {MICRO}/kernels/*.cc))
LIBRARY := $(GENDIR)lib/libtensorflow-microlite.a

# No header dependencies.
COMPILE = mkdir -p $(@D) && echo $< >> $${{COMPILE_LOG:-/dev/null}} && $(CXX) $(CXXFLAGS) -c $< -o $@
$(GENDIR)obj/core/%.o: %.cc ; @$(COMPILE)
$(GENDIR)obj/kernels/%.o: %.cc ; @$(COMPILE)

$(LIBRARY): $(MICROLITE_LIB_OBJS) $(MICROLITE_KERNEL_OBJS)
\t@mkdir -p $(@D) && $(PREFIX)ar -rc $@ $(MICROLITE_LIB_OBJS) $(MICROLITE_KERNEL_OBJS)

microlite: $(LIBRARY)

define binary
$(1): $(GENDIR)bin/$(1)
$(GENDIR)bin/$(1): $(GENDIR)obj/core/{MICRO}/benchmarks/$(1).o $(LIBRARY)
\t@mkdir -p $$(@D) && $$(CXX) $$(CXXFLAGS) -o $$@ $$^ $$(LDFLAGS)
endef
$(foreach name,{" ".join(BINARIES)},$(eval $(call binary,$(name))))
"""
FILES = {
    ".gitignore": "gen\ndownloads\n",
    "README.md": "A stand-in.\n",
    f"{MAKE}/Makefile": MAKEFILE,
    f"{MAKE}/third_party_downloads.inc": "FFT_BYTES := 64\n",
    f"{MAKE}/bluepill.lds": """
        ENTRY(main)
        MEMORY { RAM (xrw) : ORIGIN = 0x20000000, LENGTH = 20K  FLASH (rx) : ORIGIN = 0x8000000, LENGTH = 64K }
        SECTIONS { .text : { *(.text*) *(.rodata*) } > FLASH  .data : { *(.data*) } > RAM AT> FLASH  .bss : { *(.bss*) } > RAM }
    """,
    f"{MICRO}/sizes.h": "const int kArena = 1024;\n",
    f"{MICRO}/micro_interpreter.cc": "int Core(int); int Invoke(int x) { return Core(x) + 1; }\n",
    f"{MICRO}/common.cc": "int Core(int x) { return x * 3; }\n",
    f"{MICRO}/kernels/common.cc": "int Helper(int x) { return x - 7; }\n",
    f"{MICRO}/kernels/softmax.cc": """
        #include "fft/fft.h"
        #ifdef OPTIMIZED
        const char softmax_table[kFft + 2048] = {1};
        #else
        const char softmax_table[kFft] = {1};
        #endif
        int Helper(int); int Softmax(int x) { return softmax_table[Helper(x)]; }
    """,
    f"{MICRO}/kernels/conv.cc": "const char conv_table[900] = {1}; int Conv(int x) { return conv_table[x]; }\n",
    f"{MICRO}/benchmarks/keyword_benchmark.cc": f"""
        #include "{MICRO}/sizes.h"
        char tensor_arena[kArena]; extern const char g_model_data[300] = {{1}}; int Invoke(int), Softmax(int);
        int main(int n, char **) {{ return Invoke(tensor_arena[n]) + Softmax(g_model_data[n]); }}
    """,
    f"{MICRO}/benchmarks/baseline_memory_footprint.cc": "int main() { return 0; }\n",
    f"{MICRO}/benchmarks/interpreter_memory_footprint.cc": "int Invoke(int); int main(int n, char **) { return Invoke(n); }\n",
}


def tflm_repo(root):
    """Create a repository with this tree as its only commit, and no footprint.toml."""
    repo = Repo(root, config=None)
    repo.commit(FILES, "Start")
    return repo


def plain_build(repo, folder, sha="HEAD", *options):
    """Build a fresh clone as TFLM's users do, and return the folder of its binaries."""
    sh("git", "clone", "-q", repo.root, folder)
    sh("git", "checkout", "-q", sha, cwd=folder)
    sh("make", "-f", f"{MAKE}/Makefile", "BUILD_TYPE=release", *options, *BINARIES, cwd=folder)
    return next(folder.glob("gen/*/bin"))
