#include <stdarg.h>
#include <stdio.h>

#include "acme.h"

void acme_log(const char *format, ...) {
#if ACME_LOGGING
    char line[80];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *letter = line; *letter; letter++) ACME_UART = *letter;
#endif
}
