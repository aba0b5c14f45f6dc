#include <string.h>

#include "acme.h"

static struct {
    uint8_t channel;
    uint8_t packet[255];
} connections[ACME_CONNECTIONS];

void acme_radio_init(void) {
    for (int i = 0; i < ACME_CONNECTIONS; i++) connections[i].channel = 37 + i % 3;
    acme_log("radio: ready for %d connections\n", ACME_CONNECTIONS);
}

void acme_radio_advertise(const void *data, size_t length) {
    if (length > sizeof connections[0].packet) {
        acme_log("radio: a packet of %u bytes is too long\n", (unsigned)length);
        return;
    }
    memcpy(connections[0].packet, data, length);
    ACME_RADIO = (uintptr_t)&connections[0];
}
