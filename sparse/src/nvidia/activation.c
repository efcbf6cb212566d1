#include "activation.h"

#include <math.h>

/* Comparisons and selections run at half the rate of arithmetic, so the usual ReLU takes only one.
 */
static void emit_clip(ptx_builder *b, ptx_vec values, ptx_val threshold, ptx_val cap)
{
    bool has_quick_max = values.type == PTX_F32;
    ptx_val is_usual = has_quick_max ? ptx_eq(b, threshold, 0) : ptx_var(b, PTX_PRED, 0);
    PTX_IF (b, is_usual) {
        for (int i = 0; i < values.count; i++)
            ptx_mov(b, ptx_at(values, i), ptx_max(b, ptx_at(values, i), 0));
    }
    PTX_UNLESS (b, is_usual) {
        for (int i = 0; i < values.count; i++) {
            ptx_val t = ptx_at(values, i);
            ptx_mov(b, t, ptx_selp(b, ptx_gt(b, t, threshold), t, 0));
        }
    }
    PTX_IF (b, ptx_lt(b, cap, INFINITY)) {
        for (int i = 0; i < values.count; i++)
            ptx_mov(b, ptx_at(values, i), ptx_min(b, ptx_at(values, i), cap));
    }
}

static ptx_val emit_logistic(ptx_builder *b, ptx_val x)
{
    return ptx_rcp_approx(b, ptx_add(b, ptx_ex2_approx(b, x), 1));
}

static ptx_val emit_shape(ptx_builder *b, enum activation_shape shape, ptx_val t,
                          const ptx_val uvw[3])
{
    ptx_val u = uvw[0], v = uvw[1], w = uvw[2];
    if (shape == SLOPED) {
        ptx_val sloped = ptx_mad(b, u, t, v);
        return ptx_selp(b, ptx_gt(b, t, 0), t, sloped);
    }
    if (shape == GATED) {
        ptx_val slope = ptx_mad(b, ptx_mul(b, v, t), t, u);
        ptx_val gate = emit_logistic(b, ptx_mul(b, t, slope));
        return ptx_mul(b, t, gate);
    }
    return ptx_mad(b, emit_logistic(b, ptx_mul(b, u, t)), v, w);
}

void lacuna_emit_activation(ptx_builder *b, enum activation_shape shape, ptx_addr args,
                            ptx_vec values)
{
    if (shape == UNCHANGED)
        return;
    ptx_val uvw[3];
    for (int i = 0; i < 3; i++) {
        ptx_addr constant = ptx_offset(args, (int)offsetof(struct activation_args, u) + 4 * i);
        uvw[i] = ptx_cvt(b, values.type, ptx_ld(b, PTX_F32, constant));
    }
    if (shape == CLIPPED) {
        emit_clip(b, values, uvw[0], uvw[1]);
        return;
    }
    for (int i = 0; i < values.count; i++)
        ptx_mov(b, ptx_at(values, i), emit_shape(b, shape, ptx_at(values, i), uvw));
    if (shape != GATED)
        return;
    PTX_IF (b, ptx_ne(b, uvw[2], 1)) { /* few callers scale it */
        for (int i = 0; i < values.count; i++)
            ptx_mov(b, ptx_at(values, i), ptx_mul(b, ptx_at(values, i), uvw[2]));
    }
}
