#include "radio.h"

#include "board/board.h"

#define PACKET_BYTES 64
#define QUEUE_PACKETS 4

static volatile uint8_t queue[QUEUE_PACKETS][PACKET_BYTES];
static unsigned next;

void radio_send(uint8_t value) {
    volatile uint8_t *packet = queue[next++ % QUEUE_PACKETS];
    packet[0] = value;
    for (int i = 0; i < PACKET_BYTES; i++) RADIO_DATA = packet[i];
}

uint8_t radio_receive(void) {
    volatile uint8_t *packet = queue[next++ % QUEUE_PACKETS];
    for (int i = 0; i < PACKET_BYTES; i++) packet[i] = RADIO_DATA;
    return packet[0];
}
