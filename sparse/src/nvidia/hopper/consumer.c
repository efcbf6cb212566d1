/* The consumers: each group multiplies its rows of every stage, then finishes them. */
#include "block.h"

#include "layout.h"

struct consumer {
    const struct block *block;
    ptx_val group, thread;
    ptx_val member; /* the group's place in its team */
    struct cursor ring;
    ptx_val codes;            /* this thread's, in slot 0 */
    ptx_val values, x;        /* descriptors' addresses, in slot 0 */
    ptx_val signals, partner; /* a few lanes each release stages to one sharer's shared memory */
    ptx_vec sums;
};

/* For a tile that starts `skipped` rows into a row of code tiles. */
static ptx_val emit_thread_codes(ptx_builder *b, const struct consumer *c, ptx_val skipped)
{
    const struct hopper_plan *p = c->block->plan;
    ptx_val thread = ptx_mad(b, skipped, WARP / WARP_ROWS, c->thread);
    ptx_val row = ptx_mad(b, c->member, p->blocks, ptx_div(b, thread, GROUP));
    ptx_val tile = ptx_mad(b, row, p->staged[CODES].line_bytes, c->block->smem);
    return ptx_mad(b, ptx_rem(b, thread, GROUP), 4, tile);
}

static struct consumer emit_consumer_state(ptx_builder *b, const struct block *k, ptx_val group)
{
    const struct hopper_plan *p = k->plan;
    struct consumer c = {k, group, .thread = ptx_rem(b, ptx_special(b, "tid.x"), GROUP)};
    c.member = ptx_rem(b, group, p->team);
    c.ring = emit_cursor(b, k, 0);
    c.sums =
        ptx_regs(b, p->key->type == LACUNA_I8 ? PTX_S32 : PTX_F32, p->blocks * k->tiling->cols / 2);

    c.codes = emit_thread_codes(b, &c, ptx_int(0));
    c.x = ptx_div(b, ptx_and(b, k->smem, 0x3FFFF), 16);
    c.values =
        ptx_mad(b, c.member, p->blocks * BLOCK_ROWS * p->staged[VALUES].line_bytes / 16, c.x);

    ptx_val lane = ptx_rem(b, c.thread, WARP);
    c.signals = ptx_lt(b, lane, p->sharers);
    c.partner = k->smem;
    if (p->sharers > 1) {
        ptx_val rank = ptx_mad(b, k->part, p->sharers, ptx_rem(b, lane, p->sharers));
        c.partner = ptx_mapa(b, ptx_shared(k->smem, 0), rank).base;
    }
    return c;
}

static void emit_release(ptx_builder *b, const struct consumer *c, ptx_val stage)
{
    ptx_addr empty = emit_barrier(b, c->partner, c->block->plan->empty_barriers, stage);
    if (c->block->plan->sharers > 1)
        empty.space = PTX_CLUSTER;
    ptx_when(b, c->signals);
    ptx_mbarrier_arrive(b, empty);
}

/* The descriptor of an operand from byte `along` of its line `line` on. */
static ptx_val emit_descriptor(ptx_builder *b, const struct staged *s, ptx_val slot, int line,
                               int along)
{
    int box_bytes = s->lines * s->line_bytes;
    int offset = s->offset + along / s->line_bytes * box_bytes + line * s->line_bytes +
                 along % s->line_bytes;
    uint64_t bits = ptx_wgmma_descriptor(s->line_bytes, box_bytes) + (uint64_t)offset / 16;
    return ptx_join_u64(b, ptx_add(b, slot, (uint32_t)bits), ptx_int((int64_t)(bits >> 32)));
}

/* Codes are stored complemented. Beyond the matrix a tensor copy brings zeros, whose complement
 * is no valid code; the minimum turns those, and nothing of ours, into empty groups. */
static ptx_val emit_load_codes(ptx_builder *b, ptx_addr stored)
{
    return ptx_min(b, ptx_not(b, ptx_ld(b, PTX_U32, stored)), EMPTY_GROUP_CODE * 0x11111111u);
}

/* Waits for the next stage, and starts the MMAs of its first `spans`. */
static void emit_multiply_stage(ptx_builder *b, const struct consumer *c, int half, int spans,
                                bool first)
{
    const struct hopper_plan *p = c->block->plan;
    const struct staged *values = &p->staged[VALUES], *codes = &p->staged[CODES],
                        *x = &p->staged[X];
    int mmas = c->block->tiling->depth / MMA_DEPTH, mma_k = p->stage_k / mmas;
    int block_sums = c->sums.count / p->blocks;
    ptx_val code_slot = ptx_mad(b, c->ring.stage, slot_bytes(codes), c->codes);
    ptx_val value_slot = ptx_mad(b, c->ring.value_slot, slot_bytes(values) / 16, c->values);
    ptx_val x_slot = ptx_mad(b, c->ring.stage, slot_bytes(x) / 16, c->x);
    ptx_addr full = emit_barrier(b, c->block->smem, p->full_barriers, c->ring.stage);
    ptx_mbarrier_wait(b, full, c->ring.phase);
    if (spans == 0)
        return;
    if (p->pieces) /* the feeders' stores need it, but their time is scarcer */
        ptx_fence_proxy_async(b);

    ptx_val meta[MAX_GROUP_BLOCKS][MAX_DEPTH / CODE_TILE];
    for (int tile = 0; tile < p->stage_k / CODE_TILE * spans / p->spans; tile++) {
        for (int m = 0; m < p->blocks; m++) {
            int offset = codes->offset + m * codes->line_bytes + tile * CODE_TILE_BYTES;
            meta[m][tile] = emit_load_codes(b, ptx_shared(code_slot, offset));
        }
    }

    ptx_wgmma_fence(b);
    for (int i = 0; i < mmas * spans / p->spans; i++) {
        ptx_val x_desc = p->transposes_x ? emit_descriptor(b, x, x_slot, i * mma_k, 0)
                                         : emit_descriptor(b, x, x_slot, 0, i * MMA_DEPTH);
        for (int m = 0; m < p->blocks; m++) {
            int along = (half * mmas + i) * MMA_DEPTH / 2;
            ptx_val s_desc = emit_descriptor(b, values, value_slot, m * BLOCK_ROWS, along);
            ptx_wgmma_sp(
                b, .format = format_of(p->key->type),
                .d = ptx_slice(c->sums, m * block_sums, block_sums), .a = s_desc, .b = x_desc,
                .b_transposed = p->transposes_x, .meta = meta[m][i * mma_k / CODE_TILE],
                .selector = i * mma_k % CODE_TILE / 32, .accumulate = ptx_int(!first || i > 0));
        }
    }
    ptx_wgmma_commit_group(b);
}

/* Starts the next stage's MMAs, and frees the present stage once its own have read it. */
static void emit_advance(ptx_builder *b, const struct consumer *c, int next_half)
{
    int halves = c->block->plan->stages_per_step;
    bool lag = c->block->plan->lags;
    ptx_val previous = ptx_var(b, PTX_U32, c->ring.stage);
    emit_next_stage(b, c->block, c->ring, (next_half + 1) % halves);
    if (!lag) {
        ptx_wgmma_wait_group(b, 0);
        emit_release(b, c, previous);
    }
    emit_multiply_stage(b, c, next_half % halves, c->block->plan->spans, false);
    if (lag) {
        ptx_wgmma_wait_group(b, 1);
        emit_release(b, c, previous);
    }
}

/* Two groups that take turns multiply one after the other, so that one's epilogue runs beside the
 * other's MMAs. A group's barrier opens once the other has its last stage. */
enum { TURN_BARRIERS = 4 };

static void emit_wait_turn(ptx_builder *b, const struct consumer *c)
{
    if (c->block->tiling->turns > 1)
        ptx_bar_sync(b, ptx_add(b, c->group, TURN_BARRIERS), 2 * GROUP);
}

static void emit_pass_turn(ptx_builder *b, const struct consumer *c)
{
    if (c->block->tiling->turns > 1)
        ptx_bar_arrive(b, ptx_sub(b, TURN_BARRIERS + 1, c->group), 2 * GROUP);
}

/* One tile's worth of stages, in terms of the rings. */
static struct cursor emit_leap(ptx_builder *b, const struct block *k)
{
    const struct hopper_plan *p = k->plan;
    ptx_val stages = ptx_mul(b, k->steps, p->stages_per_step);
    struct cursor leap = {.stage = ptx_rem(b, stages, p->stages)};
    leap.phase = ptx_rem(b, ptx_div(b, stages, p->stages), 2);
    leap.value_slot = ptx_rem(b, k->steps, p->staged[VALUES].slots);
    return leap;
}

static void emit_skip_tile(ptx_builder *b, const struct consumer *c, struct cursor leap)
{
    const struct hopper_plan *p = c->block->plan;
    ptx_val phase = ptx_xor(b, c->ring.phase, leap.phase);
    ptx_val wraps = emit_move_on(b, c->ring.stage, leap.stage, p->stages);
    ptx_mov(b, c->ring.phase, ptx_selp(b, wraps, ptx_xor(b, phase, 1), phase));
    if (p->stages_per_step > 1)
        emit_move_on(b, c->ring.value_slot, leap.value_slot, p->staged[VALUES].slots);
}

static ptx_val emit_ends_short(ptx_builder *b, const struct block *k)
{
    return ptx_lt(b, k->last_spans, k->plan->spans);
}

/* Runs the whole stages from the second on. A wgmma reads its codes' register as long as it runs,
 * so the loop takes two stages at a time, each with registers of its own. */
static void emit_main_loop(ptx_builder *b, const struct consumer *c)
{
    const struct block *k = c->block;
    ptx_label top = ptx_new_label(b, "stages"), done = ptx_new_label(b, "stages_done");
    ptx_val stages = ptx_mul(b, k->steps, k->plan->stages_per_step);
    ptx_val ends_short = emit_ends_short(b, k);
    ptx_val whole = ptx_selp(b, ends_short, ptx_sub(b, stages, 1), stages);
    ptx_val started = ptx_var(b, PTX_U32, 1);

    ptx_place(b, top);
    ptx_nounroll(b);
    for (int half = 1; half >= 0; half--) {
        ptx_when(b, ptx_eq(b, started, whole));
        ptx_bra(b, done);
        emit_advance(b, c, half);
        ptx_advance(b, started, 1);
    }
    ptx_bra(b, top);
    ptx_place(b, done);
}

/* Starts a last stage that k cuts short, and returns the last whole one. The assembler would
 * serialise MMAs that have branches between them, so each length has code of its own. */
static ptx_val emit_short_stage(ptx_builder *b, const struct consumer *c)
{
    const struct block *k = c->block;
    int last_half = k->plan->stages_per_step - 1;
    ptx_val last_whole = ptx_var(b, PTX_U32, c->ring.stage);
    PTX_IF (b, emit_ends_short(b, k)) {
        emit_next_stage(b, k, c->ring, 0);
        for (int spans = !last_half; spans < k->plan->spans; spans++) {
            PTX_IF (b, ptx_eq(b, k->last_spans, spans))
                emit_multiply_stage(b, c, last_half, spans, false);
        }
    }
    return last_whole;
}

static void emit_wait_sums(ptx_builder *b, const struct consumer *c, ptx_val last_whole)
{
    const struct block *k = c->block;
    ptx_wgmma_wait_group(b, 0);
    emit_release(b, c, last_whole);
    PTX_IF (b, emit_ends_short(b, k))
        emit_release(b, c, c->ring.stage);
    emit_next_stage(b, k, c->ring, k->plan->stages_per_step - 1);
}

static struct share emit_share(ptx_builder *b, const struct consumer *c, ptx_val tile)
{
    const struct hopper_plan *p = c->block->plan;
    struct tile_index corner = emit_corner(b, c->block, tile);
    struct share s = {
        .generation = 90, .blocks = p->blocks, .cols = p->owned_cols, .thread = c->thread};
    ptx_val owner = ptx_rem(b, c->block->part, p->owners);
    s.batch = ptx_cvt(b, PTX_S64, corner.batch);
    s.f = ptx_cvt(b, PTX_S64, ptx_mad(b, c->member, p->blocks * BLOCK_ROWS, corner.row));
    s.n = ptx_cvt(b, PTX_S64, ptx_mad(b, owner, p->owned_cols, corner.col));
    if (p->is_elastic)
        s.f_end = ptx_cvt(b, PTX_S64, ptx_add(b, corner.row, c->block->rows));
    s.barrier = ptx_add(b, c->group, 1);
    s.shared = ptx_add(b, ptx_mad(b, c->group, p->epilogue_bytes, c->block->smem), p->epilogue);
    return s;
}

static void emit_tile(ptx_builder *b, const struct consumer *c, ptx_val tile)
{
    const struct hopper_plan *p = c->block->plan;

    /* A wide tile's MMAs hide the preparations; a narrow one makes them while it waits for data. */
    bool is_wide = c->block->tiling->cols > NARROW_COLS;
    emit_wait_turn(b, c);
    if (is_wide)
        emit_multiply_stage(b, c, 0, p->spans, true);
    struct share share = emit_share(b, c, tile);
    if (p->is_elastic) {
        ptx_val skipped = ptx_rem(b, ptx_cvt(b, PTX_U32, share.f), CODE_TILE);
        ptx_mov(b, c->codes, emit_thread_codes(b, c, skipped));
    }
    struct finisher finisher = lacuna_emit_finisher(b, &p->epilogue_key, &share);
    ptx_griddepcontrol_wait(b);
    struct epilogue_loads loads = lacuna_emit_epilogue_loads(b, &finisher);
    struct factors factors = {0};
    if (!is_wide) {
        emit_multiply_stage(b, c, 0, p->spans, true);
        factors = lacuna_emit_factors(b, &finisher, &loads);
    }

    ptx_comment(b, "main loop");
    emit_main_loop(b, c);
    ptx_val last_whole = emit_short_stage(b, c);
    emit_pass_turn(b, c);

    if (is_wide) { /* only now has it registers for them */
        finisher = lacuna_emit_finisher(b, &p->epilogue_key, &share);
        factors = lacuna_emit_factors(b, &finisher, &loads);
    }
    emit_wait_sums(b, c, last_whole);
    ptx_vec sums = p->inbox_bytes ? lacuna_hopper_emit_exchange(b, c->block, c->sums) : c->sums;
    lacuna_emit_epilogue(b, &finisher, &factors, sums);
}

static void emit_tiles_in_turn(ptx_builder *b, const struct consumer *c)
{
    const struct block *k = c->block;
    struct cursor leap = emit_leap(b, k);
    PTX_IF (b, ptx_eq(b, c->group, 1)) {
        emit_pass_turn(b, c);
        emit_skip_tile(b, c, leap);
    }
    ptx_val first = ptx_mad(b, c->group, k->tile_stride, k->first_tile), tiles = ARG(order.tiles);
    PTX_FOR (b, tile, first, tiles, ptx_mul(b, k->tile_stride, 2)) {
        emit_tile(b, c, tile);
        emit_skip_tile(b, c, leap);
    }
}

void lacuna_hopper_emit_consumer(ptx_builder *b, const struct block *k, ptx_val group)
{
    ptx_comment(b, "consumers");
    struct consumer c = emit_consumer_state(b, k, group);
    if (k->plan->inbox_bytes) { /* an inbox is used once, so each tile has its own cluster */
        emit_tile(b, &c, k->first_tile);
        return;
    }
    if (k->tiling->turns > 1) {
        emit_tiles_in_turn(b, &c);
        return;
    }
    ptx_val tiles = ARG(order.tiles);
    PTX_FOR (b, tile, k->first_tile, tiles, k->tile_stride)
        emit_tile(b, &c, tile);
}
