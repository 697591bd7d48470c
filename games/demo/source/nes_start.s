; The NES's header, reset and NMI. The NMI uploads the frame and scrolls the room at the sprite-0 hit.

.import _main, _status, _updates, _updates_end
.importzp sp
.export _game, _oam, _frame_is_ready
.export __STARTUP__ : absolute = 1

PPU_CONTROL = $2000
PPU_MASK    = $2001
PPU_STATUS  = $2002
OAM_ADDRESS = $2003
PPU_SCROLL  = $2005
PPU_ADDRESS = $2006
PPU_DATA    = $2007
OAM_DMA     = $4014
APU_FRAMES  = $4017

CONTROL     = %10100000 ; NMI on, 8x16 sprites
SHOW_TILES  = %00001010
SHOW_ALL    = %00011110
MODE_PLAY   = 2
STATUS_BAR  = $2062
STATUS_COLUMNS = 20

_oam        = $0200
_game       = $0300
mode        = _game
camera_x    = _game + 6
late_frames = _game + 14
C_STACK_TOP = $0800

.segment "HEADER"
    .byte "NES", $1A, 2, 1, 1 ; NROM-256, nametables side by side

.bss
_frame_is_ready: .res 1
shown_mode:      .res 1
shown_camera:    .res 2

.code
.macro await_vblank
:   bit PPU_STATUS
    bpl :-
.endmacro

.macro seek address
    lda #>(address)
    sta PPU_ADDRESS
    lda #<(address)
    sta PPU_ADDRESS
.endmacro

reset:
    sei
    cld
    ldx #$40
    stx APU_FRAMES
    ldx #$FF
    txs
    inx
    stx PPU_CONTROL
    stx PPU_MASK
    await_vblank
    txa
@clear:
    .repeat 8, page
    sta page * $100, x
    .endrepeat
    inx
    bne @clear
    await_vblank
    lda #>C_STACK_TOP
    sta sp + 1
    lda #CONTROL
    sta PPU_CONTROL
    jmp _main

upload:
    lda #0
    sta OAM_ADDRESS
    lda #>_oam
    sta OAM_DMA
    .repeat 2, row
    seek STATUS_BAR + 32 * row
    .repeat STATUS_COLUMNS, column
    lda _status + STATUS_COLUMNS * row + column
    sta PPU_DATA
    .endrepeat
    .endrepeat
    ldx #0
@update:
    cpx _updates_end
    beq @done
    lda _updates, x
    sta PPU_ADDRESS
    lda _updates + 1, x
    sta PPU_ADDRESS
    lda _updates + 2, x
    sta PPU_DATA
    lda _updates + 3, x
    sta PPU_DATA
    inx
    inx
    inx
    inx
    bne @update
@done:
    lda #0
    sta _updates_end
    lda camera_x
    sta shown_camera
    lda camera_x + 1
    ora #CONTROL
    sta shown_camera + 1
    rts

nmi:
    pha
    txa
    pha
    lda _frame_is_ready
    bne @ready
    lda shown_mode
    cmp #MODE_PLAY
    bne @show
    inc late_frames
    jmp @show
@ready:
    lda mode
    sta shown_mode
    cmp #MODE_PLAY
    bne @show
    jsr upload
@show:
    ldx shown_mode
    bne @visible
    stx PPU_MASK
    beq @done
@visible:
    lda #CONTROL
    sta PPU_CONTROL
    lda #0
    sta PPU_SCROLL
    lda #8
    sta PPU_SCROLL
    lda #SHOW_TILES
    cpx #MODE_PLAY
    beq @split
    sta PPU_MASK
    bne @done
@split:
    lda #SHOW_ALL
    sta PPU_MASK
    lda shown_camera
    ldx shown_camera + 1
:   bit PPU_STATUS ; the last frame's hit lasts until the vertical blank ends
    bvs :-
:   bit PPU_STATUS
    bvc :-
    sta PPU_SCROLL
    stx PPU_CONTROL
    bit PPU_STATUS
@done:
    lda #0
    sta _frame_is_ready
    pla
    tax
    pla
irq:
    rti

.segment "VECTORS"
    .word nmi, reset, irq

.segment "GRAPHICS"
    .incbin "graphics.chr"
