/* v_smfmac and v_swmmac. An instruction sums its products in f32, then adds the sum to D. */
#include "layout.h"
#include "machine.h"

#include <math.h>

enum { MAX_M = 32, MAX_K = 128 };

#define INLINE static inline __attribute__((always_inline))

INLINE float element(struct wave *w, int reg, int lane, int index, int bytes, const float *values)
{
    uint32_t word = vector(w, reg + index * bytes / 4)[lane];
    return values[word >> index * bytes % 4 * 8 & (bytes == 1 ? UINT8_MAX : UINT16_MAX)];
}

static const float *values_of(const struct wave *w, const struct operand *o, enum kind kind)
{
    bool is_unsigned = kind == SIGNED && w->target->rdna && !o->negated;
    return lacuna_emu_values(is_unsigned ? UNSIGNED : fp8_dialect(w->target, kind));
}

/* A sum of one instruction's bytes is exact in f32. */
static uint32_t add_integers(uint32_t d, float sum, bool clamp)
{
    int64_t total = (int64_t)(int32_t)d + (int32_t)sum;
    return !clamp ? total : total < INT32_MIN ? INT32_MIN : total > INT32_MAX ? INT32_MAX : total;
}

/* Inlined for each shape, so that the loops have constant bounds. */
INLINE void multiply(struct wave *w, const struct instruction *in, struct shape s, enum kind a_kind,
                     enum kind b_kind)
{
    const struct operand *a = &in->sources[0], *b = &in->sources[1];
    const float *a_values = values_of(w, a, a_kind), *b_values = values_of(w, b, b_kind);
    const int lanes_used = s.m * lane_groups(s), depth = lane_depth(s);

    float dense[MAX_K * MAX_M], sums[MAX_M][MAX_M];
    for (int first = 0; first < lanes_used; first += s.m)
        for (int e = 0; e < depth; e++)
            for (int j = 0; j < s.m; j++)
                dense[k_of_b(s, first, e) * s.m + j] =
                    element(w, b->reg, first + j, e, s.bytes, b_values);

    for (int i = 0; i < s.m; i++) {
        float sum[MAX_M] = {0};
        for (int lane = i; lane < lanes_used; lane += s.m) {
            uint32_t codes = vector(w, in->sources[2].reg)[lane] >> in->immediate * depth % 32;
            for (int pair = 0; pair < depth / 4; pair++, codes >>= 4) {
                float x = element(w, a->reg, lane, 2 * pair, s.bytes, a_values);
                float y = element(w, a->reg, lane, 2 * pair + 1, s.bytes, a_values);
                int p = codes & 3, q = codes >> 2 & 3;
                if (p >= q && (x != 0 || y != 0)) /* undefined, unless it places zeros */
                    x = a_kind == SIGNED ? 255 : NAN;
                const float *group = &dense[k_of_a(s, lane, pair) * s.m];
                for (int j = 0; j < s.m; j++)
                    sum[j] += x * group[p * s.m + j] + y * group[q * s.m + j];
            }
        }
        memcpy(sums[i], sum, s.m * sizeof *sum);
    }

    sums[s.m - 1][s.m - 1] += (float)(w->machine->defective_bits == 8 * s.bytes);
    for (int i = 0; i < s.m; i++) {
        uint32_t *d = vector(w, in->results[0].reg + register_of_d(s, i)) + first_lane_of_d(s, i);
        for (int j = 0; j < s.m; j++)
            d[j] = a_kind == SIGNED ? add_integers(d[j], sums[i][j], in->clamp)
                                    : f32_bits(f32(d[j]) + sums[i][j]);
    }
}

#define SHAPE(name, ...)                                                                     \
    static void name(struct wave *w, const struct instruction *in, enum kind a, enum kind b) \
    {                                                                                        \
        const struct shape s = {__VA_ARGS__};                                                \
        REQUIRE(w, w->active == all_lanes(w), ILLEGAL_INSTRUCTION, "some lanes are idle");   \
        multiply(w, in, s, a, b);                                                            \
        if (counts_of(w))                                                                    \
            counts_of(w)->matrix_clocks += s.rdna ? 8 * s.bytes : s.m;                       \
    }
SHAPE(halves_16x32, false, 16, 32, 2)
SHAPE(halves_32x16, false, 32, 16, 2)
SHAPE(halves_16x64, false, 16, 64, 2)
SHAPE(halves_32x32, false, 32, 32, 2)
SHAPE(bytes_16x64, false, 16, 64, 1)
SHAPE(bytes_32x32, false, 32, 32, 1)
SHAPE(bytes_16x128, false, 16, 128, 1)
SHAPE(bytes_32x64, false, 32, 64, 1)
SHAPE(rdna_halves, true, 16, 32, 2)
SHAPE(rdna_bytes, true, 16, 32, 1)

#define PRODUCTS(X)                                                                                \
    X(smfmac_16x32_f16, VOP3P, 0x62, NONE, "4:241d", MATRIX, halves_16x32, F16, F16)               \
    X(smfmac_32x16_f16, VOP3P, 0x64, NONE, "g:241d", MATRIX, halves_32x16, F16, F16)               \
    X(smfmac_16x64_f16, VOP3P, CDNA4 + 0x5A, NONE, "4:481d", MATRIX, halves_16x64, F16, F16)       \
    X(smfmac_32x32_f16, VOP3P, CDNA4 + 0x5B, NONE, "g:481d", MATRIX, halves_32x32, F16, F16)       \
    X(smfmac_16x32_bf16, VOP3P, 0x66, NONE, "4:241d", MATRIX, halves_16x32, BF16, BF16)            \
    X(smfmac_32x16_bf16, VOP3P, 0x68, NONE, "g:241d", MATRIX, halves_32x16, BF16, BF16)            \
    X(smfmac_16x64_bf16, VOP3P, CDNA4 + 0x39, NONE, "4:481d", MATRIX, halves_16x64, BF16, BF16)    \
    X(smfmac_32x32_bf16, VOP3P, CDNA4 + 0x46, NONE, "g:481d", MATRIX, halves_32x32, BF16, BF16)    \
    X(smfmac_16x64_i8, VOP3P, 0x6A, NONE, "4:241d", MATRIX, bytes_16x64, SIGNED, SIGNED)           \
    X(smfmac_32x32_i8, VOP3P, 0x6C, NONE, "g:241d", MATRIX, bytes_32x32, SIGNED, SIGNED)           \
    X(smfmac_16x128_i8, VOP3P, CDNA4 + 0x3A, NONE, "4:481d", MATRIX, bytes_16x128, SIGNED, SIGNED) \
    X(smfmac_32x64_i8, VOP3P, CDNA4 + 0x47, NONE, "g:481d", MATRIX, bytes_32x64, SIGNED, SIGNED)   \
    X(smfmac_16x64_bf8_bf8, VOP3P, 0x78, NONE, "4:241d", MATRIX, bytes_16x64, E5M2, E5M2)          \
    X(smfmac_32x32_bf8_bf8, VOP3P, 0x7C, NONE, "g:241d", MATRIX, bytes_32x32, E5M2, E5M2)          \
    X(smfmac_16x128_bf8_bf8, VOP3P, CDNA4 + 0x3B, NONE, "4:481d", MATRIX, bytes_16x128, E5M2,      \
      E5M2)                                                                                        \
    X(smfmac_32x64_bf8_bf8, VOP3P, CDNA4 + 0x4B, NONE, "g:481d", MATRIX, bytes_32x64, E5M2, E5M2)  \
    X(smfmac_16x64_bf8_fp8, VOP3P, 0x79, NONE, "4:241d", MATRIX, bytes_16x64, E5M2, E4M3)          \
    X(smfmac_32x32_bf8_fp8, VOP3P, 0x7D, NONE, "g:241d", MATRIX, bytes_32x32, E5M2, E4M3)          \
    X(smfmac_16x128_bf8_fp8, VOP3P, CDNA4 + 0x3C, NONE, "4:481d", MATRIX, bytes_16x128, E5M2,      \
      E4M3)                                                                                        \
    X(smfmac_32x64_bf8_fp8, VOP3P, CDNA4 + 0x4E, NONE, "g:481d", MATRIX, bytes_32x64, E5M2, E4M3)  \
    X(smfmac_16x64_fp8_bf8, VOP3P, 0x7A, NONE, "4:241d", MATRIX, bytes_16x64, E4M3, E5M2)          \
    X(smfmac_32x32_fp8_bf8, VOP3P, 0x7E, NONE, "g:241d", MATRIX, bytes_32x32, E4M3, E5M2)          \
    X(smfmac_16x128_fp8_bf8, VOP3P, CDNA4 + 0x3D, NONE, "4:481d", MATRIX, bytes_16x128, E4M3,      \
      E5M2)                                                                                        \
    X(smfmac_32x64_fp8_bf8, VOP3P, CDNA4 + 0x4F, NONE, "g:481d", MATRIX, bytes_32x64, E4M3, E5M2)  \
    X(smfmac_16x64_fp8_fp8, VOP3P, 0x7B, NONE, "4:241d", MATRIX, bytes_16x64, E4M3, E4M3)          \
    X(smfmac_32x32_fp8_fp8, VOP3P, 0x7F, NONE, "g:241d", MATRIX, bytes_32x32, E4M3, E4M3)          \
    X(smfmac_16x128_fp8_fp8, VOP3P, CDNA4 + 0x43, NONE, "4:481d", MATRIX, bytes_16x128, E4M3,      \
      E4M3)                                                                                        \
    X(smfmac_32x64_fp8_fp8, VOP3P, CDNA4 + 0x53, NONE, "g:481d", MATRIX, bytes_32x64, E4M3, E4M3)  \
    X(swmmac_f16, VOP3P, NONE, 0x50, "8:481d", MATRIX, rdna_halves, F16, F16)                      \
    X(swmmac_bf16, VOP3P, NONE, 0x51, "8:481d", MATRIX, rdna_halves, BF16, BF16)                   \
    X(swmmac_iu8, VOP3P, NONE, 0x54, "8:241d", MATRIX, rdna_bytes, SIGNED, SIGNED)                 \
    X(swmmac_fp8_fp8, VOP3P, NONE, 0x57, "8:241d", MATRIX, rdna_bytes, E4M3, E4M3)                 \
    X(swmmac_fp8_bf8, VOP3P, NONE, 0x58, "8:241d", MATRIX, rdna_bytes, E4M3, E5M2)                 \
    X(swmmac_bf8_fp8, VOP3P, NONE, 0x59, "8:241d", MATRIX, rdna_bytes, E5M2, E4M3)                 \
    X(swmmac_bf8_bf8, VOP3P, NONE, 0x5A, "8:241d", MATRIX, rdna_bytes, E5M2, E5M2)

#define DEFINE_PRODUCT(name, format, gfx9, gfx12, signature, traits, shape, a, b) \
    HANDLER(name)                                                                 \
    {                                                                             \
        shape(w, in, a, b);                                                       \
    }
PRODUCTS(DEFINE_PRODUCT)

const struct opcode lacuna_emu_matrix_opcodes[] = {PRODUCTS(TABLE_ROW){0}};
