/* From any form of a 2:4 matrix to any other, a band of rows at a time. Values travel along the
 * band in patches that fit in L1. Codes are few, so a layout that keeps them apart moves those of
 * several patches at once. Every access prefetches its counterpart in a later patch. */
#ifndef LACUNA_CPU_RECODE_H
#define LACUNA_CPU_RECODE_H

#include "dense.h"

enum { LEAD_BYTES = 8 << 10 }; /* of a dense matrix, from a patch to the one that it prefetches */

/* The source or the result. */
struct side {
    const struct place *place;
    int64_t panel_stride,
        block_stride;                 /* bytes from 16 rows of values to the next, and from 32 k */
    int64_t panel_lanes, block_depth; /* the same in the window's units */
    int64_t ahead, ahead_at_end;      /* to the later patch, in this band or in the next */
};

static struct side side_of(const struct place *place, struct grid patches, int64_t lead)
{
    struct window w = place->values;
    bool is_panels = place->form == PANELS;
    int64_t element = element_bytes(w.type);
    struct side s = {.place = place, .panel_lanes = is_panels ? 1 : PANEL_ROWS};
    s.block_depth = is_panels ? block_bytes(place->type) : BLOCK_K >> (place->form != DENSE);
    s.panel_stride = s.panel_lanes * (w.transposed ? w.pitch : element);
    s.block_stride = s.block_depth * (w.transposed ? element : w.pitch);

    /* Where a column's vector straddles two cache lines, the band before has had the first. */
    int64_t step = patches.length / BLOCK_K * s.block_stride;
    s.ahead = lead * step + (w.transposed ? 0 : VECTOR_BYTES - 1);
    s.ahead_at_end = s.ahead + patches.rows / PANEL_ROWS * s.panel_stride -
                     ceil_div(patches.extent.k, patches.length) * step;
    return s;
}

INLINE struct window values_at(const struct side *s, struct region at, bool nears_end)
{
    struct window w = s->place->values;
    int64_t panel = at.f / PANEL_ROWS, block = at.k / BLOCK_K;
    w.data += panel * s->panel_stride + block * s->block_stride;
    w.lanes = min64(w.lanes - panel * s->panel_lanes, at.rows / PANEL_ROWS * s->panel_lanes);
    w.depth = min64(w.depth - block * s->block_depth, at.length / BLOCK_K * s->block_depth);
    w.ahead = nears_end ? s->ahead_at_end : s->ahead;
    return w;
}

/* These two stay apart from their caller, so that their loops have all the registers. */

static __attribute__((noinline)) bool read_patch(const struct patch *p, const struct side *from,
                                                 bool nears_end)
{
    struct window values = values_at(from, p->at, nears_end);
    if (from->place->form == DENSE)
        return compress_patch(*p, values);
    if (from->place->form == PANELS)
        read_panels(*p, values);
    else
        gather_padded(patch_words(p->values), p->at.rows, p->at.length / 8 * element_bytes(p->type),
                      values);
    return true;
}

static __attribute__((noinline)) void write_patch(const struct patch *p, const struct side *to,
                                                  bool nears_end)
{
    struct window values = values_at(to, p->at, nears_end);
    if (to->place->form == DENSE)
        expand_patch(*p, values);
    else if (to->place->form == PANELS)
        move_panels(true, *p, values);
    else
        scatter_words(values, patch_words(p->values));
}

INLINE struct window codes_at(const struct place *place, struct region at)
{
    if (place->form == NVIDIA_LAYOUT)
        return part_of(place->codes, at.f / CODE_TILE, at.k / CODE_TILE * CODE_TILE_BYTES, 1, 1);
    return part_of(place->codes, at.f, at.k / 8, at.rows, at.length / 8);
}

INLINE void move_codes(bool writes, uint32_t *codes, const struct place *place, struct region at,
                       struct region next)
{
    if (place->form == DENSE || place->form == PANELS)
        return;
    struct window w = codes_at(place, at), later = codes_at(place, next);
    w.ahead = later.lanes ? later.data - w.data + VECTOR_BYTES - 1 : 0;
    if (place->form == NVIDIA_LAYOUT)
        move_nvidia_codes(writes, patch_words(codes), at, place->type, w);
    else if (writes)
        scatter(w, patch_words(codes));
    else
        read_portable_codes(patch_words(codes), at.rows, at.length / BLOCK_K, w);
}

/* Panels suit either direction, and take the other side's. */
static bool runs_along_k(const struct place *place, const struct place *other)
{
    return (place->form == PANELS ? other : place)->values.transposed;
}

/* Small patches overlap best with memory. They span a cache line in each direction that either side
 * runs in, or two if both run along k. Memory takes streamed columns faster in longer runs. */
static struct grid patches_of(const struct recoding *r)
{
    bool reads_rows = runs_along_k(&r->from, &r->to), writes_rows = runs_along_k(&r->to, &r->from);
    int64_t line = CACHE_LINE / element_bytes(r->from.type);
    int64_t line_k = (reads_rows ? r->from.form : r->to.form) == DENSE ? line : 2 * line;
    struct extent extent = {round_up(r->rows, PANEL_ROWS), round_up(r->length, BLOCK_K), 1};
    if (reads_rows && writes_rows)
        return (struct grid){extent, PANEL_ROWS, 2 * line_k, true};
    int lines = writes_rows || !r->to.values.streams ? 1 : r->to.form == DENSE ? 4 : 2;
    return (struct grid){extent, lines * line,
                         reads_rows || writes_rows ? max64(line_k, BLOCK_K) : BLOCK_K, true};
}

/* The next region along k, or else the first of the next rows. It has none beyond the last. */
INLINE struct region region_after(struct grid g, struct region at)
{
    bool wraps = at.k + g.length >= g.extent.k;
    int64_t f = wraps ? at.f + g.rows : at.f, k = wraps ? 0 : at.k + g.length;
    return (struct region){0, f, k, min64(g.rows, g.extent.f - f), min64(g.length, g.extent.k - k)};
}

static bool recode(const struct recoding *r)
{
    struct grid patches = patches_of(r), stretches = patches;
    stretches.length = STRETCH_K;
    int64_t lead = LEAD_BYTES / (patches.rows * patches.length * element_bytes(r->from.type));
    lead = min64(max64(lead, 2), ceil_div(r->length, patches.length));
    struct side from = side_of(&r->from, patches, lead), to = side_of(&r->to, patches, lead);
    spread_over(r->lookahead, 2 * region_count(patches));

    uint32_t *codes = (uint32_t *)r->scratch;
    struct patch patch = {.type = r->from.type,
                          .values = codes + STRETCH_K / BLOCK_K * PATCH_PITCH};
    bool is_valid = true;
    for (struct region at = region_at(stretches, 0), next; at.rows > 0; at = next) {
        next = region_after(stretches, at);
        move_codes(false, codes, &r->from, at, next);
        for (int64_t k = 0; k < at.length; k += patches.length) {
            patch.at =
                (struct region){0, at.f, at.k + k, at.rows, min64(patches.length, at.length - k)};
            patch.codes = codes + k / BLOCK_K * PATCH_PITCH;
            bool nears_end = patch.at.k + lead * patches.length >= r->length;
            look_ahead(r->lookahead);
            is_valid &= read_patch(&patch, &from, nears_end);
            look_ahead(r->lookahead);
            write_patch(&patch, &to, nears_end);
        }
        move_codes(true, codes, &r->to, at, next);
        if (r->from.form != DENSE)
            is_valid &= codes_are_valid(patch_words(codes), at.rows, at.length / BLOCK_K);
    }
    if (r->to.values.streams)
        finish_streaming();
    return is_valid;
}

#endif
