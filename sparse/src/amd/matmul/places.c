/* Which thread moves which part of a tile, and where that lies in LDS. */
#include "shape.h"

/* Rows are swizzled within a row of banks, so that the lanes which write together use all of it.
 * Those have the units of one row or, if the tile is transposed, rows that lie a piece apart: of
 * one unit, or of two if it has only 16 rows. Lanes that read together have 16 neighbouring rows.
 */
static int swizzle_of(const struct tile *t, int row, int unit)
{
    int slots = BANK_ROW / t->unit;
    if (t->direct)
        return 0;
    if (t->transposed)
        return row / slots % slots ^ unit % 2 * 2;
    int swizzle = unit * (int)max64(BANK_ROW / t->bytes, 1) % slots;
    if (t->unit < VECTOR && t->padded_rows > slots) /* gfx950 reads two such units at once */
        swizzle ^= unit % 2 * slots;
    return swizzle;
}

int lacuna_amd_lds_offset(const struct tile *t, struct place at)
{
    int unit = at.byte / t->unit, row = at.row ^ swizzle_of(t, at.row, unit);
    return (unit * t->padded_rows + row) * t->unit + at.byte % t->unit;
}

/* Any order of k will do if S and X agree, so a lane takes one stretch of each row for a step.
 * Only gfx950 insists that a lane's X comes from both halves of the step. */
static bool has_stacked_x(const struct shape *s)
{
    return s->key->generation == 950;
}

static int step_bytes(const struct shape *s, const struct tile *t)
{
    return s->lanes / FRAGMENT * t->reads * t->read_bytes;
}

struct place lacuna_amd_read_place(const struct shape *s, const struct tile *t, int step,
                                   int fragment, int read)
{
    int between_reads = has_stacked_x(s) ? step_bytes(s, t) / 2 : t->read_bytes;
    return (struct place){fragment_row(&s->sides[t->axis], fragment),
                          step * step_bytes(s, t) + read * between_reads};
}

static struct place reader_place(const struct shape *s, const struct tile *t, int thread)
{
    int between_lanes = t->read_bytes * (has_stacked_x(s) ? 1 : t->reads);
    return (struct place){wave_row(s, t->axis, thread) + thread % FRAGMENT,
                          slice_of(s, thread) * s->steps * step_bytes(s, t) +
                              thread % s->lanes / FRAGMENT * between_lanes};
}

/* A thread loads what it would read, fragment by fragment. */
static struct place direct_place(const struct shape *s, const struct tile *t, int thread, int piece)
{
    int reads = s->steps * t->reads, i = piece % reads;
    struct place own = reader_place(s, t, thread);
    struct place at = lacuna_amd_read_place(s, t, i / t->reads, piece / reads, i % t->reads);
    return (struct place){own.row + at.row, own.byte + at.byte};
}

struct place lacuna_amd_piece_place(const struct shape *s, const struct tile *t, int thread,
                                    int piece)
{
    if (t->direct)
        return direct_place(s, t, thread, piece);

    /* Neighbouring threads take neighbouring memory. */
    int per_line = t->transposed ? t->rows / t->piece_rows : t->bytes / t->unit;
    int number = piece * s->threads + thread, line = number / per_line, along = number % per_line;
    return t->transposed ? (struct place){along * t->piece_rows, line * t->unit}
                         : (struct place){line, along * t->unit};
}

static uint32_t all_bits(const struct bit_map *map)
{
    uint32_t bits = 0;
    for (int bit = 0; bit < MAP_BITS; bit++)
        bits |= map->of_bit[bit];
    return bits;
}

struct lds_pattern lacuna_amd_writing_pattern(const struct shape *s, const struct tile *t)
{
    struct lds_pattern p = {0};
    MAP_BITS_OF(p.of_thread, thread, s->threads,
                lacuna_amd_lds_offset(t, lacuna_amd_piece_place(s, t, thread, 0)));
    for (int i = 0; i < t->pieces * t->piece_rows; i++) {
        struct place at = lacuna_amd_piece_place(s, t, 0, i / t->piece_rows);
        at.row += i % t->piece_rows;
        p.meeting_bits |= lacuna_amd_lds_offset(t, at) & all_bits(&p.of_thread);
    }
    return p;
}

struct lds_pattern lacuna_amd_reading_pattern(const struct shape *s, const struct tile *t)
{
    struct lds_pattern p = {0};
    MAP_BITS_OF(p.of_thread, thread, s->threads,
                lacuna_amd_lds_offset(t, reader_place(s, t, thread)));
    for (int i = 0; i < s->steps * t->reads; i++) {
        for (int fragment = 0; fragment < s->fragments[t->axis]; fragment++) {
            struct place at = lacuna_amd_read_place(s, t, i / t->reads, fragment, i % t->reads);
            p.meeting_bits |= lacuna_amd_lds_offset(t, at) & all_bits(&p.of_thread);
        }
    }
    return p;
}
