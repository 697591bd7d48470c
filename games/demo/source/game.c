/* Ember Keep's rules. What a block or an actor does follows from its affordances in `rules`. */

#include "game.h"

enum { FULL_HEALTH = 4, TOP_SCORE = 999, ENEMY_POINTS = 2, CHEST_POINTS = 5, EXIT_POINTS = 10 };
enum { HERO_SPEED = 2, STRIDE_FRAMES = 8, SWING_FRAMES = 10, IMMUNE_FRAMES = 60, FADE_FRAMES = 12 };
enum { ENDING_FRAMES = 30 };
enum { SWORD_REACH = 13, TOUCH = 11, SWORD_TOUCH = 15 };
enum { STATUS_COIN = 10, STATUS_SCORE = 12, STATUS_ITEM = 18 };

/* By direction. */
static const s8 step_x[] = {0, 0, -1, 1};
static const s8 step_y[] = {1, -1, 0, 0};
static const s8 reach_x[] = {0, 0, -SWORD_REACH, SWORD_REACH};
static const s8 reach_y[] = {SWORD_REACH, -SWORD_REACH, 0, 0};
static const u8 hero_pose[] = {POSE_HERO_DOWN, POSE_HERO_UP, POSE_HERO_LEFT, POSE_HERO_RIGHT};
static const u8 sword_pose[] = {POSE_SWORD_DOWN, POSE_SWORD_UP, POSE_SWORD_LEFT, POSE_SWORD_RIGHT};
/* By item. */
static const u8 item_pose[] = {POSE_NONE, POSE_CARRIED_KEY, POSE_CARRIED_CROWN};
static const u8 item_block[] = {BLOCK_EMPTY_SLOT, BLOCK_KEY, BLOCK_CROWN};
/* By kind of enemy. */
static const u8 enemy_pose[] = {POSE_NONE, POSE_SLIME, POSE_BAT, POSE_WISP};

u8 status[2 * STATUS_COLUMNS];
static u8 pressed, status_is_stale;
static u8 digits[3];
static u8 actor; /* the enemy being moved: a global, since the 6502 is slow at arguments */

static u8 block_at(u8 column, u8 row) { return game.map[CELL(column, row)]; }

static u8 affords(u8 column, u8 row) { return (u8)rules.block_label[block_at(column, row)]; }

static void set_block(u8 column, u8 row, u8 block) {
    if (block == BLOCK_GROUND) {
        block = room_maps[game.room][CELL(column, row)];
        if (rules.block_label[block]) block = room_ground[game.room];
    }
    game.map[CELL(column, row)] = block;
    draw_block(column, row);
}

static void change_block(u8 column, u8 row) { set_block(column, row, block_becomes[block_at(column, row)]); }

/* The digits are counted alongside the score, as neither processor can divide. */
static void earn(u8 points) {
    u8 place;
    for (; points && game.score < TOP_SCORE; --points) {
        ++game.score;
        for (place = 2; ++digits[place] == 10; --place) digits[place] = 0;
    }
    status_is_stale = 1;
}

static void heal(void) {
    if (game.health < FULL_HEALTH) ++game.health;
    status_is_stale = 1;
}

static void hurt(void) {
    if (game.immunity) return;
    --game.health;
    game.immunity = IMMUNE_FRAMES;
    status_is_stale = 1;
}

static void put_status_block(u8 column, u8 block) {
    u8 *tile = status + column;
    tile[0] = block_top_left[block];
    tile[1] = block_top_right[block];
    tile[STATUS_COLUMNS] = block_bottom_left[block];
    tile[STATUS_COLUMNS + 1] = block_bottom_right[block];
}

static void draw_status(void) {
    u8 i;
    for (i = 0; i < FULL_HEALTH; ++i) put_status_block(2 * i, i < game.health ? BLOCK_HEART : BLOCK_LOST_HEART);
    put_status_block(STATUS_COIN, BLOCK_COIN);
    put_status_block(STATUS_ITEM, item_block[game.item]);
    for (i = 0; i < sizeof digits; ++i) {
        status[STATUS_SCORE + i] = digit_top[digits[i]];
        status[STATUS_COLUMNS + STATUS_SCORE + i] = digit_bottom[digits[i]];
    }
    status_is_stale = 0;
}

/* The hero has one hand free: whatever it held is left in place of the new item. */
static void take_item(u8 column, u8 row, u8 item) {
    set_block(column, row, game.item ? item_block[game.item] : BLOCK_GROUND);
    game.item = item;
    status_is_stale = 1;
}

static void collect(u8 column, u8 row) {
    u8 block = block_at(column, row);
    if (block == BLOCK_KEY) take_item(column, row, ITEM_KEY);
    else if (block == BLOCK_CROWN) take_item(column, row, ITEM_CROWN);
    else {
        if (block == BLOCK_HEART) heal();
        else earn(game.item == ITEM_CROWN ? 2 : 1);
        change_block(column, row);
    }
}

static void use(u8 column, u8 row) {
    u8 block = block_at(column, row);
    if (block == BLOCK_LOCKED_DOOR) {
        if (game.item != ITEM_KEY) return;
        game.item = ITEM_NONE;
        status_is_stale = 1;
    } else if (block == BLOCK_CHEST) {
        earn(CHEST_POINTS);
        heal();
    } else {
        change_block(room_gate_column[game.room], room_gate_row[game.room]);
    }
    change_block(column, row);
}

/* Starts a swing or a step, if the pad asks for one. */
static void act(void) {
    u8 column, row, ahead;
    if (game.pad & PAD_UP) game.facing = UP;
    else if (game.pad & PAD_DOWN) game.facing = DOWN;
    else if (game.pad & PAD_LEFT) game.facing = LEFT;
    else if (game.pad & PAD_RIGHT) game.facing = RIGHT;
    column = (u8)(game.x[HERO] >> 4) + step_x[game.facing];
    row = (game.y[HERO] >> 4) + step_y[game.facing];
    ahead = affords(column, row);

    if (pressed & (PAD_A | PAD_B)) {
        game.swing = SWING_FRAMES;
        if (ahead & DESTROYABLE) change_block(column, row);
        else if (ahead & USABLE) use(column, row);
    } else if (game.pad & (PAD_UP | PAD_DOWN | PAD_LEFT | PAD_RIGHT)) {
        if (ahead & MOVABLE) {
            u8 far_column = column + step_x[game.facing], far_row = row + step_y[game.facing];
            if (affords(far_column, far_row)) return;
            set_block(far_column, far_row, block_at(column, row));
            set_block(column, row, BLOCK_GROUND);
        } else if (ahead & SOLID) return;
        game.stride = STRIDE_FRAMES;
    }
    pressed = 0;
}

/* Returns whether the hero has reached the way out. */
static u8 move_hero(void) {
    u8 column, row, here;
    if (game.immunity) --game.immunity;
    if (game.swing) --game.swing;
    else if (!game.stride) act();

    if (game.stride) {
        game.x[HERO] += step_x[game.facing] * HERO_SPEED;
        game.y[HERO] += step_y[game.facing] * HERO_SPEED;
        if (--game.stride) return 0;
        column = game.x[HERO] >> 4;
        row = game.y[HERO] >> 4;
        if (affords(column, row) & GETTABLE) collect(column, row);
    }
    here = affords(game.x[HERO] >> 4, game.y[HERO] >> 4);
    if (here & DANGEROUS) hurt();
    return here & PORTAL;
}

/* Each walking pose is followed in the table by its second frame. */
static void pose_hero(void) {
    game.pose[HERO] = game.immunity & 2 ? POSE_NONE : hero_pose[game.facing] + (game.stride >= 4 || game.swing);
    game.pose[SWORD] = game.swing ? sword_pose[game.facing] : POSE_NONE;
    game.x[SWORD] = game.x[HERO] + reach_x[game.facing];
    game.y[SWORD] = game.y[HERO] + reach_y[game.facing];
    game.pose[CARRIED] = item_pose[game.item];
    game.x[CARRIED] = game.x[HERO];
    game.y[CARRIED] = game.y[HERO] - 16;
}

static u8 enemy_is_near(u8 other, u8 distance) {
    u8 span = 2 * distance;
    if ((u8)(game.y[actor] - game.y[other] + distance) > span) return 0;
    return (u16)(game.x[actor] - game.x[other] + distance) <= span;
}

/* Turns an enemy that stands squarely on a block away from obstacles. Returns whether it can go on. */
static u8 steer_enemy(void) {
    u8 column = game.x[actor] >> 4, row = game.y[actor] >> 4;
    s8 dx = game.dx[actor], dy = game.dy[actor];
    u8 obstacles = game.kind[actor] == KIND_SLIME ? SOLID | DANGEROUS : SOLID;
    if (!(affords(column + dx, row + dy) & obstacles)) return 1;
    if (!(affords(column + dx, row) & SOLID) && dy) game.dy[actor] = -dy;
    else if (!(affords(column, row + dy) & SOLID) && dx) game.dx[actor] = -dx;
    else {
        game.dx[actor] = -dx;
        game.dy[actor] = -dy;
    }
    return 0;
}

static void move_enemy(void) {
    u8 kind = game.kind[actor], pose, rests;
    if (!kind) {
        if (game.fade[actor] && !--game.fade[actor]) game.pose[actor] = POSE_NONE;
        return;
    }
    rests = kind == KIND_SLIME && (game.clock + actor) & 1;
    if (!rests && (((u8)game.x[actor] | game.y[actor]) & 15 || steer_enemy())) {
        game.x[actor] += game.dx[actor];
        game.y[actor] += game.dy[actor];
    }
    pose = enemy_pose[kind] + (game.clock >> 3 & 1);
    game.pose[actor] = pose;

    if (game.swing && (u8)rules.pose_label[pose] & DESTROYABLE && enemy_is_near(SWORD, SWORD_TOUCH)) {
        game.kind[actor] = KIND_NONE;
        game.pose[actor] = POSE_SMOKE;
        game.fade[actor] = FADE_FRAMES;
        earn(ENEMY_POINTS);
    } else if (enemy_is_near(HERO, TOUCH) && (u8)rules.pose_label[pose] & DANGEROUS) {
        hurt();
    }
}

static int clamp(int value, int highest) { return value < 0 ? 0 : value > highest ? highest : value; }

static void follow_hero(void) {
    game.camera_x = clamp((int)game.x[HERO] + 8 - VIEW_WIDTH / 2, ROOM_COLUMNS * 16 - VIEW_WIDTH);
    game.camera_y = clamp((int)game.y[HERO] + 8 - VIEW_HEIGHT / 2, ROOM_ROWS * 16 - VIEW_HEIGHT);
}

static void blank_screen(void) {
    game.mode = MODE_BLANK;
    present();
}

/* A press is remembered until the hero is free to act on it. */
static void next_frame(void) {
    u8 held = game.pad;
    present();
    game.pad = read_pad();
    pressed |= game.pad & ~held;
    ++game.clock;
}

static void enter_room(u8 room) {
    const u8 *source = room_maps[room];
    u8 *cell;
    blank_screen();
    game.room = room;
    for (cell = game.map; cell != game.map + sizeof game.map; ++cell) *cell = *source++;
    source = room_actors[room];
    for (actor = 0; actor < ACTORS; ++actor) {
        u8 kind = *source++;
        game.kind[actor] = kind;
        game.x[actor] = (u16)*source++ << 4;
        game.y[actor] = *source++ << 4;
        game.dx[actor] = kind == KIND_WISP ? 0 : -1;
        game.dy[actor] = kind != KIND_SLIME;
        game.pose[actor] = enemy_pose[kind];
        game.fade[actor] = 0;
    }
    game.facing = RIGHT;
    game.clock = game.stride = game.swing = game.immunity = pressed = 0;
    pose_hero();
    follow_hero();
    draw_status();
    draw_room();
    present(); /* so that play starts early in a frame, however long the drawing took */
    draw_view();
    game.mode = MODE_PLAY;
}

/* Returns whether the hero left the room alive. */
static u8 play_room(void) {
    for (;;) {
        next_frame();
        if (!game.health) return 0;
        if (move_hero()) return 1;
        pose_hero();
        for (actor = FIRST_ENEMY; actor < ACTORS; ++actor) move_enemy();
        follow_hero();
        if (status_is_stale) draw_status();
        draw_view();
    }
}

static void show_card(u8 mode, const u8 *tiles) {
    blank_screen();
    draw_card(tiles);
    present();
    game.mode = mode;
    /* An ending stays up for a moment, so that an agent which skips frames still sees it. */
    for (game.clock = 0; mode != MODE_TITLE && game.clock < ENDING_FRAMES;) next_frame();
    do next_frame();
    while (!(game.pad & PAD_START));
}

void main(void) {
    u8 room;
    start_console();
    for (room = 0; room < sizeof status; ++room) status[room] = TILE_PANEL;
    game.health = FULL_HEALTH;
    show_card(MODE_TITLE, card_title);
    for (;;) {
        game.health = FULL_HEALTH;
        game.score = game.item = digits[0] = digits[1] = digits[2] = 0;
        for (room = 0; room < ROOMS; ++room) {
            enter_room(room);
            if (!play_room()) break;
            earn(EXIT_POINTS);
        }
        if (room == ROOMS) show_card(MODE_WON, card_won);
        else show_card(MODE_LOST, card_lost);
    }
}
