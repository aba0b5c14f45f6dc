"""A C++ firmware for a Cortex-M7 with nine regions, four overloads, sixteen files with strings, and a history."""

from tests.repos import Repo
from tests.support import need, sh

CONFIG = """\
[targets.board]
binaries = { app = "app.elf" }

[components]
kernels = ["src/kernels/**"]
drivers = ["src/drivers/**"]

[[budgets]]
metric = "FLASH"
max = "900K"
"""
# FLASH is the largest and nearly empty, HEADER is exactly full, ITCM is nearly full, and SRAM1 has an elastic heap.
SCRIPT = """\
MEMORY {
  ITCM (rwx) : ORIGIN = 0x00000400, LENGTH = 2K
  HEADER (r) : ORIGIN = 0x08000000, LENGTH = 256
  FLASH (rx) : ORIGIN = 0x08000100, LENGTH = 1M
  DTCM (rw) : ORIGIN = 0x20000000, LENGTH = 16K
  AXI_SRAM_DOMAIN_1 (rw) : ORIGIN = 0x24000000, LENGTH = 512K
  SRAM1 (rw) : ORIGIN = 0x30000000, LENGTH = 8K
  SRAM4_LOW_POWER (rw) : ORIGIN = 0x38000000, LENGTH = 64K
  BACKUP_SRAM (rw) : ORIGIN = 0x38800000, LENGTH = 4K
  QSPI_EXTERNAL_FLASH (r) : ORIGIN = 0x90000000, LENGTH = 16M
}
ENTRY(reset)
SECTIONS {
  .header : { KEEP(*(.header)) } > HEADER
  .vectors : { KEEP(*(.vectors)) } > FLASH
  .text : { *(.text*) } > FLASH
  .rodata : { *(.rodata*) } > FLASH
  .itcm : { *(.itcm*) } > ITCM AT> FLASH
  .data : { *(.data*) } > DTCM AT> FLASH
  .bss (NOLOAD) : { *(.bss*) } > DTCM
  .stack (NOLOAD) : ALIGN(1024) { . += 1024; _estack = .; } > DTCM
  .axi (NOLOAD) : { *(.axi*) } > AXI_SRAM_DOMAIN_1
  .dma (NOLOAD) : { *(.dma*) } > SRAM1
  .heap (NOLOAD) : { . = ORIGIN(SRAM1) + LENGTH(SRAM1); } > SRAM1
  .low_power (NOLOAD) : { *(.low_power*) } > SRAM4_LOW_POWER
  .backup (NOLOAD) : { *(.backup*) } > BACKUP_SRAM
  .assets : { *(.assets*) } > QSPI_EXTERNAL_FLASH
  /DISCARD/ : { *(.ARM.exidx*) }
}
"""
TYPES = ("signed char", "short", "int", "float")
DRIVERS = [f"driver{number}" for number in range(15)]
_HEADER = """\
#define IN(name) __attribute__((section(name), aligned(4)))
namespace nn::reference_ops {
struct ConvolutionParameters { int stride; };
struct RuntimeShape { int size; };
#define CONV(T) void Conv(const ConvolutionParameters& p, const RuntimeShape& s, const T* in, T* out)
CONV(signed char); CONV(short); CONV(int); CONV(float);
}
void use(const void*);
"""
_CONV = """\
CONV({type}) {{
  static const char lookup[{padded}] = {{1}};
  volatile char scratch[{frame}];
  for (int i = 0; i < s.size; i++) out[i] = in[i * p.stride] + scratch[i];
  use(lookup);
}}
"""
_MAIN = """\
#include "app.h"
using namespace nn::reference_ops;
extern char _estack;
{declarations}
IN(".header") extern const char header[256] = {{1}};
IN(".itcm") char fast_table[{fast}] = {{1}};
IN(".axi") char frame_buffer[{frame}];
IN(".dma") char dma_ring[192];
IN(".low_power") char wake_log[1192];
IN(".backup") char boot_count[64];
IN(".assets") extern const char font[3000] = {{1}};
extern const char weights[{weights}] = {{1}};
int never_written[200] = {{1}};
const void* volatile last;
__attribute__((noinline)) void use(const void* p) {{ last = p; }}
template <class T> __attribute__((noinline)) void run() {{ T data[4]; Conv({{1}}, {{4}}, data, data); }}
extern "C" void reset() {{
  use(fast_table); use(frame_buffer); use(dma_ring); use(wake_log); use(boot_count); use(font); use(weights);
  last = (void*)never_written[(int)last];
  run<signed char>(); run<short>(); run<int>(); run<float>();
  {calls}
  for (;;) {{}}
}}
IN(".vectors") extern const void* const vectors[2] = {{&_estack, (void*)reset}};
"""
_FLAGS = [
    "-mcpu=cortex-m7",
    "-mthumb",
    "-mfloat-abi=hard",
    "-mfpu=fpv5-d16",
    "-Os",
    "-g",
    "-std=c++17",
    "-I.",
]
_FLAGS += ["-ffunction-sections", "-fdata-sections", "-fno-exceptions"]
STEPS = 12
SMALLEST_STEP = 2  # in FLASH, and the only one that changes ITCM


class NineRegions(Repo):
    """`old` and `new` are its first and last binary. The last step is a range of five commits."""

    def __init__(self, root):
        need("arm-none-eabi-g++")
        super().__init__(root, config=None)
        self.objects = []
        files = {
            "footprint.toml": CONFIG,
            "link.ld": SCRIPT,
            "app.h": _HEADER,
            ".gitignore": "*.o\n*.elf\n*.map\n",
        }
        for number, name in enumerate(DRIVERS):
            text = f"{name} is ready{'!' * number}"
            files[f"src/drivers/{name}.cpp"] = f'#include "app.h"\nvoid {name}() {{ use("{text}"); }}\n'
        self.write(files)
        self._compile(*(name for name in files if name.endswith(".cpp")))
        self.old = self._release("Start", name="old", conv=1, fast=900, frame=1000, weights=30_000)
        self.git("tag", "v1")
        sizes = {"conv": 1, "fast": 900, "frame": 1000, "weights": 30_000}
        for step in range(1, STEPS):
            if step == SMALLEST_STEP:
                sizes["fast"] += 1000
            else:
                sizes["weights"] += 1100 + 100 * step
                sizes["frame"] += 700 * (step % 3)
            self._release(f"Step {step}", name="app", **sizes)
        for number in range(4):
            self.commit(message=f"Unmeasured {number}")
        self.new = self._release("Widen the kernels", name="app", **{**sizes, "conv": 2001})

    def _compile(self, *sources):
        sh("arm-none-eabi-g++", *_FLAGS, "-c", *sources, cwd=self.root)
        self.objects = sorted(path.name for path in self.root.glob("*.o"))

    def _release(self, subject, *, name, conv, **sizes):
        bodies = [
            _CONV.format(type=each, padded=conv + 2 * i, frame=32 + 8 * i) for i, each in enumerate(TYPES)
        ]
        files = {
            "src/kernels/conv.cpp": f'#include "app.h"\nnamespace nn::reference_ops {{\n{"".join(bodies)}}}\n',
            "src/main.cpp": _MAIN.format(
                declarations="".join(f"void {driver}();" for driver in DRIVERS),
                calls="".join(f"{driver}();" for driver in DRIVERS),
                **sizes,
            ),
        }
        changed = [path for path, text in files.items() if self._text_of(path) != text]
        self.commit(files, subject)
        self._compile(*changed)
        link = ["-nostdlib", "-Tlink.ld", f"-Wl,--gc-sections,-Map={name}.map", "-o", f"{name}.elf"]
        sh("arm-none-eabi-g++", *_FLAGS, *link, *self.objects, cwd=self.root)
        self.run("log", self.root / f"{name}.elf", "--name", "app")
        return self.root / f"{name}.elf"

    def _text_of(self, path):
        return (self.root / path).read_text() if (self.root / path).exists() else None
