/* Split k: every part sends each other owner the sums of its columns, through distributed shared
 * memory. An inbox is [sender][four sums][thread], so a thread reads what its twins wrote. */
#include "block.h"

static int sender_bytes(const struct block *k)
{
    return k->plan->inbox_bytes / (k->tiling->split - 1);
}

static int inbox_offset(const struct block *k, int quad)
{
    return k->plan->inbox + quad * k->tiling->groups * GROUP * 16;
}

/* The owner's share of each block's sums, four at a time. */
static ptx_vec owned_quad(const struct hopper_plan *p, ptx_vec sums, int owner, int quad)
{
    int quads = p->owned_cols / 8;
    return ptx_slice(sums, 4 * ((quad / quads * p->owners + owner) * quads + quad % quads), 4);
}

static void emit_send(ptx_builder *b, const struct block *k, ptx_val slot, int owner, ptx_vec sums)
{
    const struct hopper_plan *p = k->plan;
    ptx_val sender =
        ptx_rem(b, ptx_add(b, k->part, k->tiling->split - 1 - owner), k->tiling->split);
    ptx_val rank = ptx_add(b, ptx_rem(b, k->rank, p->sharers), owner * p->sharers);
    ptx_addr to = ptx_mapa(b, ptx_shared(ptx_mad(b, sender, sender_bytes(k), slot), 0), rank);
    ptx_addr barrier = ptx_mapa(b, ptx_shared(k->smem, p->inbox_barrier), rank);
    for (int q = 0; q < sums.count / p->owners / 4; q++)
        ptx_st_async(b, ptx_offset(to, inbox_offset(k, q)), owned_quad(p, sums, owner, q), barrier);
}

static ptx_vec emit_own_sums(ptx_builder *b, const struct block *k, ptx_vec sums)
{
    ptx_vec own = ptx_regs(b, sums.type, sums.count / k->plan->owners);
    for (int owner = 0; owner < k->plan->owners; owner++) {
        ptx_val is_mine = ptx_eq(b, k->part, owner);
        for (int i = 0; i < own.count; i++) {
            ptx_val sum = ptx_at(owned_quad(k->plan, sums, owner, i / 4), i % 4);
            ptx_mov(b, ptx_at(own, i), owner ? ptx_selp(b, is_mine, sum, ptx_at(own, i)) : sum);
        }
    }
    return own;
}

/* Adds the senders' sums in order, so the result does not depend on who came first. */
static void emit_gather(ptx_builder *b, const struct block *k, ptx_val slot, ptx_vec totals)
{
    ptx_mbarrier_wait(b, ptx_shared(k->smem, k->plan->inbox_barrier), ptx_int(0));
    for (int q = 0; q < totals.count / 4; q++) {
        for (int sender = 0; sender < k->tiling->split - 1; sender++) {
            ptx_addr from = ptx_shared(slot, sender * sender_bytes(k) + inbox_offset(k, q));
            ptx_vec more = ptx_ld_vec(b, totals.type, 4, from);
            for (int i = 0; i < 4; i++)
                ptx_advance(b, ptx_at(totals, 4 * q + i), ptx_at(more, i));
        }
    }
}

ptx_vec lacuna_hopper_emit_exchange(ptx_builder *b, const struct block *k, ptx_vec sums)
{
    ptx_comment(b, "sum the parts of k");
    if (k->plan->inbox == 0) /* every ring must be free first */
        ptx_cluster_arrive(b, true);
    if (k->plan->inbox == 0 || waits_for_cluster_late(k->plan))
        ptx_cluster_wait(b);
    ptx_val slot = ptx_mad(b, ptx_special(b, "tid.x"), 16, k->smem);
    for (int owner = 0; owner < k->plan->owners; owner++) {
        PTX_IF (b, ptx_ne(b, k->part, owner))
            emit_send(b, k, slot, owner, sums);
    }
    ptx_when(b, ptx_ge(b, k->part, k->plan->owners));
    ptx_ret(b);
    ptx_vec totals = emit_own_sums(b, k, sums);
    emit_gather(b, k, slot, totals);
    return totals;
}
