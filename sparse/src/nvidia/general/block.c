#include "block.h"

ptx_builder *lacuna_general_begin(const lacuna_kernel_spec *spec, int blocks_per_sm)
{
    const struct kernel_key *key = spec->config;
    return lacuna_ptx_begin(&(ptx_kernel){
        .name = spec->name,
        .target = ptx_target(key->generation),
        .args_bytes = sizeof(struct general_args),
        .args_alignment = _Alignof(struct general_args),
        .threads = (int)spec->threads,
        .blocks_per_sm = blocks_per_sm,
    });
}

struct place lacuna_emit_place(ptx_builder *b, int rows, int cols)
{
    struct tile_index tile =
        lacuna_emit_tile_index(b, offsetof(struct general_args, order), ptx_special(b, "ctaid.x"));
    struct place place = {.batch = ARG(first_batch)};
    ptx_advance(b, place.batch, ptx_cvt(b, PTX_S64, tile.batch));
    place.f = ptx_as(PTX_S64, ptx_mul_wide(b, tile.row, rows));
    place.n = ptx_as(PTX_S64, ptx_mul_wide(b, tile.col, cols));
    place.part = ptx_cvt(b, PTX_S64, ptx_special(b, "ctaid.y"));
    return place;
}

void lacuna_emit_await_inputs(ptx_builder *b, int generation)
{
    if (generation >= 90) {
        ptx_griddepcontrol_wait(b);
        ptx_griddepcontrol_launch_dependents(b);
    }
}

void lacuna_emit_store_sums(ptx_builder *b, ptx_addr mine, ptx_vec sums)
{
    for (int i = 0; i < sums.count; i += 4)
        ptx_st_vec(b, ptx_offset(mine, i * GROUP * 4), ptx_slice(sums, i, 4));
}

void lacuna_emit_add_sums(ptx_builder *b, ptx_vec sums, ptx_addr mine)
{
    for (int i = 0; i < sums.count; i += 4) {
        ptx_vec terms = ptx_ld_vec(b, sums.type, 4, ptx_offset(mine, i * GROUP * 4));
        for (int j = 0; j < 4; j++)
            ptx_mov(b, ptx_at(sums, i + j), ptx_add(b, ptx_at(sums, i + j), ptx_at(terms, j)));
    }
}

static ptx_val emit_count_tiles(ptx_builder *b, ptx_val size, int tile)
{
    return ptx_div(b, ptx_add(b, ptx_as(PTX_U64, size), tile - 1), tile);
}

/* The workspace cuts each batch of D into cells of one block by one strip, row by row, and holds
 * each cell's parts in turn. Returns the thread's address in the first part of a cell. */
static ptx_val emit_cell_address(ptx_builder *b, const struct share *share, int block, int split)
{
    ptx_val down = emit_count_tiles(b, ARG(epilogue.f), BLOCK_ROWS);
    ptx_val across = emit_count_tiles(b, ARG(epilogue.n), STRIP_COLS);
    ptx_val row = ptx_add(b, ptx_div(b, ptx_as(PTX_U64, share->f), BLOCK_ROWS), block);
    ptx_val col = ptx_div(b, ptx_as(PTX_U64, share->n), STRIP_COLS);
    ptx_val cell = ptx_mad(b, ptx_mad(b, down, share->batch, row), across, col);
    ptx_val first = ptx_mad(b, cell, split * CELL_BYTES, ARG(cells));
    return ptx_add(b, first, ptx_mul_wide(b, share->thread, VECTOR));
}

void lacuna_emit_store_part(ptx_builder *b, const struct share *share, ptx_val part, int split,
                            ptx_vec sums)
{
    ptx_comment(b, "leave the sums in the workspace");
    ptx_val rows = ptx_sub(b, ARG(epilogue.f), share->f);
    ptx_val cols = ptx_sub(b, ARG(epilogue.n), share->n);
    int strips = share->cols / STRIP_COLS;
    for (int block = 0; block < share->blocks; block++) {
        PTX_IF (b, ptx_gt(b, rows, block * BLOCK_ROWS)) {
            ptx_val mine = ptx_mad(b, part, CELL_BYTES, emit_cell_address(b, share, block, split));
            for (int strip = 0; strip < strips; strip++)
                PTX_IF (b, ptx_gt(b, cols, strip * STRIP_COLS))
                    lacuna_emit_store_sums(b, ptx_global(mine, strip * split * CELL_BYTES),
                                           ptx_slice(sums, 8 * (block * strips + strip), 8));
        }
    }
}

/* A block adds up one cell's parts, always in the same order, and runs the epilogue. */
lacuna_status lacuna_general_generate_sum(const lacuna_kernel_spec *spec, lacuna_code *code)
{
    const struct kernel_key *key = spec->config;
    ptx_builder *b = lacuna_general_begin(spec, 4);
    struct place place = lacuna_emit_place(b, BLOCK_ROWS, STRIP_COLS);
    struct share share = {key->generation, 1,       STRIP_COLS,           place.batch,
                          place.f,         place.n, .barrier = ptx_int(0)};
    share.thread = ptx_special(b, "tid.x");
    share.shared = ptx_smem(b);
    ptx_val mine = emit_cell_address(b, &share, 0, key->tiling.split);

    lacuna_emit_await_inputs(b, key->generation);
    struct finisher finisher = lacuna_emit_finisher(b, &key->epilogue, &share);
    struct epilogue_loads loads = lacuna_emit_epilogue_loads(b, &finisher);
    ptx_vec sums = ptx_zeros(b, sum_type(key), 8);
    for (int part = 0; part < key->tiling.split; part++)
        lacuna_emit_add_sums(b, sums, ptx_global(mine, part * CELL_BYTES));
    struct factors factors = lacuna_emit_factors(b, &finisher, &loads);
    lacuna_emit_epilogue(b, &finisher, &factors, sums);
    return lacuna_nvidia_finish(b, spec, code);
}
