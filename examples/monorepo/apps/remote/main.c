#include "board/board.h"
#include "radio/radio.h"

int main(void) {
    for (;;) {
        if (BUTTONS) radio_send(BUTTONS);
    }
}
