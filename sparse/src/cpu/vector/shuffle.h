/* The shuffle kernel. Lanes are rows of S, so it is efficient at any n, down to 1. */
#ifndef LACUNA_CPU_SHUFFLE_H
#define LACUNA_CPU_SHUFFLE_H

#include "steps.h"

/* Tiles, in vectors of rows by columns. The wide one fills the registers. Those of 6, 4, 2 and 1
 * columns finish n, and the last two are tall to hide the latency of their few sums. */
enum {
    WIDE_COLUMNS = 8,
    WIDE_HEIGHT = LANES == 8 ? 1 : 2,
    NARROW_HEIGHT = LANES == 8 ? 2 : 4,
    PREFETCH_BYTES = 10 << 10, /* in flight, over all of a tile's panels */
};

struct shuffle_tile {
    int64_t row, column;
    /* Those of add_offset, which are the same for every column. */
    vword offsets[NARROW_HEIGHT];
};

struct shuffle_state {
    const char *blocks[NARROW_HEIGHT];
    int rows[NARROW_HEIGHT]; /* within the panel */
    vword sums[NARROW_HEIGHT][WIDE_COLUMNS], offsets[NARROW_HEIGHT];
};

/* The constants that specialise a tile. */
struct shape {
    enum math math;
    int height, width;
    bool finds_offsets;
};

INLINE void shuffle_block(struct shape shape, struct shuffle_state *s, const struct fp8_table *fp8,
                          const char *x, int64_t x_pitch)
{
    enum math math = shape.math;
    struct positions positions[NARROW_HEIGHT];
    FOR_UNROLLED (int h = 0; h < shape.height; h++)
        positions[h] = load_positions(math, s->blocks[h], s->rows[h]);

    FOR_ROLLED (int index = 0; index < steps_per_block(math); index++) {
        struct step steps[NARROW_HEIGHT];
        FOR_UNROLLED (int h = 0; h < shape.height; h++) {
            steps[h] = decode_step(math, s->blocks[h], s->rows[h], index, &positions[h], fp8);
            if (shape.finds_offsets)
                s->offsets[h] = add_offset(math, s->offsets[h], steps[h]);
        }
        FOR_UNROLLED (int w = 0; w < shape.width; w++)
            FOR_UNROLLED (int part = 0; part < parts_per_step(math); part++) {
                vword table = load_table(math, x + w * x_pitch, index, part);
                FOR_UNROLLED (int h = 0; h < shape.height; h++)
                    s->sums[h][w] = multiply_part(math, s->sums[h][w], steps[h].values[part],
                                                  steps[h].controls[part], table);
            }
    }
}

/* Each panel is a stream, which goes on in the panel that takes its place in the next tile. */
INLINE void prefetch_streams(struct shape shape, const struct product *p,
                             const struct shuffle_state *s, int64_t block)
{
    const int64_t size = block_bytes(panel_type(shape.math));
    const int64_t panels = ceil_div(shape.height * LANES, PANEL_ROWS);
    const int64_t lead = PREFETCH_BYTES / (panels * size);
    int64_t ahead = lead * size;
    if (block + lead >= p->blocks)
        ahead += panels * p->panel_stride - p->blocks * size;
    for (int64_t byte = 0; byte < size; byte += CACHE_LINE)
        FOR_UNROLLED (int h = 0; h < shape.height; h += PANEL_ROWS / LANES)
            __builtin_prefetch(s->blocks[h] + ahead + byte);
}

INLINE void shuffle_tile(struct shape shape, const struct product *p, const struct fp8_table *fp8,
                         struct shuffle_tile *tile)
{
    struct shuffle_state s;
    struct words out = words_at(p->sums, tile->row, tile->column);
    FOR_UNROLLED (int h = 0; h < shape.height; h++) {
        /* Beyond the last panel, repeat it. */
        uint64_t panel = (uint64_t)min64(tile->row + h * LANES, p->rows - 1) / PANEL_ROWS;
        s.blocks[h] = p->panels + panel * p->panel_stride;
        s.rows[h] = (shape.height * LANES < PANEL_ROWS ? tile->row % PANEL_ROWS : 0) +
                    h * LANES % PANEL_ROWS;
        s.offsets[h] = splat(0);
        FOR_UNROLLED (int w = 0; w < shape.width; w++)
            s.sums[h][w] = p->first ? splat(0) : load(words_at(out, h * LANES, w).data);
    }

    const int64_t block_size = block_bytes(panel_type(shape.math));
    const char *x = p->x + tile->column * p->x_pitch;
    for (int64_t block = 0; block < p->blocks; block++) {
        if (p->lookahead)
            look_ahead(p->lookahead);
        if (!p->lookahead || tile->column == 0) /* the first band has had no lookahead */
            prefetch_streams(shape, p, &s, block);
        shuffle_block(shape, &s, fp8, x, p->x_pitch);
        FOR_UNROLLED (int h = 0; h < shape.height; h++)
            s.blocks[h] += block_size;
        x += BLOCK_K * PACKED_X_BYTES(shape.math);
    }

    FOR_UNROLLED (int h = 0; h < shape.height; h++) {
        if (tile->row + h * LANES >= p->rows)
            continue;
        if (shape.finds_offsets)
            tile->offsets[h] = s.offsets[h];
        vword offset = has_offset(shape.math) ? tile->offsets[h] : splat(0);
        FOR_UNROLLED (int w = 0; w < shape.width; w++)
            store(words_at(out, h * LANES, w).data, s.sums[h][w] - offset);
    }
}

INLINE void shuffle_wide(enum math math, const struct product *p, const struct fp8_table *fp8,
                         int64_t row, int64_t tiles)
{
    struct shuffle_tile tile = {.row = row};
    for (; tile.column < tiles * WIDE_COLUMNS; tile.column += WIDE_COLUMNS)
        if (has_offset(math) && tile.column == 0)
            shuffle_tile((struct shape){math, WIDE_HEIGHT, WIDE_COLUMNS, true}, p, fp8, &tile);
        else
            shuffle_tile((struct shape){math, WIDE_HEIGHT, WIDE_COLUMNS, false}, p, fp8, &tile);
}

INLINE void shuffle_rest(enum math math, int height, int width, const struct product *p,
                         const struct fp8_table *fp8, int64_t top, int64_t end, int64_t column)
{
    for (struct shuffle_tile tile = {.row = top, .column = column}; tile.row < end;
         tile.row += height * LANES)
        shuffle_tile((struct shape){math, height, width, has_offset(math)}, p, fp8, &tile);
}

/* A lone column waits for memory. These are the fewest panels that hide the latency of its sums. */
INLINE int lone_height(enum math math)
{
    return LANES < PANEL_ROWS ? NARROW_HEIGHT : math == I8_DOT ? 1 : 2;
}

/* AVX2 lacks the registers to widen two vectors of 16-bit values beside four columns. */
INLINE int height_of_four(enum math math)
{
    return LANES == 8 && element_bytes(panel_type(math)) == 2 ? 1 : 2;
}

INLINE void shuffle(enum math math, const struct product *product)
{
    const struct product p = *product;
    const struct fp8_table fp8 =
        math == FP8_DOT ? fp8_table_of(p.type, true) : (struct fp8_table){0};
    int64_t wide_tiles = (p.columns + 1) / WIDE_COLUMNS; /* the last may lack a column */
    int64_t column = wide_tiles * WIDE_COLUMNS, rest = p.columns - column;
    if (p.lookahead) {
        int64_t tiles = (wide_tiles + (rest > 2)) * ceil_div(p.rows, WIDE_HEIGHT * LANES);
        if (rest == 1 || rest == 2)
            tiles += ceil_div(p.rows, NARROW_HEIGHT * LANES);
        spread_over(p.lookahead, tiles * p.blocks);
    }

    for (int64_t top = 0; top < p.rows; top += NARROW_HEIGHT * LANES) {
        int64_t end = min64(top + NARROW_HEIGHT * LANES, p.rows);
        for (int64_t row = top; wide_tiles > 0 && row < end; row += WIDE_HEIGHT * LANES)
            shuffle_wide(math, &p, &fp8, row, wide_tiles);
        if (p.columns == 1 && !p.lookahead && p.likes_few_streams)
            shuffle_rest(math, lone_height(math), 1, &p, &fp8, top, end, column);
        else if (rest > 4)
            shuffle_rest(math, WIDE_HEIGHT, 6, &p, &fp8, top, end, column);
        else if (rest > 2)
            shuffle_rest(math, height_of_four(math), 4, &p, &fp8, top, end, column);
        else if (rest == 2)
            shuffle_rest(math, NARROW_HEIGHT, 2, &p, &fp8, top, end, column);
        else if (rest == 1)
            shuffle_rest(math, NARROW_HEIGHT, 1, &p, &fp8, top, end, column);
    }
}

#endif
