/* The Game Boy Color: the tile map is drawn in RAM and sent by DMA in each vertical blank. It holds sixteen
   of the room's columns at a time, with the status bar beneath them. No interrupt handlers are used. */

#include "game.h"

__sfr __at(0x00) JOYPAD;
__sfr __at(0x0F) INTERRUPT_FLAGS;
__sfr __at(0x40) LCD_CONTROL;
__sfr __at(0x41) LCD_STATUS;
__sfr __at(0x42) SCROLL_Y;
__sfr __at(0x43) SCROLL_X;
__sfr __at(0x44) LINE;
__sfr __at(0x45) LINE_COMPARE;
__sfr __at(0x4F) VRAM_BANK;
__sfr __at(0x51) DMA_SOURCE_HIGH;
__sfr __at(0x52) DMA_SOURCE_LOW;
__sfr __at(0x53) DMA_TARGET_HIGH;
__sfr __at(0x54) DMA_TARGET_LOW;
__sfr __at(0x55) DMA_LENGTH;
__sfr __at(0x68) TILE_PALETTE_INDEX;
__sfr __at(0x69) TILE_PALETTE_DATA;
__sfr __at(0x6A) SPRITE_PALETTE_INDEX;
__sfr __at(0x6B) SPRITE_PALETTE_DATA;
__sfr __at(0xFF) INTERRUPT_ENABLE;

enum { VBLANK = 1, LINE_MATCH = 2, WATCH_LINE = 0x40, LCD_MODE = 3, AUTO_INCREMENT = 0x80 };
enum { SHOW_TILES = 0x85, SHOW_SPRITES = 0x02, EMPTY_MAP = 0x08 }; /* tiles at 0x8800, 8x16 sprites */
enum { SELECT_BUTTONS = 0x10, SELECT_DIRECTIONS = 0x20 };
enum { MAP_ROWS = 26, STATUS_ROW = 24, STATUS_LINES = 16, NO_SCHEME = 0xFF };
enum { STATUS_GOLD = 4, STATUS_RED = 5, STATUS_HEART_COLUMNS = 8 };

/* `game` is at 0xC000: see gbc_start.s. */
static u8 __at(0xC300) oam[160];
static u8 __at(0xC400) map[MAP_ROWS * 32];
static u8 __at(0xC800) map_palettes[MAP_ROWS * 32];

static u8 first_column; /* the leftmost of the room's columns that the map holds */
static u8 next_scheme, shown_mode;

void send_sprites(void); /* these two are in gbc_start.s */
void double_speed(void);

static void fill(u8 *target, u8 value, u16 count) {
    while (count--) *target++ = value;
}

static void copy(u8 *target, const u8 *source, u16 count) {
    while (count--) *target++ = *source++;
}

static void await(u8 interrupt) {
    INTERRUPT_ENABLE = interrupt;
    INTERRUPT_FLAGS = 0;
    __asm__("halt\n nop");
}

void start_console(void) {
    while (LINE < 144) {}
    LCD_CONTROL = 0;
    double_speed();
    VRAM_BANK = 1;
    fill((u8 *)0x9C00, 0, 0x400);
    VRAM_BANK = 0;
    fill((u8 *)0x9C00, TILE_BLANK, 0x400);
    copy((u8 *)0x8000, graphics.sprites, sizeof graphics.sprites);
    copy((u8 *)0x9000, graphics.tiles, 0x800);
    copy((u8 *)0x8800, graphics.tiles + 0x800, 0x800);
    TILE_PALETTE_INDEX = AUTO_INCREMENT;
    TILE_PALETTE_DATA = palettes[ROOMS][0];
    TILE_PALETTE_DATA = palettes[ROOMS][1];
    next_scheme = NO_SCHEME;
    LINE_COMPARE = STATUS_LINES - 1;
    LCD_STATUS = WATCH_LINE;
    LCD_CONTROL = SHOW_TILES | EMPTY_MAP;
}

static void send_palettes(void) {
    const u8 *colours = palettes[next_scheme];
    u8 i;
    TILE_PALETTE_INDEX = SPRITE_PALETTE_INDEX = AUTO_INCREMENT;
    for (i = 0; i < 32; ++i) TILE_PALETTE_DATA = *colours++;
    for (i = 0; i < 32; ++i) SPRITE_PALETTE_DATA = *colours++;
    for (i = 0; i < 16; ++i) TILE_PALETTE_DATA = *colours++;
    next_scheme = NO_SCHEME;
}

static void send_map(u8 bank, const u8 *source) {
    VRAM_BANK = bank;
    DMA_SOURCE_HIGH = (u16)source >> 8;
    DMA_SOURCE_LOW = 0;
    DMA_TARGET_HIGH = 0x98;
    DMA_TARGET_LOW = 0;
    DMA_LENGTH = sizeof map / 16 - 1;
}

void present(void) {
    u8 x = game.camera_x, y = game.camera_y - STATUS_LINES;
    if (shown_mode == MODE_PLAY && INTERRUPT_FLAGS & VBLANK) ++game.late_frames;
    shown_mode = game.mode;
    await(VBLANK);
    if (shown_mode == MODE_BLANK) {
        LCD_CONTROL = SHOW_TILES | EMPTY_MAP;
        if (next_scheme != NO_SCHEME) send_palettes();
    } else {
        send_sprites();
        send_map(1, map_palettes);
        send_map(0, map);
        LCD_CONTROL = SHOW_TILES;
    }
    SCROLL_X = 0;
    SCROLL_Y = shown_mode == MODE_PLAY ? STATUS_ROW * 8 : 0;
    await(LINE_MATCH);
    if (shown_mode != MODE_PLAY) return;
    while (LCD_STATUS & LCD_MODE) {}
    SCROLL_X = x;
    SCROLL_Y = y;
    LCD_CONTROL = SHOW_TILES | SHOW_SPRITES;
}

/* The lines take a moment to settle, and read 0 when pressed. */
static u8 read_keys(u8 group) {
    u8 keys, i;
    JOYPAD = group;
    for (i = 0; i < 6; ++i) keys = JOYPAD;
    return ~keys & 15;
}

u8 read_pad(void) {
    u8 pad = read_keys(SELECT_BUTTONS), directions = read_keys(SELECT_DIRECTIONS);
    if (directions & 1) pad |= PAD_RIGHT;
    if (directions & 2) pad |= PAD_LEFT;
    if (directions & 4) pad |= PAD_UP;
    if (directions & 8) pad |= PAD_DOWN;
    return pad;
}

void draw_card(const u8 *tiles) {
    u8 row;
    fill(map, TILE_BLANK, sizeof map);
    fill(map_palettes, 0, sizeof map);
    for (row = 0; row < CARD_ROWS; ++row) copy(map + (row + 2) * 32, tiles + row * CARD_COLUMNS, CARD_COLUMNS);
    next_scheme = ROOMS;
}

void draw_block(u8 column, u8 row) {
    u16 offset = (u16)row * 64 + (column & 15) * 2;
    u8 block = game.map[CELL(column, row)], palette = block_palette[block];
    u8 *target = map + offset;
    if ((u8)(column - first_column) >= 16) return;
    target[0] = block_top_left[block];
    target[1] = block_top_right[block];
    target[32] = block_bottom_left[block];
    target[33] = block_bottom_right[block];
    target = map_palettes + offset;
    target[0] = target[1] = target[32] = target[33] = palette;
}

static void draw_column(u8 column) {
    u8 row;
    for (row = 0; row < ROOM_ROWS; ++row) draw_block(column, row);
}

static u8 wanted_first_column(void) {
    u8 column = game.camera_x >> 4;
    return column < 2 ? 0 : column > ROOM_COLUMNS - 14 ? ROOM_COLUMNS - 16 : column - 2;
}

void draw_room(void) {
    u8 i;
    first_column = wanted_first_column();
    for (i = 0; i < 16; ++i) draw_column(first_column + i);
    fill(map_palettes + STATUS_ROW * 32, STATUS_GOLD, 2 * 32);
    for (i = 0; i < 2; ++i) fill(map_palettes + (STATUS_ROW + i) * 32, STATUS_RED, STATUS_HEART_COLUMNS);
    next_scheme = game.room;
}

void draw_view(void) {
    u8 *entry = oam;
    u8 actor, half, wanted = wanted_first_column();
    if (wanted > first_column) draw_column(++first_column + 15);
    else if (wanted < first_column) draw_column(--first_column);
    copy(map + STATUS_ROW * 32, status, STATUS_COLUMNS);
    copy(map + (STATUS_ROW + 1) * 32, status + STATUS_COLUMNS, STATUS_COLUMNS);

    for (actor = 0; actor < ACTORS; ++actor) {
        u8 pose = game.pose[actor];
        u16 x = game.x[actor] - game.camera_x + 8, y = (u16)game.y[actor] - game.camera_y + 16;
        for (half = 0; half < 2; ++half, x += 8) {
            *entry++ = pose && x < VIEW_WIDTH + 8 && y < VIEW_HEIGHT + 16 ? y + STATUS_LINES : 0;
            *entry++ = x;
            *entry++ = half ? rules.pose_right[pose] : rules.pose_left[pose];
            *entry++ = rules.pose_flip[pose] << 5 | pose_palette[pose];
        }
    }
}
