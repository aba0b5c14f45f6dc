/* Commands on the serial port, such as "set 21". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "thermostat.h"

static char line[64];
static unsigned length;
static volatile bool complete;

static void run(const char *text);

static void show(const char *name, int tenths) {
    char reply[48];
    snprintf(reply, sizeof reply, "%s %s%d.%d C\n", name, tenths < 0 ? "-" : "", abs(tenths) / 10, abs(tenths) % 10);
    board_write(reply);
}

static void cmd_set(const char *argument) {
    setpoint = atoi(argument) * 10;
    show("setpoint", setpoint);
}

static void cmd_now(const char *argument) { show("now", sensor_read()); }

static void cmd_mean(const char *argument) { show("mean", history_mean()); }

static const struct {
    const char *name;
    void (*handler)(const char *argument);
} commands[] = {{"set", cmd_set}, {"now", cmd_now}, {"mean", cmd_mean}};

static void run(const char *text) {
    for (unsigned i = 0; i < sizeof commands / sizeof *commands; i++) {
        size_t letters = strlen(commands[i].name);
        if (strncmp(text, commands[i].name, letters) == 0) commands[i].handler(text + letters);
    }
}

void console_receive(char letter) {
    if (complete) return;
    if (letter == '\n') {
        line[length] = '\0';
        complete = true;
    } else if (length < sizeof line - 1) {
        line[length++] = letter;
    }
}

void console_poll(void) {
    if (!complete) return;
    run(line);
    length = 0;
    complete = false;
}
