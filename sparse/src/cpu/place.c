#include "place.h"
#include "layout.h"

struct place lacuna_cpu_dense_place(const struct view *view, struct extent extent, struct region at)
{
    struct window whole = window_of(view, at.batch, extent.f, extent.k);
    return (struct place){DENSE, view->type,
                          .values = part_of(whole, at.f, at.k, at.rows, at.length)};
}

/* A region of a matrix that is stored in cells of equal size, one row of cells after another.
 * Inlining turns its divisions into shifts. */
static inline __attribute__((always_inline)) struct window
cells_window(char *data, struct extent e, struct region at, int64_t cell_rows, int64_t cell_k,
             int64_t cell_bytes)
{
    int64_t pitch = ceil_div(e.k, cell_k) * cell_bytes;
    struct window whole = {data, LACUNA_I8, true, pitch, ceil_div(e.f, cell_rows), pitch, false, 0};
    return part_of(whole, at.f / cell_rows, at.k / cell_k * cell_bytes,
                   ceil_div(at.rows, cell_rows), ceil_div(at.length, cell_k) * cell_bytes);
}

struct place lacuna_cpu_compressed_place(const struct compressed *s, struct region at)
{
    struct extent e = s->extent;
    at.length = round_up(at.length, BLOCK_K);
    if (s->layout == LACUNA_LAYOUT_CPU) {
        char *panels = block_at(s, at.batch, 0, 0);
        return (struct place){
            PANELS, s->type,
            .values = cells_window(panels, e, at, PANEL_ROWS, BLOCK_K, block_bytes(s->type))};
    }

    bool nvidia = s->layout == LACUNA_LAYOUT_NVIDIA;
    bool by_row = s->layout != LACUNA_LAYOUT_PORTABLE_COLUMNS;
    struct geometry g = nvidia ? nvidia_geometry(s) : portable_geometry(s);
    struct window values = {.data = s->data + at.batch * g.value_batch_stride,
                            .type = s->type,
                            .transposed = by_row,
                            .pitch = by_row ? g.value_row_stride : g.value_col_stride,
                            .lanes = e.f,
                            .depth = g.padded_k / 2};
    char *codes = s->data + g.codes_offset + at.batch * g.code_batch_stride;
    return (struct place){
        .form = nvidia ? NVIDIA_LAYOUT : PORTABLE_LAYOUT,
        .type = s->type,
        .values = part_of(values, at.f, at.k / 2, at.rows, at.length / 2),
        .codes = nvidia ? cells_window(codes, e, at, CODE_TILE, CODE_TILE, CODE_TILE_BYTES)
                        : cells_window(codes, e, at, 1, 8, 1),
    };
}
