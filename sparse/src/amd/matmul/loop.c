/* The main loop. LDS holds one stage and so do the fragments, yet nothing waits: while the middle
 * two quadrants are multiplied, both halves of the fragments are in registers, and LDS is free to
 * take the next stage.
 *
 *     products   | early x early | early x late | late x early |  late x late  |
 *     LDS        | read late     |  write the next stage       | read its early |
 *     memory     |               |  load one further ahead     |               |
 *
 * A direct X skips LDS. Each half is taken from its loads in place of being read, and those loads
 * then start again:
 *
 *     X          | take late     | load late    |              | take and load early |
 *     LDS, for S | read late     |              | write next   | read its early      |
 */
#include "feed.h"
#include "layout.h"

struct loop {
    const struct shape *s;
    struct feed feeds[OPERAND_COUNT];
    struct pacer pacer;
    amd_val later; /* SGPR: how many plain stages follow the current one */
};

/* LDS to fragments */

static bool is_read(const struct shape *s, const struct tile *t, int fragment)
{
    return fragment >= direct_fragments(s, t);
}

static int count_reads(const struct shape *s, enum half half)
{
    int reads = 0;
    for (const struct tile *t = s->tiles; t < s->tiles + OPERAND_COUNT; t++)
        for (int i = first_fragment(s, t->axis, half); i < first_fragment(s, t->axis, half + 1);
             i += 1 + t->reads_pairs)
            reads += is_read(s, t, i) * s->steps * t->reads;
    return reads;
}

static void emit_read_side(amd_builder *b, struct loop *l, int axis, int step, enum half half)
{
    for (int i = first_fragment(l->s, axis, half); i < first_fragment(l->s, axis, half + 1); i++)
        for (const struct feed *f = l->feeds; f < l->feeds + OPERAND_COUNT; f++)
            if (f->tile->axis == axis && is_read(l->s, f->tile, i))
                lacuna_amd_emit_read(b, f, step, i, &l->pacer);
}

/* In the order of their first use. */
static void emit_read_half(amd_builder *b, struct loop *l, enum half half)
{
    for (int step = 0; step < l->s->steps; step++) {
        emit_read_side(b, l, half == EARLY ? F : N, step, half);
        emit_read_side(b, l, half == EARLY ? N : F, step, half);
    }
}

/* Memory to LDS */

/* Each operand moves on to the stage after those in its sets, if there is one. Loads past the end
 * thus repeat the last stage, and the loop needs no code of its own to drain. */
static void emit_advance(amd_builder *b, struct loop *l)
{
    amd_val steps = amd_sgprs(b, OPERAND_COUNT, "steps");
    for (int i = 0; i < OPERAND_COUNT; i++) {
        int sets = l->s->tiles[i].sets;
        if (i == 0 || sets != l->s->tiles[i - 1].sets) {
            amd(b, s_cmp_gt_i32, l->later, sets);
            pace(&l->pacer);
        }
        amd(b, s_cselect_b32, amd_at(steps, i), amd_at(l->feeds[i].stage_stride, 0), 0);
        pace(&l->pacer);
    }
    for (int i = 0; i < OPERAND_COUNT; i++) {
        amd_val low = amd_at(l->feeds[i].pointer, 0), high = amd_at(l->feeds[i].pointer, 1);
        amd(b, s_add_u32, low, low, amd_at(steps, i));
        pace(&l->pacer);
        amd(b, s_addc_u32, high, high, 0);
        pace(&l->pacer);
    }
    amd_release(b, steps);
}

/* A barrier has a wait before it. A turn ends with a count, a branch and a wait. */
enum { ADVANCE_BEATS = 1 + 3 * OPERAND_COUNT, BARRIER_BEATS = 2, TURN_BEATS = 3 };
enum { SHADOWED = 3 }; /* the instructions that can issue while a product runs */

static int products_to_hide(int beats)
{
    return (int)ceil_div(beats, SHADOWED);
}

/* How many of the operands go through LDS. */
static int shared_operands(const struct shape *s)
{
    return s->tiles[X].direct ? X : OPERAND_COUNT;
}

/* For the operands from `first` up to `end`. */
static void emit_stashes(amd_builder *b, struct loop *l, int set, int first, int end)
{
    for (const struct feed *f = l->feeds + first; f < l->feeds + end; f++)
        for (int piece = 0; piece < f->tile->pieces; piece++)
            lacuna_amd_emit_stash(b, f, set, piece, &l->pacer);
}

/* When a piece's registers are loaded again. */
enum moment { AFTER_STASH, AFTER_EARLY_TAKE, AFTER_LATE_TAKE };

/* A transposed piece of a direct X has rows of both halves. */
static enum moment reload_moment(const struct tile *t, int piece)
{
    if (!t->direct || t->axis == F)
        return AFTER_STASH;
    return t->transposed || piece >= t->pieces / 2 ? AFTER_LATE_TAKE : AFTER_EARLY_TAKE;
}

static int count_reloads(const struct shape *s, enum moment moment)
{
    int loads = 0;
    for (const struct tile *t = s->tiles; t < s->tiles + OPERAND_COUNT; t++)
        for (int piece = 0; piece < t->pieces; piece++)
            loads += (reload_moment(t, piece) == moment) * t->piece_loads;
    return loads;
}

/* Loads finish in order, so the codes need no wait of their own if they go before the values. */
static const int load_order[OPERAND_COUNT] = {CODES, VALUES, X};

static void emit_reloads(amd_builder *b, struct loop *l, int set, enum moment moment)
{
    for (int i = 0; i < OPERAND_COUNT; i++) {
        const struct feed *f = &l->feeds[load_order[i]];
        for (int piece = 0; piece < f->tile->pieces; piece++)
            if (reload_moment(f->tile, piece) == moment)
                lacuna_amd_emit_load(b, f, set, piece, &l->pacer);
    }
}

static int refill_beats(const struct shape *s)
{
    int beats = count_reloads(s, AFTER_STASH) + BARRIER_BEATS;
    for (const struct tile *t = s->tiles; t < s->tiles + shared_operands(s); t++)
        beats += t->pieces * lacuna_amd_stash_beats(t);
    return beats;
}

/* Between two barriers, LDS takes the stage that `set` holds, during the products up to `end`. The
 * loads cover the last write. */
static void emit_refill(amd_builder *b, struct loop *l, int set, int end)
{
    struct pacer *p = &l->pacer;
    int beats = refill_beats(l->s);
    int wanted = (int)max64(p->done + products_to_hide(beats), p->count * 11 / 16);

    amd_barrier(b);
    multiply_during(p, (int)min64(wanted, end), beats);
    emit_stashes(b, l, set, 0, shared_operands(l->s));
    emit_reloads(b, l, set, AFTER_STASH);
    lacuna_amd_multiply_until(p, end);
    amd_barrier(b);
}

/* One stage */

/* `set` holds the next stage. Each burst of LDS accesses ends a little before its barrier or its
 * first use, so that products cover its latency. */
static void emit_plain_stage(amd_builder *b, struct loop *l, int set)
{
    struct pacer *p = &l->pacer;
    multiply_during(p, p->count * 3 / 16, count_reads(l->s, LATE));
    emit_read_half(b, l, LATE);
    multiply_during(p, p->count * 5 / 16, ADVANCE_BEATS);
    emit_advance(b, l);
    emit_refill(b, l, set, p->last_quadrant);
    multiply_during(p, p->count * 15 / 16, count_reads(l->s, EARLY));
    emit_read_half(b, l, EARLY);
}

static void emit_early_x(amd_builder *b, struct loop *l, int set)
{
    lacuna_amd_emit_take(b, &l->feeds[X], set, EARLY, &l->pacer);
    emit_reloads(b, l, set, AFTER_EARLY_TAKE);
}

/* One wait for all of S's early reads leaves more room than one before each product. */
static void emit_wait_for_early_s(amd_builder *b, const struct loop *l)
{
    int last = first_fragment(l->s, F, LATE) - 1;
    amd_wait(b, lacuna_amd_fragment(&l->pacer, CODES, l->s->steps - 1, last));
}

/* The same with a direct X. Its late half must be taken within the first quadrant. The refill has
 * the third, and borrows from its neighbours what it lacks and they can spare. */
static void emit_direct_stage(amd_builder *b, struct loop *l, int set)
{
    struct pacer *p = &l->pacer;
    const struct shape *s = l->s;
    int current = (set + s->stages - 1) % s->stages, take = lacuna_amd_take_beats(&s->tiles[X]);
    int rest =
        count_reads(s, LATE) + count_reloads(s, AFTER_LATE_TAKE) + ADVANCE_BEATS + BARRIER_BEATS;
    int opening = take + (int)max64(take, rest);
    int closing = count_reads(s, EARLY) + take + count_reloads(s, AFTER_EARLY_TAKE) + TURN_BEATS;
    int refill = products_to_hide(refill_beats(s)), middle = p->count / 2;
    int end = (int)max64(min64(middle + refill, p->count - closing / SHADOWED), p->last_quadrant);
    int start = (int)min64(max64(end - refill, opening / SHADOWED), middle);

    if (s->tiles[X].transposed)
        emit_wait_for_early_s(b, l);
    multiply_during(p, start, opening);
    lacuna_amd_emit_take(b, &l->feeds[X], current, LATE, p);
    emit_read_half(b, l, LATE);
    emit_reloads(b, l, current, AFTER_LATE_TAKE);
    emit_advance(b, l);
    lacuna_amd_multiply_until(p, start);

    emit_refill(b, l, set, end);
    multiply_during(p, p->count, closing);
    emit_read_half(b, l, EARLY);
    emit_early_x(b, l, set);
}

/* Sets SCC, as a borrow, after the last stage. */
static void emit_turn(amd_builder *b, struct loop *l, int set)
{
    struct pacer *p = &l->pacer;
    p->done = 0;
    (l->s->tiles[X].direct ? emit_direct_stage : emit_plain_stage)(b, l, set);
    multiply_during(p, p->count, 1);
    amd(b, s_sub_u32, l->later, l->later, 1);
    pace(p);
}

int lacuna_amd_stage_instructions(const struct shape *s)
{
    int takes = s->tiles[X].direct ? 2 * lacuna_amd_take_beats(&s->tiles[X]) : 0;
    return count_products(s) + count_reads(s, EARLY) + count_reads(s, LATE) + takes +
           count_reloads(s, AFTER_EARLY_TAKE) + count_reloads(s, AFTER_LATE_TAKE) +
           refill_beats(s) + ADVANCE_BEATS + BARRIER_BEATS + TURN_BEATS;
}

/* All stages */

/* Fills every set, and leaves each operand pointing at the stage after them. */
static void emit_first_loads(amd_builder *b, struct loop *l, amd_val first)
{
    amd_val stage = amd_sgpr(b, "stage"), last = amd_sgpr(b, "last plain stage");
    amd(b, s_add_u32, last, first, l->later);
    for (int set = 0; set <= l->s->stages; set++) {
        amd(b, s_add_u32, stage, first, set);
        amd(b, s_min_u32, stage, stage, last);
        for (int i = 0; i < OPERAND_COUNT; i++) {
            const struct feed *f = &l->feeds[load_order[i]];
            if (set <= f->tile->sets)
                lacuna_amd_emit_seek(b, f, stage);
            for (int piece = 0; set < f->tile->sets && piece < f->tile->pieces; piece++)
                lacuna_amd_emit_load(b, f, set, piece, &l->pacer);
        }
    }
}

static void emit_plain_stages(amd_builder *b, struct loop *l)
{
    emit_stashes(b, l, 0, 0, shared_operands(l->s));
    emit_reloads(b, l, 0, AFTER_STASH);
    amd_barrier(b);
    emit_read_half(b, l, EARLY);
    if (l->s->tiles[X].direct)
        emit_early_x(b, l, 0);

    amd_val top = amd_new_label(b, "main_loop"), end = amd_new_label(b, "after_main_loop");
    amd_place(b, top);
    for (int turn = 1; turn <= l->s->stages; turn++) {
        emit_turn(b, l, turn % l->s->stages);
        if (turn < l->s->stages)
            amd(b, s_cbranch_scc1, end);
    }
    amd(b, s_cbranch_scc0, top);
    amd_place(b, end);
}

/* From masked loads to all the fragments, for the operands from `first` up to `end`. */
static void emit_careful_fragments(amd_builder *b, struct loop *l, int first, int end,
                                   amd_val bytes)
{
    amd_barrier(b);
    emit_stashes(b, l, 0, first, end);
    amd_barrier(b);
    for (int i = first; i < end; i++)
        lacuna_amd_emit_line_ends(b, &l->feeds[i], amd_at(bytes, i));
    amd_barrier(b);
    for (const struct feed *f = l->feeds + first; f < l->feeds + end; f++)
        for (int step = 0; step < l->s->steps; step++)
            for (int i = 0; i < l->s->fragments[f->tile->axis]; i++)
                lacuna_amd_emit_read(b, f, step, i, &l->pacer);
}

/* A stage that crosses an edge, or whose lines lie too far apart. Everything goes through LDS,
 * and no step overlaps another. */
static void emit_careful_stage(amd_builder *b, struct loop *l, amd_val stage, amd_val last)
{
    amd_val bytes = amd_sgprs(b, OPERAND_COUNT, "row bytes");
    for (int i = 0; i < OPERAND_COUNT; i++) {
        const struct feed *f = &l->feeds[i];
        amd(b, s_cmp_eq_u32, stage, last);
        amd(b, s_cselect_b32, amd_at(bytes, i), f->last_bytes, f->tile->bytes);
        lacuna_amd_emit_seek(b, f, stage);
        lacuna_amd_emit_masked_loads(b, f, amd_at(bytes, i),
                                     i == CODES ? EMPTY_GROUP_CODE * 0x11111111U : 0);
    }
    int together = x_displaces_s(l->s) ? X : OPERAND_COUNT;
    emit_careful_fragments(b, l, 0, together, bytes);
    if (together < OPERAND_COUNT)
        emit_careful_fragments(b, l, together, OPERAND_COUNT, bytes);
    l->pacer.done = 0;
    lacuna_amd_multiply_until(&l->pacer, l->pacer.count);
}

void lacuna_amd_emit_products(amd_builder *b, const struct shape *s, const struct corner *corner,
                              amd_val sums)
{
    amd_val stages = ARG(stages), plain_end = ARG(plain_stages), end = ARG(part_stages);
    amd_val first = amd_sgpr(b, "first stage");
    amd(b, s_mul_i32, first, amd_block_id(1), end);
    amd(b, s_add_u32, end, first, end);
    amd(b, s_min_u32, end, end, stages);
    amd(b, s_min_u32, plain_end, plain_end, end);

    struct loop l = {.s = s, .later = amd_sgpr(b, "later plain stages")};
    amd(b, s_sub_i32, l.later, plain_end, first);
    amd(b, s_sub_i32, l.later, l.later, 1);
    lacuna_amd_pacer_init(&l.pacer, b, s, sums);
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        l.feeds[operand] = lacuna_amd_emit_feed(b, s, operand, corner);

    AMD_IF (b, s_cmp_ge_i32, l.later, 0)
        emit_first_loads(b, &l, first);
    amd_copy(b, sums, 0);
    AMD_IF (b, s_cmp_ge_i32, l.later, 0)
        emit_plain_stages(b, &l);

    amd_comment(b, "the stages that need care");
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        amd_release(b, l.feeds[operand].offsets);
    amd_val last = amd_sgpr(b, "last stage");
    amd(b, s_sub_u32, last, stages, 1);
    amd(b, s_max_u32, first, first, plain_end);
    AMD_FOR (b, first, first, end, 1)
        emit_careful_stage(b, &l, first, last);
}
