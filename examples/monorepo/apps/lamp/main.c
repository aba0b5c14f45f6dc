#include "board/board.h"
#include "radio/radio.h"

int main(void) {
    for (;;) {
        unsigned level = radio_receive();
        BRIGHTNESS = level;
    }
}
