/* Ember Keep: the game's state, and what it asks of a console. */

#ifndef GAME_H
#define GAME_H

typedef unsigned char u8;
typedef signed char s8;
typedef unsigned int u16;

#include "assets.h"

#ifdef __CC65__
#define VIEW_WIDTH 256
#define VIEW_HEIGHT 192
#else
#define VIEW_WIDTH 160
#define VIEW_HEIGHT 128
#endif

#define CELL(column, row) ((u16)(row) * ROOM_COLUMNS + (column))
#define STATUS_COLUMNS 20

enum { MODE_BLANK, MODE_TITLE, MODE_PLAY, MODE_WON, MODE_LOST };
enum { ITEM_NONE, ITEM_KEY, ITEM_CROWN };
enum { DOWN, UP, LEFT, RIGHT };
enum { PAD_A = 1, PAD_B = 2, PAD_START = 8, PAD_UP = 16, PAD_DOWN = 32, PAD_LEFT = 64, PAD_RIGHT = 128 };
enum { FLIP_X = 1, FLIP_Y = 2 };

/* Actor slots. A lower slot is drawn in front. */
enum { HERO, SWORD, CARRIED, FIRST_ENEMY, ACTORS = FIRST_ENEMY + ROOM_ENEMIES };

/* This layout is published in docs/demo-game.md. Positions are in pixels from the room's top left. */
typedef struct {
    u8 mode;
    u8 room;
    u8 health;
    u8 item;
    u16 score;
    u16 camera_x;
    u8 camera_y;
    u8 facing;
    u8 stride;      /* frames left in the hero's step to the next block */
    u8 swing;       /* frames left in a swing of the sword */
    u8 immunity;    /* frames until the hero can be hurt again */
    u8 clock;
    u8 late_frames; /* frames of play whose logic missed the vertical blank */
    u8 pad;
    u16 x[ACTORS];
    u8 y[ACTORS];
    u8 pose[ACTORS];
    u8 kind[ACTORS];
    s8 dx[ACTORS];
    s8 dy[ACTORS];
    u8 fade[ACTORS]; /* frames until a beaten enemy's smoke clears */
    u8 map[ROOM_ROWS * ROOM_COLUMNS];
} Game;

extern Game game;
extern u8 status[2 * STATUS_COLUMNS]; /* the status bar's two rows of tiles */

/* Each console provides these. */
void start_console(void);
void present(void); /* shows the frame, and returns once the status bar has been drawn */
u8 read_pad(void);
void draw_card(const u8 *tiles); /* only in MODE_BLANK */
void draw_room(void);            /* only in MODE_BLANK */
void draw_block(u8 column, u8 row);
void draw_view(void); /* the actors, and whatever the camera has uncovered */

#endif
