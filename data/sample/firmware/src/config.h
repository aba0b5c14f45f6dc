#pragma once

#define WINDOW 64
#define WINDOWS_PER_RUN 3
#define HISTORY_SAMPLES 256
#define ARENA_BYTES 1536
