/* From sums to D, a tile at a time: fetch the other terms, apply the formula, round and store. */
#ifndef LACUNA_CPU_EPILOGUE_H
#define LACUNA_CPU_EPILOGUE_H

#include "moves.h"
#include "terms.h"

_Static_assert(TILE_WORDS / MAX_LANES == MAX_TERM_LANES, "a tile is at least 16 lines");

struct tile_place {
    const struct problem *problem;
    struct region at;
    bool lanes_are_n;
};

static struct window tile_of(const struct view *view, const struct tile_place *place)
{
    struct region at = place->at;
    struct window whole = window_of(view, at.batch, place->problem->f, place->problem->n);
    struct window part = part_of(whole, at.f, at.k, at.rows, at.length);
    return place->lanes_are_n ? flipped(part) : part;
}

static struct term read_matrix(const struct view *view, const struct tile_place *place,
                               struct words room)
{
    if (view->type == LACUNA_NO_TYPE)
        return (struct term){0};
    read_numbers(room, tile_of(view, place));
    return (struct term){.words = room, .is_i32 = view->type == LACUNA_I32};
}

static struct term read_vector(const struct vector *v, const struct tile_place *place,
                               uint32_t *room)
{
    if (!v->data)
        return (struct term){0};
    struct region at = place->at;
    int64_t first = at.batch * v->batch_stride + (v->along_n ? at.k : at.f);
    struct term term = {.words = {room, 0}, .is_uniform = v->along_n != place->lanes_are_n};
    widen(term.words, (struct window){.data = (char *)v->data + first * element_bytes(v->type),
                                      .type = v->type,
                                      .lanes = v->along_n ? at.length : at.rows,
                                      .depth = 1});
    return term;
}

/* Whether the sums are D's values already. */
static bool is_plain(const struct problem *p)
{
    const struct epilogue *e = &p->epilogue;
    return (p->s.type == LACUNA_I8) == (p->d.type == LACUNA_I32) && e->alpha == 1 &&
           e->activation == LACUNA_IDENTITY && e->c.type == LACUNA_NO_TYPE &&
           e->gate.type == LACUNA_NO_TYPE && !e->alpha_vector.data && !e->bias.data &&
           !e->scale_s && !e->scale_x && !e->scale_d;
}

static void finish_tile(const struct tile_place *place, struct words sums, int64_t pitch)
{
    const struct problem *p = place->problem;
    const struct epilogue *e = &p->epilogue;
    struct window d = tile_of(&p->d, place);
    struct tile c, gate;
    _Alignas(CACHE_LINE) uint32_t vectors[3][MAX_TERM_LANES];
    struct terms terms = {
        .epilogue = e,
        .lanes = d.lanes,
        .depth = d.depth,
        .sums = {.words = sums, .is_i32 = p->s.type == LACUNA_I8},
        .c = read_matrix(&e->c, place, (struct words){c.data, pitch}),
        .gate = read_matrix(&e->gate, place, (struct words){gate.data, pitch}),
        .alpha = read_vector(&e->alpha_vector, place, vectors[0]),
        .beta = read_vector(&e->beta_vector, place, vectors[1]),
        .bias = read_vector(&e->bias, place, vectors[2]),
        .d_type = d.type,
    };
    if (d.type == LACUNA_I32)
        EXPORTED(formula_f64)(&terms);
    else
        EXPORTED(formula_f32)(&terms);
    write_numbers(d, sums);
}

/* Hardware prefetchers run on past the end of what a thread writes, and take those cache lines from
 * the thread that owns them. So a part of each run of D is written in strips across the runs, and
 * whole runs are transposed from the last to the first. */
static void write_contended(const struct problem *p, struct window d, struct words sums)
{
    int64_t element = element_bytes(d.type);
    bool is_part = run_bytes(d) < (p->d.column_major ? p->f : p->n) * element;
    int64_t runs = is_part || !d.transposed ? run_count(d) : 2 * MAX_LANES;
    int64_t length = (is_part ? CACHE_LINE : run_bytes(d)) / element;
    int64_t lanes = d.transposed ? runs : length, depths = d.transposed ? length : runs;
    for (int64_t i = 0; i < d.lanes; i += lanes)
        for (int64_t depth = 0; depth < d.depth; depth += depths) {
            int64_t lane = is_part ? i : round_up(d.lanes, lanes) - lanes - i;
            write_numbers(part_of(d, lane, depth, lanes, depths), words_at(sums, lane, depth));
        }
}

static void finish(const struct problem *p, struct region at, struct words sums, bool lanes_are_n,
                   bool is_contended)
{
    struct tile_place place = {p, at, lanes_are_n};
    struct window d = tile_of(&p->d, &place);
    if (is_plain(p)) {
        if (is_contended)
            write_contended(p, d, sums);
        else
            write_numbers(d, sums);
        return;
    }
    int64_t depths = d.transposed && d.depth > MAX_LANES ? TILE_SIDE : MAX_LANES;
    int64_t lanes = TILE_WORDS / depths;
    int64_t rows = lanes_are_n ? depths : lanes, columns = lanes_are_n ? lanes : depths;
    for (int64_t f = 0; f < at.rows; f += rows)
        for (int64_t n = 0; n < at.length; n += columns) {
            place.at = (struct region){at.batch, at.f + f, at.k + n, min64(rows, at.rows - f),
                                       min64(columns, at.length - n)};
            finish_tile(&place, lanes_are_n ? words_at(sums, n, f) : words_at(sums, f, n), lanes);
        }
}

#endif
