/* Rectangles of memory, as the vector code sees them: one axis runs across the lanes of a vector,
 * and the other, the depth, from one vector to the next. */
#ifndef LACUNA_CPU_WINDOW_H
#define LACUNA_CPU_WINDOW_H

#include "panels.h"

enum { CACHE_LINE = 64, MAX_LANES = 16 };

/* Elements anywhere in memory. Nothing outside a window may be touched. */
struct window {
    char *data;
    lacuna_type type;
    bool transposed; /* memory is contiguous along the depth, not along the lanes */
    int64_t pitch;   /* bytes between contiguous runs */
    int64_t lanes, depth;
    bool streams;  /* is aligned to cache lines, and may be written past the caches */
    int64_t ahead; /* each access prefetches the address this many bytes on */
};

/* 32-bit words in scratch memory, lanes contiguous. There is room to round both sizes up to
 * MAX_LANES, so they move as whole vectors. */
struct words {
    uint32_t *data;
    int64_t pitch;
};

static inline struct words words_at(struct words words, int64_t lane, int64_t depth)
{
    return (struct words){words.data + depth * words.pitch + lane, words.pitch};
}

/* An odd number of cache lines, so that successive runs fall into different cache sets. */
static inline int64_t spread_pitch(int64_t bytes)
{
    return (ceil_div(bytes, CACHE_LINE) | 1) * CACHE_LINE;
}

static inline struct words words_in(void *memory, int64_t lanes)
{
    return (struct words){memory, spread_pitch(4 * lanes) / 4};
}

/* One batch of a matrix, with its rows as lanes. */
static inline struct window window_of(const struct view *v, int64_t batch, int64_t rows,
                                      int64_t cols)
{
    int64_t element = element_bytes(v->type);
    char *data = v->data + batch * v->batch_stride * element;
    return (struct window){data, v->type, !v->column_major, v->ld * element, rows, cols, false, 0};
}

/* The same memory, with lanes and depth exchanged. */
static inline struct window flipped(struct window w)
{
    return (struct window){w.data,  w.type,  !w.transposed, w.pitch,
                           w.depth, w.lanes, w.streams,     w.ahead};
}

static inline struct window straightened(struct window w)
{
    return w.transposed ? flipped(w) : w;
}

/* The contiguous runs that a window's memory consists of. */

static inline int64_t run_count(struct window w)
{
    return w.transposed ? w.lanes : w.depth;
}

static inline int64_t run_bytes(struct window w)
{
    return (w.transposed ? w.depth : w.lanes) * element_bytes(w.type);
}

static inline bool starts_lines(struct window w)
{
    return ((uintptr_t)w.data | (uintptr_t)w.pitch) % CACHE_LINE == 0;
}

/* As much of this rectangle as lies inside the window. */
static inline struct window part_of(struct window w, int64_t lane, int64_t depth, int64_t lanes,
                                    int64_t depths)
{
    w.lanes = min64(lanes, w.lanes - lane);
    w.depth = min64(depths, w.depth - depth);
    if (w.lanes <= 0 || w.depth <= 0)
        w.lanes = w.depth = 0;
    else if (w.transposed)
        w.data += lane * w.pitch + depth * element_bytes(w.type);
    else
        w.data += depth * w.pitch + lane * element_bytes(w.type);
    return w;
}

#endif
