/* The mma.sp kernel. Every thread both copies and multiplies: while a block works on one stage of
 * k, cp.async fills the other slots of its rings, and a barrier ends each stage. */
#include "block.h"
#include "warp.h"

#include "layout.h"

enum { FAR_K = 1 << 20 }; /* more k than the rings hold */

struct kernel {
    const struct shape *shape;
    struct place place;
    ptx_val smem, group, slice;
    ptx_val k; /* s64: how much of it is the block's */
    struct share share;
    struct warp warp;
    struct copy copies[OPERAND_COUNT];
    ptx_val reading[OPERAND_COUNT], writing[OPERAND_COUNT]; /* slots' addresses */
};

static ptx_val emit_at_most(ptx_builder *b, ptx_val count, int most)
{
    return ptx_cvt(b, PTX_S32, ptx_min(b, count, most));
}

#define OPERAND_ARG(which, field)                                                                  \
    ptx_arg_at(b, offsetof(struct general_args, operands) + (which) * sizeof(struct operand_args), \
               struct operand_args, field)

/* `first` and `count` are what the block has of the operand's other dimension than k: lines, or
 * bytes of each line. */
static struct source emit_source(ptx_builder *b, const struct kernel *k, int which, ptx_val first_k,
                                 ptx_val first, ptx_val count)
{
    const struct tile *t = &k->shape->tiles[which];
    ptx_val line = first_k, byte = first;
    if (t->grain_k) {
        line = first;
        byte = ptx_mul(b, ptx_div(b, ptx_as(PTX_U64, first_k), t->grain_k), t->grain_bytes);
    }
    struct source from = {.ld = OPERAND_ARG(which, ld), .extent = count};
    from.corner = ptx_add(b, OPERAND_ARG(which, data), byte);
    from.corner = ptx_mad(b, OPERAND_ARG(which, batch_stride), k->place.batch, from.corner);
    from.corner = ptx_mad(b, line, from.ld, from.corner);
    return from;
}

static void emit_start_copies(ptx_builder *b, struct kernel *k, ptx_val thread)
{
    const struct shape *s = k->shape;
    const struct tiling *t = &s->key->tiling;
    ptx_val part_k = ARG(part_k), first_k = ptx_mul(b, k->place.part, part_k);
    k->k = ptx_max(b, ptx_min(b, ptx_sub(b, ARG(k), first_k), part_k), 0);

    ptx_val first[OPERAND_COUNT], count[OPERAND_COUNT];
    first[VALUES] = k->place.f;
    count[VALUES] = emit_at_most(b, ptx_sub(b, ARG(epilogue.f), k->place.f), t->rows);
    first[CODES] = ptx_div(b, ptx_as(PTX_U64, k->place.f), CODE_TILE);
    count[CODES] = ptx_div(b, ptx_add(b, count[VALUES], CODE_TILE - 1), CODE_TILE);
    int col_size = s->key->x_n_major ? s->element : 1;
    first[X] = ptx_mul(b, k->place.n, col_size);
    count[X] = emit_at_most(b, ptx_sub(b, ARG(epilogue.n), k->place.n), t->cols);
    count[X] = ptx_mul(b, count[X], col_size);

    for (int i = 0; i < OPERAND_COUNT; i++) {
        struct source from = emit_source(b, k, i, first_k, first[i], count[i]);
        k->copies[i] = lacuna_emit_copy_start(b, &s->tiles[i], from, thread, s->threads);
        k->reading[i] = ptx_add(b, k->smem, s->rings[i]);
        k->writing[i] = ptx_var(b, PTX_U32, k->reading[i]);
    }
}

static void emit_setup(ptx_builder *b, struct kernel *k)
{
    const struct shape *s = k->shape;
    const struct tiling *t = &s->key->tiling;
    k->place = lacuna_emit_place(b, t->rows, t->cols);
    k->smem = ptx_smem(b);
    ptx_val thread = ptx_special(b, "tid.x");
    emit_start_copies(b, k, thread);

    k->group = ptx_div(b, thread, GROUP);
    ptx_val beside = ptx_rem(b, k->group, s->groups_n);
    ptx_val col = ptx_mul(b, beside, s->cols);
    k->slice = s->slices > 1 ? ptx_div(b, k->group, s->groups_n) : ptx_var(b, PTX_U32, 0);
    k->share =
        (struct share){s->key->generation, s->blocks, s->cols, k->place.batch, .f = k->place.f};
    k->share.n = ptx_add(b, k->place.n, ptx_cvt(b, PTX_S64, col));
    k->share.thread = ptx_rem(b, thread, GROUP);
    k->share.barrier = ptx_add(b, beside, 1);
    k->share.shared = ptx_mad(b, beside, s->epilogue_bytes, ptx_add(b, k->smem, s->epilogue));
    k->warp = lacuna_emit_warp_start(b, s, k->share.thread, col, k->slice);
}

/* One part of the asynchronous copies of a stage. Past the block's k they only write zeros. */
static void emit_fetch(ptx_builder *b, const struct kernel *k, ptx_val k_left, int part, int parts)
{
    for (int i = 0; i < OPERAND_COUNT; i++)
        if (!k->shape->tiles[i].realigned)
            lacuna_emit_copy_async(b, &k->copies[i], k->writing[i], k_left, part, parts);
    if (part == parts - 1)
        ptx_cp_async_commit_group(b);
}

/* Realigned X leaves its registers for the free slot, and its next stage takes them. The branches
 * keep the assembler from putting off the loads, and from mixing them with the use of the last
 * ones: it waits for all pending loads at once. */
static void emit_realign(ptx_builder *b, const struct kernel *k, ptx_val k_left)
{
    PTX_IF (b, ptx_gt(b, k_left, 0))
        lacuna_emit_copy_store(b, &k->copies[X], k->writing[X]);
    lacuna_emit_copy_load(b, &k->copies[X], ptx_sub(b, k_left, k->shape->stage_k));
}

/* Two groups side by side take different turns: one keeps the tensor cores busy for the other. */
static void emit_realign_in_turn(ptx_builder *b, const struct kernel *k, int turn, ptx_val k_left)
{
    const struct shape *s = k->shape;
    bool staggered = s->groups_n > 1;
    if (turn != 0 && !(staggered && turn == count_turns(s) / 2))
        return;
    ptx_val next_left = ptx_sub(b, k_left, s->stage_k);
    if (staggered)
        next_left = ptx_selp(b, ptx_eq(b, ptx_rem(b, k->group, 2), turn != 0), next_left, 0);
    emit_realign(b, k, next_left);
}

static void emit_fill_rings(ptx_builder *b, const struct kernel *k)
{
    const struct shape *s = k->shape;
    ptx_comment(b, "fill all slots but the last");
    ptx_val k_left = emit_at_most(b, k->k, FAR_K);
    if (s->tiles[X].realigned)
        lacuna_emit_copy_load(b, &k->copies[X], k_left);
    PTX_FOR (b, ahead, ptx_as(PTX_S32, ptx_int(0)), (s->stages - 1) * s->stage_k, s->stage_k) {
        emit_fetch(b, k, ptx_sub(b, k_left, ahead), 0, 1);
        for (int i = 0; i < OPERAND_COUNT; i++)
            if (!s->tiles[i].realigned)
                ptx_advance(b, k->writing[i], tile_bytes(&s->tiles[i]));
    }
    if (s->tiles[X].realigned) {
        emit_realign(b, k, k_left);
        ptx_advance(b, k->writing[X], tile_bytes(&s->tiles[X]));
    }
}

static void emit_sync(ptx_builder *b, const struct shape *s, int stages_in_flight)
{
    ptx_cp_async_wait_group(b, stages_in_flight);
    ptx_bar_sync(b, 0, s->threads);
}

/* After the barrier the next stage has arrived, and no warp still reads this one's slots. */
static void emit_turn_rings(ptx_builder *b, const struct kernel *k)
{
    const struct shape *s = k->shape;
    emit_sync(b, s, s->stages - 2);
    for (int i = 0; i < OPERAND_COUNT; i++) {
        int slot = tile_bytes(&s->tiles[i]);
        ptx_val first = ptx_add(b, k->smem, s->rings[i]), next = ptx_add(b, k->reading[i], slot);
        ptx_val wraps = ptx_eq(b, next, ptx_add(b, first, s->slots[i] * slot));
        ptx_mov(b, k->writing[i], k->reading[i]);
        ptx_mov(b, k->reading[i], ptx_selp(b, wraps, first, next));
    }
}

static void emit_assign(ptx_builder *b, ptx_vec to, ptx_vec from)
{
    for (int i = 0; i < to.count; i++)
        ptx_mov(b, ptx_at(to, i), ptx_at(from, i));
}

/* Each turn loads the fragments of the next before it multiplies, so the last one's come from the
 * next stage. The copies are spread over the turns before that, or fewer in a short ring. */
static void emit_main_loop(ptx_builder *b, const struct kernel *k)
{
    const struct shape *s = k->shape;
    int turns = count_turns(s), parts = s->stages > 2 ? turns - 1 : (int)ceil_div(turns, 4);
    emit_sync(b, s, s->stages - 2);
    struct fragments first =
        lacuna_emit_warp_load(b, &k->warp, k->reading, 0, (struct fragments){0});

    PTX_FOR (b, done, 0, k->k, s->stage_k) {
        ptx_val k_left = emit_at_most(b, ptx_sub(b, k->k, done), FAR_K);
        ptx_val fetch_left = ptx_sub(b, k_left, (s->stages - 1) * s->stage_k);
        struct fragments now = first;
        for (int turn = 0; turn < turns; turn++) {
            if (s->tiles[X].realigned)
                emit_realign_in_turn(b, k, turn, k_left);
            now = lacuna_emit_warp_unpack(b, &k->warp, turn, now);
            if (turn == turns - 1)
                emit_turn_rings(b, k);
            struct fragments next =
                lacuna_emit_warp_load(b, &k->warp, k->reading, (turn + 1) % turns, now);
            lacuna_emit_warp_multiply(b, &k->warp, turn, now);
            if (turn < parts)
                emit_fetch(b, k, fetch_left, turn, parts);
            now = next;
        }
        emit_assign(b, first.values, now.values);
        emit_assign(b, first.codes, now.codes);
        emit_assign(b, first.x, now.x);
    }
    emit_sync(b, s, 0); /* frees the rings */
}

/* The groups of the first slice add the others' sums in order, and carry on alone. */
static void emit_join_slices(ptx_builder *b, const struct kernel *k)
{
    const struct shape *s = k->shape;
    ptx_comment(b, "add up the slices");
    int share_bytes = k->warp.sums.count * GROUP * 4, slice_bytes = s->groups_n * share_bytes;
    ptx_val mine = ptx_mad(b, k->group, share_bytes, ptx_mad(b, k->share.thread, VECTOR, k->smem));
    ptx_val follows = ptx_ne(b, k->slice, 0);
    PTX_IF (b, follows)
        lacuna_emit_store_sums(b, ptx_shared(ptx_sub(b, mine, slice_bytes), 0), k->warp.sums);
    ptx_bar_sync(b, 0, s->threads);
    ptx_when(b, follows);
    ptx_ret(b);
    for (int slice = 1; slice < s->slices; slice++)
        lacuna_emit_add_sums(b, k->warp.sums, ptx_shared(mine, (slice - 1) * slice_bytes));
}

static void emit_kernel(ptx_builder *b, const struct shape *s)
{
    const struct kernel_key *key = s->key;
    struct kernel k = {.shape = s};
    struct epilogue_loads loads = {0};
    emit_setup(b, &k);
    lacuna_emit_await_inputs(b, key->generation);

    emit_fill_rings(b, &k);
    if (s->early_epilogue) {
        PTX_IF (b, ptx_eq(b, k.slice, 0)) {
            struct finisher early = lacuna_emit_finisher(b, &s->epilogue_key, &k.share);
            loads = lacuna_emit_epilogue_loads(b, &early);
        }
    }
    emit_main_loop(b, &k);
    if (s->slices > 1)
        emit_join_slices(b, &k);
    lacuna_emit_warp_finish(b, &k.warp);

    if (key->tiling.split > 1) {
        lacuna_emit_store_part(b, &k.share, k.place.part, key->tiling.split, k.warp.sums);
        return;
    }
    struct finisher finisher = lacuna_emit_finisher(b, &s->epilogue_key, &k.share);
    if (!s->early_epilogue)
        loads = lacuna_emit_epilogue_loads(b, &finisher);
    struct factors factors = lacuna_emit_factors(b, &finisher, &loads);
    lacuna_emit_epilogue(b, &finisher, &factors, k.warp.sums);
}

lacuna_status lacuna_general_generate(const lacuna_kernel_spec *spec, lacuna_code *code)
{
    struct shape shape;
    const char *refusal = lacuna_general_shape(spec->config, &shape);
    if (refusal)
        return lacuna_fail(LACUNA_INTERNAL_ERROR, "generating %s: %s", spec->name, refusal);
    ptx_builder *b = lacuna_general_begin(spec, shape.blocks_per_sm);
    emit_kernel(b, &shape);
    return lacuna_nvidia_finish(b, spec, code);
}
