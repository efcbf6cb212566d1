#include "numbers.h"

const struct real *lacuna_amd_real_for(lacuna_type d)
{
    static const struct real f32 = {
        1, AMD_v_mul_f32, AMD_v_fma_f32, AMD_v_min_f32, AMD_v_cmp_gt_f32, AMD_v_cmp_neq_f32};
    static const struct real f64 = {
        2, AMD_v_mul_f64, AMD_v_fma_f64, AMD_v_min_f64, AMD_v_cmp_gt_f64, AMD_v_cmp_neq_f64};
    return d == LACUNA_I32 ? &f64 : &f32; /* f64 keeps every i32 exact */
}

/* The instructions know only the chip's own dialect of fp8, which planning has checked. */
static bool has_three_fraction_bits(lacuna_type type)
{
    return type == LACUNA_E4M3 || type == LACUNA_E4M3_FNUZ;
}

static void emit_decode_narrow(amd_builder *b, lacuna_type type, amd_val to, amd_val word,
                               int shift)
{
    if (type == LACUNA_BF16) {
        amd_emit(b, shift ? AMD_v_and_b32 : AMD_v_lshlrev_b32, to, shift ? 0xFFFF0000 : 16, word);
    } else if (type == LACUNA_I8) {
        amd(b, v_bfe_i32, to, word, shift, 8);
        amd(b, v_cvt_f32_i32, to, to);
    } else {
        amd_op convert = type == LACUNA_F16              ? AMD_v_cvt_f32_f16
                         : has_three_fraction_bits(type) ? AMD_v_cvt_f32_fp8
                                                         : AMD_v_cvt_f32_bf8;
        if (shift)
            amd(b, v_lshrrev_b32, to, shift, word);
        amd_emit(b, convert, to, shift ? to : word);
    }
}

void lacuna_amd_emit_decode(amd_builder *b, lacuna_type type, amd_val to, amd_val word, int shift)
{
    if (type == LACUNA_I32) {
        amd_emit(b, to.count == 2 ? AMD_v_cvt_f64_i32 : AMD_v_cvt_f32_i32, to, word);
        return;
    }
    if (type != LACUNA_F32) {
        emit_decode_narrow(b, type, amd_at(to, 0), word, shift);
        word = amd_at(to, 0);
    }
    if (to.count == 2)
        amd(b, v_cvt_f64_f32, to, word);
    else if (to.kind != word.kind || to.first != word.first)
        amd_copy(b, to, word);
}

/* Leaves the result in the high half. Rounding would carry some NaNs over into the sign. */
static void emit_round_to_bf16(amd_builder *b, amd_val x, amd_val scratch, amd_val almost_half)
{
    amd(b, v_cmp_o_f32, amd_vcc(b), x, x);
    amd(b, v_bfe_u32, scratch, x, 16, 1);
    amd(b, v_add3_u32, x, x, scratch, almost_half);
    amd(b, v_cndmask_b32, x, -1, x, amd_vcc(b));
}

static void emit_encode_halves(amd_builder *b, lacuna_type type, amd_val values)
{
    bool bf16 = type == LACUNA_BF16;
    amd_op pack = bf16 ? AMD_v_cvt_pk_bf16_f32 : AMD_v_cvt_pk_f16_f32;
    if (lacuna_amd_has(amd_target_of(b), pack)) {
        for (int i = 0; i < values.count; i += 2)
            amd_emit(b, pack, amd_at(values, i / 2), amd_at(values, i), amd_at(values, i + 1));
        return;
    }
    amd_val scratch = amd_vgpr(b, "parity"), constant = amd_sgpr(b, "constant");
    if (bf16)
        amd_copy(b, constant, 0x7FFF);
    for (int i = 0; i < values.count; i++) {
        if (bf16)
            emit_round_to_bf16(b, amd_at(values, i), scratch, constant);
        else
            amd(b, v_cvt_f16_f32, amd_at(values, i), amd_at(values, i));
    }
    amd_copy(b, constant, bf16 ? HIGH_HALVES : LOW_HALVES);
    for (int i = 0; i < values.count; i += 2)
        amd(b, v_perm_b32, amd_at(values, i / 2), amd_at(values, i + 1), amd_at(values, i),
            constant);
}

/* The conversion saturates, and takes NaN to 0. */
static void emit_encode_i8(amd_builder *b, amd_val values)
{
    amd_val most = amd_vgpr(b, "most"), least = amd_sgpr(b, "least");
    amd_val selector = amd_sgpr(b, "selector");
    amd_copy(b, most, INT8_MAX);
    amd_copy(b, least, INT8_MIN);
    for (int i = 0; i < values.count; i++) {
        amd_val x = amd_at(values, i);
        amd(b, v_rndne_f32, x, x);
        amd(b, v_cvt_i32_f32, x, x);
        amd(b, v_med3_i32, x, x, least, most);
    }
    for (int count = values.count; count > values.count / 4; count /= 2) {
        amd_copy(b, selector, count == values.count ? LOW_BYTES_PAIRED : LOW_HALVES);
        for (int i = 0; i < count; i += 2)
            amd(b, v_perm_b32, amd_at(values, i / 2), amd_at(values, i + 1), amd_at(values, i),
                selector);
    }
}

/* Conversions to floats overflow to NaN or infinity. The median alone would lose a NaN. */
static void emit_saturate(amd_builder *b, lacuna_type type, amd_val values)
{
    amd_val most = amd_vgpr(b, "most"), clamped = amd_vgpr(b, "clamped");
    amd_copy(b, most, (double)largest_finite(type));
    for (int i = 0; i < values.count; i++) {
        amd_val x = amd_at(values, i);
        amd(b, v_cmp_o_f32, amd_vcc(b), x, x);
        amd(b, v_med3_f32, clamped, x, amd_neg(most), most);
        emit_select(b, x, clamped, x);
    }
}

/* Every low half goes first. AMD's CDNA manual wants an instruction between two conversions into
 * one register, which LLVM's hazard pass does not ask for. A run's two words overwrite only values
 * that the first conversion has read. */
static void emit_encode_fp8(amd_builder *b, lacuna_type type, amd_val values)
{
    amd_op pack = has_three_fraction_bits(type) ? AMD_v_cvt_pk_fp8_f32 : AMD_v_cvt_pk_bf8_f32;
    for (int high = 0; high < 2; high++)
        for (int i = 2 * high; i < values.count; i += 4)
            amd_emit(b, pack, amd_at(values, i / 4), amd_at(values, i), amd_at(values, i + 1),
                     amd_modifier_if(high, amd_high_half()));
}

static void emit_encode_i32(amd_builder *b, amd_val values)
{
    for (int i = 0; i < values.count; i += 2) {
        amd_val x = amd_slice(values, i, 2);
        amd(b, v_rndne_f64, x, x);
        amd(b, v_cvt_i32_f64, amd_at(values, i / 2), x);
    }
}

amd_val lacuna_amd_emit_encode(amd_builder *b, const struct epilogue_key *key, amd_val values)
{
    lacuna_type type = key->d.type;
    bool to_fp8 = is_fp8(type) || is_fnuz(type);
    AMD_SCOPE (b)
        if (to_fp8 || key->saturates)
            emit_saturate(b, type, values);
    AMD_SCOPE (b) {
        if (type == LACUNA_I32)
            emit_encode_i32(b, values);
        else if (type == LACUNA_I8)
            emit_encode_i8(b, values);
        else if (to_fp8)
            emit_encode_fp8(b, type, values);
        else if (bytes_of(type) == 2)
            emit_encode_halves(b, type, values);
    }
    return amd_slice(values, 0,
                     values.count / lacuna_amd_real_for(type)->words * bytes_of(type) / 4);
}

/* x = 1 / (1 + 2^x), always in f32. */
static void emit_logistic(amd_builder *b, amd_val x)
{
    amd_val narrow = amd_at(x, 0);
    if (x.count == 2)
        amd(b, v_cvt_f32_f64, narrow, x);
    amd(b, v_exp_f32, narrow, narrow);
    amd(b, v_add_f32, narrow, 1.0, narrow);
    amd(b, v_rcp_f32, narrow, narrow);
    lacuna_amd_emit_decode(b, LACUNA_F32, x, narrow, 0);
}

void lacuna_amd_emit_activation(amd_builder *b, const struct real *real,
                                enum activation_shape shape, amd_val t, amd_val uvw)
{
    amd_val u = real_at(real, uvw, 0), v = real_at(real, uvw, 1), w = real_at(real, uvw, 2);
    amd_val x = amd_vgprs(b, real->words, "activation");
    if (shape == CLIPPED) {
        amd_emit(b, real->greater, amd_vcc(b), t, u);
        amd_emit(b, real->min, x, t, v);
        emit_select(b, t, x, w);
    } else if (shape == SLOPED) {
        amd_emit(b, real->greater, amd_vcc(b), t, 0);
        amd_emit(b, real->fma, x, u, t, v);
        emit_select(b, t, t, x);
    } else if (shape == GATED) {
        amd_emit(b, real->mul, x, v, t);
        amd_emit(b, real->fma, x, x, t, u);
        amd_emit(b, real->mul, x, t, x);
        emit_logistic(b, x);
        amd_emit(b, real->mul, t, t, x);
        amd_emit(b, real->mul, t, t, w);
    } else if (shape == SQUASHED) {
        amd_emit(b, real->mul, x, u, t);
        emit_logistic(b, x);
        amd_emit(b, real->fma, t, x, v, w);
    }
    amd_release(b, x);
}
