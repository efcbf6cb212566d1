/* The producer, a thread that keeps the rings full, and the prefetcher, which goes ahead of it. */
#include "block.h"

#include "layout.h"

/* An operand's first box of a tile at k = 0, with its destination in slot 0. */
struct source {
    ptx_box box;
    int k_axis, stage_length; /* the coordinate that follows k, and how far a stage moves it */
    int box_axis, box_length; /* the same from one box to the next */
    ptx_val boxes;            /* that the matrix reaches; the rest are skipped */
    int slices;               /* of a slot, along k */
    ptx_val bytes;            /* that each of them gets, from all the sharers */
};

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
        .slices = staged->boxes,
    };
    ptx_val my_lines = ptx_div(b, lines, staged->sharers);
    s.box = (ptx_box){.at = {ptx_int(0), ptx_mad(b, sharer, my_lines, start)}};
    ptx_val whole = emit_map(b, (int)which),
            shorter = emit_map(b, which == X ? LAST_X_MAP : LAST_VALUES_MAP);
    s.box.map = ptx_selp(b, ptx_gt(b, ptx_add(b, s.box.at[1], my_lines), size), shorter, whole);
    ptx_val has_lines = ptx_lt(b, s.box.at[1], size);
    s.boxes = ptx_selp(b, has_lines, ptx_var(b, PTX_U32, staged->boxes), 0);
    ptx_val left = ptx_sub(b, size, ptx_min(b, start, size));
    s.bytes = ptx_mul(b, ptx_min(b, left, lines), staged->line_bytes);
    return s;
}

static void emit_end_boxes_at(ptx_builder *b, const struct staged *staged, struct source *s,
                              ptx_val edge)
{
    ptx_val left = ptx_sub(b, edge, ptx_min(b, s->box.at[s->box_axis], edge));
    ptx_val boxes = ptx_div(b, ptx_add(b, left, s->box_length - 1), s->box_length);
    s->boxes = ptx_min(b, boxes, staged->boxes);
    s->bytes = ptx_mul(b, s->boxes, staged->lines * staged->line_bytes);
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
        .boxes = ptx_int(1),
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
    ptx_val size = which == X ? ARG(n) : ARG(f);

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

/* A thread that copies the operands before `end`. */
struct copier {
    const struct block *block;
    enum operand end;
    struct source sources[OPERAND_COUNT];
    struct cursor ring;
};

static void emit_sources(ptx_builder *b, struct copier *c, ptx_val tile)
{
    struct tile_index corner = emit_corner(b, c->block, tile);
    for (enum operand i = 0; i < c->end; i++)
        c->sources[i] = emit_source(b, c->block, i, corner);
}

/* A stage of the block's part of k. */
struct portion {
    ptx_val step;
    int half;
    ptx_val spans;           /* that k reaches */
    const struct cursor *to; /* NULL for a prefetch */
};

/* A step's values all come with its first stage. */
static enum operand first_operand(int half)
{
    return half == 0 ? VALUES : CODES;
}

static ptx_val emit_slices_reached(ptx_builder *b, const struct block *k, const struct source *s,
                                   struct portion p)
{
    int spans_per_slice = k->plan->spans / s->slices;
    if (s->slices == 1 && k->plan->stages_per_step == 1) /* then no stage is empty */
        return ptx_int(1);
    return ptx_div(b, ptx_add(b, p.spans, spans_per_slice - 1), spans_per_slice);
}

static void emit_copies(ptx_builder *b, const struct block *k, enum operand which,
                        const struct source *s, struct portion p)
{
    const struct staged *staged = &k->plan->staged[which];
    void (*copy)(ptx_builder *, const ptx_box *) = p.to ? ptx_tensor_load : ptx_tensor_prefetch;
    ptx_box box = s->box;
    ptx_val stage = ptx_mad(b, ptx_add(b, k->first_step, p.step), k->plan->stages_per_step, p.half);
    box.at[s->k_axis] = ptx_mad(b, stage, s->stage_length, box.at[s->k_axis]);
    if (p.to) {
        box.shared.base = ptx_mad(b, slot_of(*p.to, which), slot_bytes(staged), box.shared.base);
        box.barrier = emit_barrier(b, k->smem, k->plan->full_barriers, p.to->stage);
    }
    ptx_val slices = emit_slices_reached(b, k, s, p);
    ptx_val boxes = ptx_min(b, s->boxes, ptx_mul(b, slices, staged->boxes / s->slices));
    for (int i = 0; i < staged->boxes; i++) {
        PTX_IF (b, ptx_gt(b, boxes, i))
            copy(b, &box);
        box.at[s->box_axis] = ptx_add(b, box.at[s->box_axis], s->box_length);
        box.shared.offset += staged->lines * staged->line_bytes;
    }
}

/* S that is read once should leave the L2 cache first. Anything else gets no hint at all, not even
 * a neutral one: only requests without one are merged with other multiprocessors' on their way. */
static void emit_with_hint(ptx_builder *b, const struct copier *c,
                           void (*emit_loop)(ptx_builder *, const struct copier *))
{
    ptx_val streams = ptx_ne(b, ARG(streams_s), 0);
    PTX_IF (b, streams) {
        struct copier hinted = *c;
        ptx_val policy = ptx_createpolicy(b, "evict_first");
        hinted.sources[VALUES].box.policy = hinted.sources[CODES].box.policy = policy;
        emit_loop(b, &hinted);
    }
    PTX_UNLESS (b, streams)
        emit_loop(b, c);
}

static void emit_prefetch_steps(ptx_builder *b, const struct copier *c)
{
    const struct block *k = c->block;
    ptx_val steps = ptx_min(b, k->steps, ARG(prefetch_steps));
    PTX_FOR (b, step, 0, steps, 1) {
        for (int half = 0; half < k->plan->stages_per_step; half++) {
            struct portion p = {step, half, .spans = ptx_int(k->plan->spans)};
            for (enum operand i = first_operand(half); i < c->end; i++)
                emit_copies(b, k, i, &c->sources[i], p);
        }
    }
}

/* The previous kernel may still be writing any operand, so until it ends we only prefetch. That
 * keeps memory busy between two kernels, which is most of what a small n can gain. The blocks of
 * the first column do it for all: asking again for a line on its way only slows the cache. */
void lacuna_hopper_emit_prefetcher(ptx_builder *b, const struct block *k)
{
    ptx_comment(b, "prefetcher");
    struct copier c = {k, .end = X};
    emit_sources(b, &c, k->first_tile);
    ptx_val col = emit_corner(b, k, k->first_tile).col;
    PTX_IF (b, ptx_lt(b, col, k->tiling->cols * k->tiling->share_s))
        emit_with_hint(b, &c, emit_prefetch_steps);
}

static void emit_wait_empty(ptx_builder *b, const struct block *k, struct cursor ring)
{
    ptx_mbarrier_wait(b, emit_barrier(b, k->smem, k->plan->empty_barriers, ring.stage), ring.phase);
}

static void emit_fill_stage(ptx_builder *b, const struct copier *c, ptx_val step, int half)
{
    const struct block *k = c->block;
    struct portion p = {step, half, ptx_int(k->plan->spans), &c->ring};
    if (half == k->plan->stages_per_step - 1)
        p.spans = ptx_selp(b, ptx_eq(b, ptx_add(b, step, 1), k->steps), k->last_spans, p.spans);
    enum operand first = first_operand(half);
    ptx_val bytes = ptx_var(b, PTX_U32, 0);
    for (const struct source *s = c->sources + first; s < c->sources + c->end; s++)
        bytes = ptx_mad(b, emit_slices_reached(b, k, s, p), s->bytes, bytes);

    emit_wait_empty(b, k, c->ring);
    ptx_addr full = emit_barrier(b, k->smem, k->plan->full_barriers, c->ring.stage);
    ptx_mbarrier_arrive_expect_tx(b, full, bytes);
    for (enum operand i = first; i < c->end; i++)
        emit_copies(b, k, i, &c->sources[i], p);
    emit_next_stage(b, k, c->ring, half);
}

static void emit_fill_steps(ptx_builder *b, const struct copier *c)
{
    PTX_FOR (b, step, 0, c->block->steps, 1) {
        for (int half = 0; half < c->block->plan->stages_per_step; half++)
            emit_fill_stage(b, c, step, half);
    }
}

void lacuna_hopper_emit_producer(ptx_builder *b, const struct block *k)
{
    const struct hopper_plan *p = k->plan;
    ptx_comment(b, "producer");
    struct copier c = {k, .end = p->pieces ? X : OPERAND_COUNT};
    c.ring = emit_cursor(b, k, 1); /* the phase before the first counts as complete */

    /* Every block has a first tile, and testing for it would delay the first copy. */
    ptx_val tile = ptx_var(b, PTX_U32, k->first_tile);
    ptx_label top = ptx_new_label(b, "tiles");
    ptx_place(b, top);
    ptx_nounroll(b);
    emit_sources(b, &c, tile);
    PTX_IF (b, ptx_eq(b, tile, k->first_tile)) {
        emit_await_barriers(b, p);
        ptx_griddepcontrol_wait(b);
    }
    emit_with_hint(b, &c, emit_fill_steps);
    ptx_advance(b, tile, k->tile_stride);
    ptx_when(b, ptx_lt(b, tile, ARG(order.tiles)));
    ptx_bra(b, top);

    /* Any sooner, and the next kernel's prefetches would only compete with our copies. */
    ptx_griddepcontrol_launch_dependents(b);

    /* Other blocks arrive on our barriers, so we must outlive their last arrival. */
    if (p->sharers > 1) {
        PTX_FOR (b, drain, 0, p->stages, 1) {
            emit_wait_empty(b, k, c.ring);
            emit_next_stage(b, k, c.ring, 0);
        }
    }
}
