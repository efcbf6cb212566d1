/* What the parts of the Hopper kernel share: a block's place, and the ring between them. */
#ifndef LACUNA_NVIDIA_HOPPER_BLOCK_H
#define LACUNA_NVIDIA_HOPPER_BLOCK_H

#include "hopper.h"

#define ARG(field) ptx_arg(b, struct hopper_args, field)

/* A block's rank in its cluster is (part, col, row), the last fastest: blocks that differ in `row`
 * share X, those that differ in `col` share S, and `part` splits k. */
struct block {
    const struct hopper_plan *plan;
    const struct tiling *tiling;
    ptx_val smem;
    ptx_val rank, row, col, part;
    ptx_val rows;                          /* of a tile */
    ptx_val first_step, steps, last_spans; /* of its part of k */
    ptx_val first_tile, tile_stride;
};

/* The corner of this block's part of a cluster's tile. */
static inline struct tile_index emit_corner(ptx_builder *b, const struct block *k, ptx_val tile)
{
    struct tile_index at = lacuna_emit_tile_index(b, offsetof(struct hopper_args, order), tile);
    at.row = ptx_mul(b, ptx_mad(b, at.row, k->tiling->share_x, k->row), k->rows);
    at.col = ptx_mul(b, ptx_mad(b, at.col, k->tiling->share_s, k->col), k->tiling->cols);
    return at;
}

/* A stage's full barrier counts the bytes and feeders that arrive. Its empty barrier counts the
 * consumer warps of every block that the stage's copies may reach. */
struct cursor {
    ptx_val stage, phase;
    ptx_val value_slot;
};

static inline struct cursor emit_cursor(ptx_builder *b, const struct block *k, int phase)
{
    struct cursor c = {.stage = ptx_var(b, PTX_U32, 0)};
    c.phase = ptx_var(b, PTX_U32, phase);
    c.value_slot = k->plan->stages_per_step > 1 ? ptx_var(b, PTX_U32, 0) : c.stage;
    return c;
}

static inline ptx_val slot_of(struct cursor c, enum operand which)
{
    return which == VALUES ? c.value_slot : c.stage;
}

/* By fewer than `slots`. Returns whether it wrapped. */
static inline ptx_val emit_move_on(ptx_builder *b, ptx_val slot, ptx_val by, int slots)
{
    ptx_advance(b, slot, by);
    ptx_val wraps = ptx_ge(b, slot, slots);
    ptx_mov(b, slot, ptx_selp(b, wraps, ptx_sub(b, slot, slots), slot));
    return wraps;
}

/* `half` is the present stage's place in its step. */
static inline void emit_next_stage(ptx_builder *b, const struct block *k, struct cursor c, int half)
{
    ptx_val wraps = emit_move_on(b, c.stage, ptx_int(1), k->plan->stages);
    ptx_mov(b, c.phase, ptx_selp(b, wraps, ptx_xor(b, c.phase, 1), c.phase));
    if (half == 1)
        emit_move_on(b, c.value_slot, ptx_int(1), k->plan->staged[VALUES].slots);
}

static inline ptx_addr emit_barrier(ptx_builder *b, ptx_val smem, int barriers, ptx_val stage)
{
    return ptx_shared(ptx_mad(b, stage, BARRIER_BYTES, smem), barriers);
}

/* Blocks that touch each other's barriers must hear that those are set up. Every thread arrives at
 * its start, and waits once: with multicast before its work, else before an exchange or its end. An
 * inbox that takes over the ring has a later cluster barrier anyway. */
static inline bool waits_for_cluster_late(const struct hopper_plan *p)
{
    return p->sharers == 1 && p->inbox;
}

/* Each role that uses the block's barriers waits here first. */
static inline void emit_await_barriers(ptx_builder *b, const struct hopper_plan *p)
{
    if (p->sharers > 1)
        ptx_cluster_wait(b);
    else
        ptx_bar_sync(b, 0, p->key->tiling.groups * GROUP + (p->pieces ? 1 + FEEDERS : 1) * WARP);
}

static inline ptx_val emit_map(ptx_builder *b, int map)
{
    size_t maps = offsetof(struct hopper_args, maps);
    return ptx_param_address(b, maps + (size_t)map * sizeof(lacuna_tensor_map));
}

/* One thread each. */
void lacuna_hopper_emit_producer(ptx_builder *b, const struct block *k);
void lacuna_hopper_emit_prefetcher(ptx_builder *b, const struct block *k);

/* The threads of one of the FEEDERS warps. */
void lacuna_hopper_emit_feeder(ptx_builder *b, const struct block *k, ptx_val warp);

/* The threads of one group. */
void lacuna_hopper_emit_consumer(ptx_builder *b, const struct block *k, ptx_val group);

/* With split k, all consumers: returns the whole sums of the columns that the block owns. The
 * threads of a block that owns none exit. */
ptx_vec lacuna_hopper_emit_exchange(ptx_builder *b, const struct block *k, ptx_vec sums);

#endif
