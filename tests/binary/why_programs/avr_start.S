; The least start-up code for an AVR, laid out as avr-libc's is.
.section .vectors,"ax",@progbits
.global __vectors
__vectors:
    jmp __init
    jmp __bad_interrupt

.section .init0,"ax",@progbits
.global __init
__init:
    clr r1

.section .init9,"ax",@progbits
    call main

.text
.global __bad_interrupt
__bad_interrupt:
    jmp __vectors
