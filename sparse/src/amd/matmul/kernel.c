/* The two kernels, in the order in which they run. */
#include "finish.h"

/* Finding the tile */

/* Returns the quotient, and leaves the remainder in x. */
static amd_val emit_divide(amd_builder *b, amd_val x, amd_val divisor)
{
    amd_val value = amd_at(divisor, 0), multiplier = amd_at(divisor, 1), shift = amd_at(divisor, 2);
    amd_val quotient = amd_sgpr(b, "quotient"), product = amd_sgpr(b, "product");
    amd(b, s_lshl_b32, quotient, x, 1);
    amd(b, s_mul_hi_u32, quotient, quotient, multiplier);
    amd(b, s_lshr_b32, quotient, quotient, shift);
    amd(b, s_mul_i32, product, quotient, value);
    amd(b, s_sub_u32, x, x, product);
    amd_release(b, product);
    return quotient;
}

/* The fields of a grid_args that has been loaded whole. */
#define GRID(field)                                        \
    amd_slice(grid, offsetof(struct grid_args, field) / 4, \
              sizeof((struct grid_args *)0)->field / 4) /*NOLINT*/

/* Chiplets take blocks in turn, and share no L2 cache. So each gets one stretch of the order. */
static amd_val emit_tile_number(amd_builder *b, amd_val grid)
{
    amd_val chiplet = amd_block_id(0), tile = emit_divide(b, chiplet, GRID(chiplets));
    amd_val before = amd_sgpr(b, "earlier tiles");
    amd(b, s_mul_i32, before, chiplet, GRID(per_chiplet));
    amd(b, s_add_u32, tile, tile, before);
    amd(b, s_min_u32, before, chiplet, GRID(longer_chiplets));
    amd(b, s_add_u32, tile, tile, before);
    amd(b, s_add_u32, tile, tile, GRID(first_tile));
    return tile;
}

static void emit_place_tile(amd_builder *b, amd_val grid, const struct corner *c)
{
    amd_val rest = emit_tile_number(b, grid);
    amd_val batch = emit_divide(b, rest, GRID(order.per_batch));
    amd_add_u64(b, c->batch, GRID(first_batch), batch);
    amd_val band = emit_divide(b, rest, GRID(order.per_band)), rows = GRID(order.last_band_rows);
    amd(b, s_cmp_lt_u32, band, GRID(order.whole_bands));
    for (int i = 0; i < rows.count; i++)
        amd(b, s_cselect_b32, amd_at(rows, i), amd_at(GRID(order.band_rows), i), amd_at(rows, i));
    amd_val col = emit_divide(b, rest, rows);
    amd_copy(b, c->tile[N], col);
    amd(b, s_mul_i32, c->tile[F], band, GRID(order.band_rows.value));
    amd(b, s_add_u32, c->tile[F], c->tile[F], rest);
}

static struct corner emit_corner(amd_builder *b, const int size[AXIS_COUNT])
{
    struct corner c = {.batch = amd_sgprs(b, 2, "batch")};
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        c.tile[axis] = amd_sgpr(b, "tile");
        c.extent[axis] = amd_sgpr(b, "extent");
    }
    AMD_SCOPE (b) {
        amd_val grid = ARG(grid);
        emit_place_tile(b, grid, &c);
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            amd(b, s_cmp_eq_u32, c.tile[axis], amd_at(GRID(last_tile), axis));
            amd(b, s_cselect_b32, c.extent[axis], amd_at(GRID(last_extent), axis), size[axis]);
        }
    }
    return c;
}

/* The kernels */

struct kernel_key lacuna_amd_first_key(const struct kernel_key *key)
{
    struct kernel_key first = *key;
    lacuna_type sums = key->type == LACUNA_I8 ? LACUNA_I32 : LACUNA_F32;
    if (key->tiling.split > 1)
        first.epilogue = (struct epilogue_key){.d = {sums, key->epilogue.d.column_major}};
    first.tiling.split = 1;
    return first;
}

lacuna_status lacuna_amd_generate_matmul(const lacuna_kernel_spec *spec, lacuna_code *code)
{
    struct kernel_key key = lacuna_amd_first_key(spec->config);
    struct shape s;
    const char *refusal = lacuna_amd_shape(&key, &s);
    if (refusal)
        return lacuna_fail(LACUNA_NOT_SUPPORTED, "there is no kernel %s: %s", spec->name, refusal);
    amd_builder *b = lacuna_amd_begin_kernel(spec, key.generation, sizeof(struct matmul_args),
                                             s.finish.lds_bytes);

    struct corner corner = emit_corner(b, s.finish.size);
    struct vector_loads vectors = lacuna_amd_emit_vector_loads(b, &s.finish, &corner);
    amd_val sums = amd_agprs(b, count_sums(&s), "sums");
    AMD_SCOPE (b)
        lacuna_amd_emit_products(b, &s, &corner, sums);

    struct finish f = lacuna_amd_emit_finish_setup(b, &s.finish, &corner, &vectors);
    amd_val part = ARG(part_stride), offset = amd_sgprs(b, 2, "offset of the part");
    amd_mad_u64(b, offset, amd_block_id(1), part, 0);
    amd_add_u64(b, f.d.address, f.d.address, offset);
    lacuna_amd_emit_passes(b, &s, &f, sums);
    return lacuna_amd_finish_kernel(b, spec, code);
}

/* Adds the parts in their order, with several loads in flight. */
static void emit_add_parts(amd_builder *b, const struct finish_shape *shape, int parts,
                           amd_val first, amd_val stride, amd_val sums)
{
    enum { AT_ONCE = 8 };
    amd_val address = amd_vgprs(b, 2, "address");
    amd_val loaded = amd_vgprs(b, (int)min64(parts, AT_ONCE) * sums.count, "parts");
    amd_copy(b, address, first);
    for (int done = 0; done < parts; done += AT_ONCE) {
        int count = (int)min64(parts - done, AT_ONCE);
        for (int i = 0; i < count; i++) {
            lacuna_amd_emit_load_words(b, amd_slice(loaded, i * sums.count, sums.count), address);
            amd_add_u64(b, address, address, stride);
        }
        for (int i = 0; i < count; i++)
            emit_add_sums(b, shape, sums, amd_slice(loaded, i * sums.count, sums.count));
    }
}

lacuna_status lacuna_amd_generate_sum(const lacuna_kernel_spec *spec, lacuna_code *code)
{
    const struct kernel_key *key = spec->config;
    struct finish_shape shape = lacuna_amd_sum_shape(key);
    amd_builder *b =
        lacuna_amd_begin_kernel(spec, key->generation, sizeof(struct matmul_args), shape.lds_bytes);

    struct corner corner = emit_corner(b, shape.size);
    struct vector_loads vectors = lacuna_amd_emit_vector_loads(b, &shape, &corner);
    struct finish f = lacuna_amd_emit_finish_setup(b, &shape, &corner, &vectors);
    struct run_cursor partial = lacuna_amd_emit_run_cursor(b, &shape, &corner, f.start,
                                                           lacuna_amd_first_key(key).epilogue.d,
                                                           offsetof(struct matmul_args, partial));
    amd_val stride = ARG(part_stride), line = amd_sgpr(b, "line");
    AMD_FOR (b, line, 0, f.lines, shape.sweep) {
        struct run run = lacuna_amd_emit_begin_run(b, &f);
        amd_val sums = amd_vgprs(b, shape.run, "sums");
        amd_copy(b, sums, 0);
        amd(b, v_cmp_ne_u32, amd_vcc(b), 0, run.count);
        AMD_WHERE (b, amd_vcc(b))
            emit_add_parts(b, &shape, key->tiling.split, partial.address, stride, sums);
        amd_add_u64(b, partial.address, partial.address, partial.per_sweep);
        lacuna_amd_emit_end_run(b, &f, &run, sums);
    }
    return lacuna_amd_finish_kernel(b, spec, code);
}
