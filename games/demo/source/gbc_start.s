; The Game Boy Color's entry point, and the two routines that C cannot express.

    .module gbc_start
    .globl _main

    _game == 0xC000
    _send_sprites == 0xFF80 ; sprite DMA leaves the processor only high RAM to run from

    .area _HEADER (ABS)
    .org 0x100
    nop
    jp start

    .org 0x150
start:
    di
    ld sp, #0xD000
    ld hl, #0xC000
clear:
    xor a
    ld (hl+), a
    ld a, h
    cp #0xD0
    jr nz, clear

    ld hl, #sprite_dma
    ld c, #0x80
    ld b, #sprite_dma_end - sprite_dma
install:
    ld a, (hl+)
    ldh (c), a
    inc c
    dec b
    jr nz, install
    jp _main

sprite_dma:
    ld a, #0xC3
    ldh (0x46), a
    ld a, #40
wait:
    dec a
    jr nz, wait
    ret
sprite_dma_end:

_double_speed::
    xor a
    ldh (0xFF), a
    ld a, #0x30
    ldh (0x00), a
    ld a, #1
    ldh (0x4D), a
    stop
    nop
    ret

    .area _CODE
    .area _HOME
    .area _DATA
