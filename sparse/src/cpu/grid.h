/* Rectangles of a matrix, and ways to cut it into them. */
#ifndef LACUNA_CPU_GRID_H
#define LACUNA_CPU_GRID_H

#include "problem.h"

/* A rectangle of one batch of a matrix. */
struct region {
    int64_t batch, f, k, rows, length;
};

/* Cuts each batch of a matrix into equal regions, numbered with f fastest unless told otherwise. */
struct grid {
    struct extent extent;
    int64_t rows, length;
    bool k_fastest;
};

static inline int64_t region_count(struct grid g)
{
    return g.extent.batches * ceil_div(g.extent.f, g.rows) * ceil_div(g.extent.k, g.length);
}

static inline struct region region_at(struct grid g, int64_t index)
{
    int64_t down = ceil_div(g.extent.f, g.rows), across = ceil_div(g.extent.k, g.length);
    int64_t f = (g.k_fastest ? index / across % down : index % down) * g.rows;
    int64_t k = (g.k_fastest ? index % across : index / down % across) * g.length;
    return (struct region){index / down / across, f, k, min64(g.rows, g.extent.f - f),
                           min64(g.length, g.extent.k - k)};
}

/* The size, a multiple of `unit`, of the fewest equal pieces that keep to about `limit`. */
static inline int64_t even_piece(int64_t total, int64_t limit, int64_t unit)
{
    int64_t pieces = ceil_div(total, max64(limit / unit, 1) * unit);
    return round_up(ceil_div(total, pieces), unit);
}

#endif
