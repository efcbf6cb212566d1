/* Where a region of a 2:4 matrix lies in memory, whatever its form. */
#ifndef LACUNA_CPU_PLACE_H
#define LACUNA_CPU_PLACE_H

#include "grid.h"
#include "lookahead.h"

enum form { DENSE, PORTABLE_LAYOUT, NVIDIA_LAYOUT, PANELS };

/* Both windows have rows as lanes, and end where the matrix does. Panels are all in `values`, and
 * they and NVIDIA's codes are windows of bytes whose lanes are panels, or rows of tiles. */
struct place {
    enum form form;
    lacuna_type type;
    struct window values, codes;
};

struct place lacuna_cpu_dense_place(const struct view *, struct extent, struct region);

/* The region starts at a block of a panel; in NVIDIA's layout, at the corner of a tile. */
struct place lacuna_cpu_compressed_place(const struct compressed *, struct region);

static inline void look_at_place(struct lookahead *lookahead, struct place place)
{
    look_at(lookahead, place.values);
    look_at(lookahead, place.codes);
}

/* Recoding takes a band of rows at a time, and moves their codes a stretch of k at a time. */
enum {
    MAX_BAND_BYTES = 4 * CACHE_LINE, /* of a column */
    STRETCH_K = 8 * CACHE_LINE,
};

/* Copies whole blocks, which may reach into the padding. */
struct recoding {
    struct place to, from;
    int64_t rows, length;
    struct lookahead *lookahead; /* is used up meanwhile */
    char *scratch;
};

/* Makes panels in scratch memory for a kernel. */
struct staging {
    struct place from;
    char *panels;
    int64_t panel_stride;
    int64_t rows, blocks; /* the rows of whole panels */
};

#endif
