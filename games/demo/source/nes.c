/* The NES: a room fills both nametables, beneath the status bar. nes_start.s sends each frame to the PPU. */

#include "game.h"

#define PPU_ADDRESS (*(volatile u8 *)0x2006)
#define PPU_DATA (*(volatile u8 *)0x2007)
#define JOYPAD (*(volatile u8 *)0x4016)

enum { NAMETABLE = 0x2000, NAMETABLE_SIZE = 0x400, ATTRIBUTES = 0x3C0, PALETTE = 0x3F00 };
/* The picture is scrolled up by a tile, so that the room fills lines 40 to 231. */
enum { ROOM_TOP_LINE = 40, ROOM_TOP_ROW = 3, HIDDEN = 0xFF, BEHIND = 0x20 };
enum { ALL_GOLD = 0x55, ALL_RED = 0xFF, RED_THEN_GOLD = 0x77 };

extern u8 oam[256];
extern volatile u8 frame_is_ready;

/* For the NMI: pairs of bytes for the PPU, each as address high, address low, first, second. */
u8 updates[64], updates_end;
static u8 attributes[128];

static void seek(u16 address) {
    PPU_ADDRESS = address >> 8;
    PPU_ADDRESS = address;
}

static void fill(u8 value, u16 count) {
    while (count--) PPU_DATA = value;
}

static void copy(const u8 *bytes, u8 count) {
    while (count--) PPU_DATA = *bytes++;
}

static void load_palettes(u8 scheme) {
    seek(PALETTE);
    copy(palettes[scheme], 32);
    seek(NAMETABLE); /* with rendering off, an address in the palette would show as the backdrop */
}

void start_console(void) {
    u8 i = 0;
    do oam[i] = HIDDEN;
    while (++i);
    /* Sprite 0 hides behind the status bar's last stripe, and tells the NMI when to scroll. */
    oam[0] = ROOM_TOP_LINE - 17;
    oam[1] = SPRITE_SPLIT | 1;
    oam[2] = BEHIND;
    oam[3] = 120;
}

void present(void) {
    frame_is_ready = 1;
    while (frame_is_ready) {}
}

u8 read_pad(void) {
    u8 i, pad = 0;
    JOYPAD = 1;
    JOYPAD = 0;
    for (i = 0; i < 8; ++i) {
        pad >>= 1;
        if (JOYPAD & 1) pad |= 0x80;
    }
    return pad;
}

void draw_card(const u8 *tiles) {
    u8 row;
    load_palettes(ROOMS);
    fill(TILE_BLANK, ATTRIBUTES);
    fill(0, 64);
    for (row = 0; row < CARD_ROWS; ++row, tiles += CARD_COLUMNS) {
        seek(NAMETABLE + (row + 8) * 32 + 6);
        copy(tiles, CARD_COLUMNS);
    }
}

/* Notes a block's palette in `attributes`, and returns the index of its byte. */
static u8 set_attribute(u8 column, u8 row, u8 block) {
    static const u8 quadrant_bits[] = {0x03, 0x0C, 0x30, 0xC0};
    static const u8 in_every_quadrant[] = {0x00, 0x55, 0xAA, 0xFF};
    u8 index = (column & 16) << 2 | (row & 14) << 2 | (column & 15) >> 1;
    u8 bits = quadrant_bits[(row & 1) << 1 | column & 1];
    attributes[index] = attributes[index] & ~bits | in_every_quadrant[block_palette[block]] & bits;
    return index;
}

static void draw_half_room(u8 half) {
    static const u8 status_palettes[] = {
        ALL_RED, ALL_RED, RED_THEN_GOLD, ALL_GOLD, ALL_GOLD, ALL_GOLD, ALL_GOLD, ALL_GOLD};
    static const u8 *cells;
    static u8 row, column, block;
    u8 *half_attributes = attributes + half * 64;
    for (column = 0; column < 16; ++column) half_attributes[column] = status_palettes[column & 7];

    seek(NAMETABLE + half * NAMETABLE_SIZE);
    fill(TILE_BLANK, 2 * 32);
    fill(TILE_PANEL_TOP, 32);
    fill(TILE_PANEL, 2 * 32 - NAME_COLUMNS);
    copy(room_names[game.room], NAME_COLUMNS);
    fill(TILE_PANEL_BOTTOM, 32);
    for (row = 0; row < ROOM_ROWS; ++row) {
        cells = game.map + CELL(half * 16, row);
        for (column = 0; column < 16; ++column) {
            block = cells[column];
            PPU_DATA = block_top_left[block];
            PPU_DATA = block_top_right[block];
            set_attribute(half << 4 | column, row + ROOM_TOP_ROW, block);
        }
        for (column = 0; column < 16; ++column) {
            block = cells[column];
            PPU_DATA = block_bottom_left[block];
            PPU_DATA = block_bottom_right[block];
        }
    }
    copy(half_attributes, 64);
}

void draw_room(void) {
    load_palettes(game.room);
    updates_end = 0;
    draw_half_room(0);
    draw_half_room(1);
}

static void queue(u16 address, u8 first, u8 second) {
    u8 *update = updates + updates_end;
    update[0] = address >> 8;
    update[1] = address;
    update[2] = first;
    update[3] = second;
    updates_end += 4;
}

void draw_block(u8 column, u8 row) {
    u8 block = game.map[CELL(column, row)];
    u8 index = set_attribute(column, row + ROOM_TOP_ROW, block) & ~1;
    u16 nametable = column & 16 ? NAMETABLE + NAMETABLE_SIZE : NAMETABLE;
    u16 address = nametable + ((u16)(row + ROOM_TOP_ROW) << 6) + (column & 15) * 2;
    queue(address, block_top_left[block], block_top_right[block]);
    queue(address + 32, block_bottom_left[block], block_bottom_right[block]);
    queue(nametable + ATTRIBUTES + (index & 63), attributes[index], attributes[index + 1]);
}

void draw_view(void) {
    static u8 actor, pose, half, entry, y, tile, attribute;
    static u16 x;
    entry = 4;
    for (actor = 0; actor < ACTORS; ++actor) {
        pose = game.pose[actor];
        x = game.x[actor] - game.camera_x;
        y = game.y[actor] + (ROOM_TOP_LINE - 1);
        attribute = rules.pose_flip[pose] << 6 | pose_palette[pose];
        tile = rules.pose_left[pose];
        for (half = 0; half < 2; ++half) {
            if (pose && x < VIEW_WIDTH) {
                oam[entry] = y;
                (oam + 1)[entry] = tile | 1;
                (oam + 2)[entry] = attribute;
                (oam + 3)[entry] = (u8)x;
            } else {
                oam[entry] = HIDDEN;
            }
            entry += 4;
            x += 8;
            tile = rules.pose_right[pose];
        }
    }
}
