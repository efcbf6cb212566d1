#include "pacer.h"

static amd_op instruction_of(const struct kernel_key *key)
{
    static const struct {
        amd_op gfx942, gfx950, gfx12;
    } instructions[] = {
        [LACUNA_F16] = {AMD_v_smfmac_f32_16x16x32_f16, AMD_v_smfmac_f32_16x16x64_f16,
                        AMD_v_swmmac_f32_16x16x32_f16},
        [LACUNA_BF16] = {AMD_v_smfmac_f32_16x16x32_bf16, AMD_v_smfmac_f32_16x16x64_bf16,
                         AMD_v_swmmac_f32_16x16x32_bf16},
        [LACUNA_I8] = {AMD_v_smfmac_i32_16x16x64_i8, AMD_v_smfmac_i32_16x16x128_i8,
                       AMD_v_swmmac_i32_16x16x32_iu8},
        [LACUNA_E4M3] = {.gfx950 = AMD_v_smfmac_f32_16x16x128_fp8_fp8,
                         .gfx12 = AMD_v_swmmac_f32_16x16x32_fp8_fp8},
        [LACUNA_E5M2] = {.gfx950 = AMD_v_smfmac_f32_16x16x128_bf8_bf8,
                         .gfx12 = AMD_v_swmmac_f32_16x16x32_bf8_bf8},
        [LACUNA_E4M3_FNUZ] = {.gfx942 = AMD_v_smfmac_f32_16x16x64_fp8_fp8},
        [LACUNA_E5M2_FNUZ] = {.gfx942 = AMD_v_smfmac_f32_16x16x64_bf8_bf8},
    };
    return key->generation == 942   ? instructions[key->type].gfx942
           : key->generation == 950 ? instructions[key->type].gfx950
                                    : instructions[key->type].gfx12;
}

/* Column by column, so that X is needed as late as can be. But direct values go row by row when
 * they are last used, so that the next stage's can follow as soon as can be. */
static void add_quadrant(struct pacer *p, enum half rows, enum half cols)
{
    const struct shape *s = p->s;
    int top = first_fragment(s, F, rows), height = first_fragment(s, F, rows + 1) - top;
    int left = first_fragment(s, N, cols), width = first_fragment(s, N, cols + 1) - left;
    bool by_rows = s->tiles[VALUES].direct && cols == LATE;
    for (int i = 0; i < s->steps * s->halves; i++) {
        for (int j = 0; j < height * width; j++) {
            int row = by_rows ? j / width : j % height, col = by_rows ? j % width : j / height;
            p->products[p->count++] =
                (struct product){i / s->halves, i % s->halves, top + row, left + col};
        }
    }
}

void lacuna_amd_pacer_init(struct pacer *p, amd_builder *b, const struct shape *s, amd_val sums)
{
    static const char *const names[] = {"values", "codes", "x"};
    *p = (struct pacer){.b = b, .s = s, .sums = sums};
    for (int operand = 0; operand < OPERAND_COUNT; operand++) {
        const struct tile *t = &s->tiles[operand];
        int words = s->steps * s->fragments[t->axis] * fragment_words(t);
        p->fragments[operand] = amd_vgprs(b, words, names[operand]);
    }
    if (s->halves == 2)
        p->shifted_codes = amd_vgprs(b, s->steps * early_fragments(s, F), "shifted codes");

    add_quadrant(p, EARLY, EARLY);
    add_quadrant(p, EARLY, LATE);
    add_quadrant(p, LATE, EARLY);
    p->last_quadrant = p->count;
    add_quadrant(p, LATE, LATE);
    p->done = p->count;
}

amd_val lacuna_amd_fragment(const struct pacer *p, int operand, int step, int fragment)
{
    const struct tile *t = &p->s->tiles[operand];
    int index = step * p->s->fragments[t->axis] + fragment;
    return amd_slice(p->fragments[operand], index * fragment_words(t), fragment_words(t));
}

static amd_val half_of(const struct shape *s, amd_val fragment, int half)
{
    int words = fragment.count / s->halves;
    return amd_slice(fragment, half * words, words);
}

static void emit_product(const struct pacer *p, struct product at)
{
    const struct shape *s = p->s;
    amd_val values = half_of(s, lacuna_amd_fragment(p, VALUES, at.step, at.row), at.half);
    amd_val x = half_of(s, lacuna_amd_fragment(p, X, at.step, at.col), at.half);
    amd_val codes = lacuna_amd_fragment(p, CODES, at.step, at.row);
    amd_val shifted = amd_at(p->shifted_codes, at.row % early_fragments(s, F) * s->steps + at.step);
    bool needs_sign = s->key->type == LACUNA_I8 && is_rdna(s->key->generation);
    amd_emit(p->b, instruction_of(s->key), sums_of(s, p->sums, at.row, at.col), values, x,
             at.half ? shifted : codes, amd_modifier_if(needs_sign, amd_signed()));
    if (s->halves == 2 && at.half == 0 && at.col == 0)
        amd(p->b, v_lshrrev_b32, shifted, 4 * s->tiles[CODES].read_bytes, codes);
}

void lacuna_amd_retire_row(struct pacer *p, int row)
{
    int end = p->count;
    while (end > p->done && p->products[end - 1].row != row)
        end--;
    lacuna_amd_multiply_until(p, end);
}

void lacuna_amd_multiply_until(struct pacer *p, int end)
{
    for (; p->done < end; p->done++)
        emit_product(p, p->products[p->done]);
}
