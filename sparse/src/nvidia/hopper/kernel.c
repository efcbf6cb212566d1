/* The Hopper kernel's start: barriers are set up, and the warps take their roles. */
#include "block.h"

static struct block emit_block(ptx_builder *b, const struct hopper_plan *p)
{
    const struct tiling *t = &p->key->tiling;
    struct block k = {p, t, .smem = ptx_smem(b)};
    ptx_val index = ptx_special(b, "ctaid.x");
    k.rank = ptx_rem(b, index, p->cluster);
    k.row = ptx_rem(b, k.rank, t->share_x);
    k.col = ptx_rem(b, ptx_div(b, k.rank, t->share_x), t->share_s);
    k.part = ptx_div(b, k.rank, p->sharers);
    k.first_tile = ptx_div(b, index, p->cluster);
    k.tile_stride = ARG(tile_stride);

    k.rows = p->is_elastic ? ARG(tile_rows) : ptx_int(t->rows);

    ptx_val steps = ARG(steps);
    k.first_step = ptx_div(b, ptx_mul(b, k.part, steps), t->split);
    ptx_val end = ptx_div(b, ptx_mad(b, k.part, steps, steps), t->split);
    k.steps = ptx_sub(b, end, k.first_step);

    /* A tile's first stage sets the sums, so it is always multiplied whole. */
    ptx_val has_later = ptx_gt(b, ptx_mul(b, k.steps, p->stages_per_step), 1);
    ptx_val may_be_short = ptx_and(b, has_later, ptx_eq(b, end, steps));
    k.last_spans = ptx_selp(b, may_be_short, ARG(last_spans), p->spans);
    return k;
}

static void emit_init_barriers(ptx_builder *b, const struct hopper_plan *p)
{
    ptx_val smem = ptx_smem(b);
    int readers = p->team * GROUP / WARP * p->sharers;
    for (int s = 0; s < p->stages; s++) {
        ptx_mbarrier_init(b, ptx_shared(smem, p->full_barriers + s * BARRIER_BYTES),
                          1 + p->pieces * WARP);
        ptx_mbarrier_init(b, ptx_shared(smem, p->empty_barriers + s * BARRIER_BYTES), readers);
    }
    if (p->inbox_bytes) {
        ptx_mbarrier_init(b, ptx_shared(smem, p->inbox_barrier), 1);
        ptx_mbarrier_arrive_expect_tx(b, ptx_shared(smem, p->inbox_barrier),
                                      ptx_int(p->inbox_bytes));
    }
    ptx_fence_mbarrier_init(b);
}

/* Whether every thread arrives at the cluster's barrier when it starts. */
static bool meets_cluster(const struct hopper_plan *p)
{
    return p->sharers > 1 || waits_for_cluster_late(p);
}

static void emit_loaders(ptx_builder *b, const struct block *k, ptx_val warp)
{
    const struct hopper_plan *p = k->plan;
    if (p->producer_registers)
        ptx_setmaxnreg(b, "dec", p->producer_registers);
    PTX_IF (b, ptx_eq(b, warp, 0)) {
        ptx_unless(b, ptx_elect(b)); /* the producer waits at a barrier for its whole warp */
        ptx_ret(b);
        lacuna_hopper_emit_producer(b, k);
        if (waits_for_cluster_late(p))
            ptx_cluster_wait(b);
        ptx_ret(b);
    }
    PTX_IF (b, ptx_eq(b, warp, 1)) {
        PTX_IF (b, ptx_elect(b))
            lacuna_hopper_emit_prefetcher(b, k);
        ptx_bar_warp_sync(b);
    }
    if (p->pieces) {
        emit_await_barriers(b, p);
        lacuna_hopper_emit_feeder(b, k, ptx_sub(b, warp, 1));
    }
    if (meets_cluster(p))
        ptx_cluster_wait(b);
    ptx_ret(b);
}

/* The first copy takes the barriers, the tensor maps and a tile's place. Each is a few hundred
 * cycles in coming, so three warps see to them side by side. */
static void emit_kernel(ptx_builder *b, const struct hopper_plan *p)
{
    ptx_val thread = ptx_special(b, "tid.x");
    PTX_IF (b, ptx_eq(b, thread, 0))
        emit_init_barriers(b, p);
    PTX_IF (b, ptx_eq(b, thread, WARP)) {
        for (int map = 0; map < MAP_COUNT; map++)
            ptx_prefetch_tensormap(b, emit_map(b, map));
    }
    if (meets_cluster(p))
        ptx_cluster_arrive(b, true);

    /* The shuffle tells the assembler that a warp agrees on it, so descriptors stay uniform. */
    ptx_val warp = ptx_shfl(b, "idx", ptx_div(b, thread, WARP), 0);
    ptx_val group = ptx_div(b, warp, GROUP / WARP);
    struct block k = emit_block(b, p);
    PTX_IF (b, ptx_ge(b, group, k.tiling->groups))
        emit_loaders(b, &k, ptx_sub(b, warp, k.tiling->groups * GROUP / WARP));
    emit_await_barriers(b, p);
    if (p->consumer_registers)
        ptx_setmaxnreg(b, "inc", p->consumer_registers);
    lacuna_hopper_emit_consumer(b, &k, group);
}

lacuna_status lacuna_hopper_generate(const lacuna_kernel_spec *spec, lacuna_code *code)
{
    struct hopper_plan plan;
    const char *refusal = lacuna_hopper_plan(spec->config, &plan);
    if (refusal)
        return lacuna_fail(LACUNA_INVALID_ARGUMENT, "%s: %s", spec->name, refusal);
    ptx_builder *b = lacuna_ptx_begin(&(ptx_kernel){
        .name = spec->name,
        .target = "sm_90a",
        .args_bytes = sizeof(struct hopper_args),
        .args_alignment = _Alignof(struct hopper_args),
        .threads = plan.threads,
        .blocks_per_sm = plan.blocks_per_sm,
    });
    emit_kernel(b, &plan);
    return lacuna_nvidia_finish(b, spec, code);
}
