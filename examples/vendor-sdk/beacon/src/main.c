#include "acme.h"

int main(void) {
    static const char name[] = "beacon";

    acme_radio_init();
    for (;;) acme_radio_advertise(name, sizeof name);
}
