/* The producer: one thread keeps the rings full. */
#include "block.h"

#include "layout.h"

/* An operand's first box of a tile at k = 0, with its destination in slot 0. */
struct source {
    ptx_box box;
    int k_axis, stage_length; /* the coordinate that follows k, and how far a stage moves it */
    int box_axis, box_length; /* the same from one box to the next */
    int edge_axis;
    ptx_val edge;  /* optional: boxes that start there or beyond are skipped */
    int slices;    /* of a slot, along k */
    ptx_val bytes; /* that each of them gets, from all the sharers */
};

static ptx_val emit_map(ptx_builder *b, int map)
{
    size_t maps = offsetof(struct hopper_args, maps);
    return ptx_param_address(b, maps + (size_t)map * sizeof(lacuna_tensor_map));
}

/* A copy is slower to fill a line with zeros than to fetch it. So we skip what lies beyond the
 * matrices, and leave stale bytes there: they reach no MMA, or only sums that are never stored. */

/* Values, or K-contiguous X: `lines` rows or columns from `start` on, of the `size` there are. */
static struct source emit_line_source(ptx_builder *b, const struct block *k, enum operand which,
                                      ptx_val start, ptx_val lines, ptx_val size, ptx_val sharer)
{
    const struct staged *staged = &k->plan->staged[which];
    struct source s = {
        .stage_length = which == X ? k->plan->stage_k : k->plan->stage_k / 2,
        .box_length = staged->line_bytes / bytes_of(k->plan->key->type),
        .edge_axis = 1,
        .edge = size,
        .slices = staged->boxes,
    };
    ptx_val my_lines = ptx_div(b, lines, staged->sharers);
    s.box = (ptx_box){.at = {ptx_int(0), ptx_mad(b, sharer, my_lines, start)}};
    ptx_val whole = emit_map(b, (int)which),
            shorter = emit_map(b, which == X ? LAST_X_MAP : LAST_VALUES_MAP);
    s.box.map = ptx_selp(b, ptx_gt(b, ptx_add(b, s.box.at[1], my_lines), size), shorter, whole);
    ptx_val left = ptx_sub(b, size, ptx_min(b, start, size));
    s.bytes = ptx_mul(b, ptx_min(b, left, lines), staged->line_bytes);
    return s;
}

static void emit_end_boxes_at(ptx_builder *b, const struct staged *staged, struct source *s,
                              ptx_val edge)
{
    s->edge = edge;
    s->edge_axis = s->box_axis;
    ptx_val left = ptx_sub(b, edge, ptx_min(b, s->box.at[s->box_axis], edge));
    ptx_val boxes = ptx_div(b, ptx_add(b, left, s->box_length - 1), s->box_length);
    s->bytes = ptx_mul(b, ptx_min(b, boxes, staged->boxes), staged->lines * staged->line_bytes);
}

static struct source emit_n_major_source(ptx_builder *b, const struct block *k, ptx_val col,
                                         ptx_val n, ptx_val line)
{
    const struct staged *staged = &k->plan->staged[X];
    struct source s = {
        .box = {.map = emit_map(b, X), .at = {col, line}},
        .k_axis = 1,
        .stage_length = k->plan->stage_k,
        .slices = 1,
        .box_length = staged->line_bytes / bytes_of(k->plan->key->type),
    };
    emit_end_boxes_at(b, staged, &s, n);
    return s;
}

static struct source emit_code_source(ptx_builder *b, const struct block *k, ptx_val row, ptx_val f,
                                      ptx_val line)
{
    const struct staged *staged = &k->plan->staged[CODES];
    ptx_val tile_row = ptx_add(b, ptx_div(b, row, CODE_TILE), line);
    struct source s = {
        .box = {.map = emit_map(b, CODES), .at = {ptx_int(0), ptx_int(0), tile_row}},
        .k_axis = 1,
        .stage_length = k->plan->stage_k / CODE_TILE,
        .box_axis = 2,
        .box_length = 1,
        .slices = 1,
        .bytes = ptx_int(slot_bytes(staged)),
    };
    if (k->plan->is_elastic) {
        ptx_val end = ptx_min(b, ptx_add(b, row, k->rows), f);
        emit_end_boxes_at(b, staged, &s, ptx_div(b, ptx_add(b, end, CODE_TILE - 1), CODE_TILE));
    }
    return s;
}

static struct source emit_source(ptx_builder *b, const struct block *k, enum operand which,
                                 struct tile_index corner)
{
    const struct staged *staged = &k->plan->staged[which];
    ptx_val sharer = which == X ? k->row : k->col;
    ptx_val line = ptx_mul(b, sharer, staged->lines / staged->sharers);
    ptx_val size = ptx_cvt(b, PTX_U32, which == X ? ARG(epilogue.n) : ARG(epilogue.f));

    struct source s;
    if (which == CODES)
        s = emit_code_source(b, k, corner.row, size, line);
    else if (which == VALUES)
        s = emit_line_source(b, k, VALUES, corner.row, k->rows, size, sharer);
    else if (k->plan->transposes_x)
        s = emit_n_major_source(b, k, corner.col, size, line);
    else
        s = emit_line_source(b, k, X, corner.col, ptx_int(k->tiling->cols), size, sharer);
    ptx_val last_batch = which == X ? ARG(last_x_batch) : ARG(last_s_batch);
    s.box.at[which == CODES ? 3 : 2] = ptx_min(b, corner.batch, last_batch);
    s.box.shared = ptx_shared(ptx_mad(b, line, staged->line_bytes, k->smem), staged->offset);

    if (staged->sharers > 1) {
        int rank_step = which == X ? 1 : k->tiling->share_x, ranks = 0;
        for (int i = 0; i < staged->sharers; i++)
            ranks |= 1 << i * rank_step;
        ptx_val lowest = ptx_sub(b, k->rank, ptx_mul(b, sharer, rank_step));
        s.box.multicast = ptx_cvt(b, PTX_U16, ptx_shl(b, ranks, lowest));
    }
    return s;
}

/* X is the last of them, unless the feeders bring it. */
static enum operand copied_operands(const struct block *k)
{
    return k->plan->pieces ? X : OPERAND_COUNT;
}

static void emit_sources(ptx_builder *b, const struct block *k, ptx_val tile,
                         struct source *sources)
{
    struct tile_index corner = emit_corner(b, k, tile);
    for (enum operand i = 0; i < copied_operands(k); i++)
        sources[i] = emit_source(b, k, i, corner);
}

/* A stage of the block's part of k. */
struct portion {
    ptx_val step;
    int half;
    ptx_val spans;           /* that k reaches */
    const struct cursor *to; /* NULL for a prefetch */
};

static ptx_val emit_slices_reached(ptx_builder *b, const struct block *k, const struct source *s,
                                   struct portion p)
{
    int spans_per_slice = k->plan->spans / s->slices;
    return ptx_div(b, ptx_add(b, p.spans, spans_per_slice - 1), spans_per_slice);
}

static void emit_copies(ptx_builder *b, const struct block *k, enum operand which,
                        const struct source *s, struct portion p)
{
    const struct staged *staged = &k->plan->staged[which];
    if (which == VALUES && p.half > 0)
        return;
    void (*copy)(ptx_builder *, const ptx_box *) = p.to ? ptx_tensor_load : ptx_tensor_prefetch;
    ptx_box box = s->box;
    ptx_val stage = ptx_mad(b, ptx_add(b, k->first_step, p.step), k->plan->stages_per_step, p.half);
    box.at[s->k_axis] = ptx_mad(b, stage, s->stage_length, box.at[s->k_axis]);
    if (p.to) {
        box.shared.base = ptx_mad(b, slot_of(*p.to, which), slot_bytes(staged), box.shared.base);
        box.barrier = emit_barrier(b, k->smem, k->plan->full_barriers, p.to->stage);
    }
    ptx_val slices = emit_slices_reached(b, k, s, p);
    for (int i = 0; i < staged->boxes; i++) {
        ptx_val is_inside = ptx_gt(b, slices, i * s->slices / staged->boxes);
        if (s->edge.type)
            is_inside = ptx_and(b, is_inside, ptx_lt(b, box.at[s->edge_axis], s->edge));
        PTX_IF (b, is_inside)
            copy(b, &box);
        box.at[s->box_axis] = ptx_add(b, box.at[s->box_axis], s->box_length);
        box.shared.offset += staged->lines * staged->line_bytes;
    }
}

/* S that is read once should leave the L2 cache first. Anything else gets no hint at all, not even
 * a neutral one: only requests without one are merged with other multiprocessors' on their way. */
static void emit_s_copies(ptx_builder *b, const struct block *k, const struct source *sources,
                          struct portion p)
{
    ptx_val streams = ptx_ne(b, ARG(streams_s), 0);
    PTX_IF (b, streams) {
        for (enum operand i = VALUES; i <= CODES; i++) {
            struct source hinted = sources[i];
            hinted.box.policy = ptx_createpolicy(b, "evict_first");
            emit_copies(b, k, i, &hinted, p);
        }
    }
    PTX_UNLESS (b, streams) {
        for (enum operand i = VALUES; i <= CODES; i++)
            emit_copies(b, k, i, &sources[i], p);
    }
}

/* The previous kernel may still be writing any operand, so until it ends we only prefetch. That
 * keeps memory busy between two kernels, which is most of what a small n can gain. */
static void emit_early_prefetch(ptx_builder *b, const struct block *k)
{
    struct source sources[OPERAND_COUNT];
    emit_sources(b, k, k->first_tile, sources);
    for (enum operand i = 0; i < copied_operands(k); i++)
        ptx_prefetch_tensormap(b, sources[i].box.map);
    ptx_val steps = ptx_min(b, k->steps, ARG(prefetch_steps));
    PTX_FOR (b, prefetch, 0, steps, 1) {
        for (int half = 0; half < k->plan->stages_per_step; half++) {
            struct portion p = {prefetch, half, .spans = ptx_int(k->plan->spans)};
            emit_s_copies(b, k, sources, p);
        }
    }
}

static void emit_wait_empty(ptx_builder *b, const struct block *k, struct cursor ring)
{
    ptx_mbarrier_wait(b, emit_barrier(b, k->smem, k->plan->empty_barriers, ring.stage), ring.phase);
}

static void emit_fill_stage(ptx_builder *b, const struct block *k, const struct source *sources,
                            struct cursor ring, ptx_val step, int half)
{
    struct portion p = {step, half, ptx_int(k->plan->spans), &ring};
    if (half == k->plan->stages_per_step - 1)
        p.spans = ptx_selp(b, ptx_eq(b, ptx_add(b, step, 1), k->steps), k->last_spans, p.spans);
    ptx_val bytes = ptx_var(b, PTX_U32, 0);
    for (enum operand i = half == 0 ? VALUES : CODES; i < copied_operands(k); i++)
        bytes = ptx_mad(b, emit_slices_reached(b, k, &sources[i], p), sources[i].bytes, bytes);
    emit_wait_empty(b, k, ring);
    ptx_addr full = emit_barrier(b, k->smem, k->plan->full_barriers, ring.stage);
    ptx_mbarrier_arrive_expect_tx(b, full, bytes);
    emit_s_copies(b, k, sources, p);
    if (!k->plan->pieces)
        emit_copies(b, k, X, &sources[X], p);
    emit_next_stage(b, k, ring, half);
}

void lacuna_hopper_emit_producer(ptx_builder *b, const struct block *k)
{
    const struct hopper_plan *p = k->plan;
    ptx_comment(b, "producer");
    emit_early_prefetch(b, k);

    struct cursor ring = emit_cursor(b, k, 1); /* the phase before the first counts as complete */
    ptx_val tiles = ARG(order.tiles);
    PTX_FOR (b, tile, k->first_tile, tiles, k->tile_stride) {
        struct source sources[OPERAND_COUNT];
        emit_sources(b, k, tile, sources);
        ptx_griddepcontrol_wait(b);
        PTX_FOR (b, step, 0, k->steps, 1) {
            for (int half = 0; half < p->stages_per_step; half++)
                emit_fill_stage(b, k, sources, ring, step, half);
        }
    }

    /* Any sooner, and the next kernel's prefetches would only compete with our copies. */
    ptx_griddepcontrol_launch_dependents(b);

    /* Other blocks arrive on our barriers, so we must outlive their last arrival. */
    if (p->sharers > 1) {
        PTX_FOR (b, drain, 0, p->stages, 1) {
            emit_wait_empty(b, k, ring);
            emit_next_stage(b, k, ring, 0);
        }
    }
}
