/* The arithmetic of the shuffle kernel. A step takes LANES rows' next stored values. For each
 * column it loads the few elements of X that they can select, shuffles those into place, and
 * multiplies. */
#ifndef LACUNA_CPU_STEPS_H
#define LACUNA_CPU_STEPS_H

#include "fp8.h"
#include "moves.h"
#include "quads.h"

enum math {
    F32_FMA, /* these three take one group a step, as f32, with X packed as f32 */
    F16_FMA,
    BF16_FMA,
    BF16_DOT, /* one group a step, by vdpbf16ps */
    FP8_DOT,  /* two groups a step, widened to bf16, with X packed as bf16 */
    I8_DOT,   /* two groups a step, by vpdpbusd, with 128 added to X to make it unsigned */
    I8_MADD,  /* ... by vpmaddubsw, with the signs of S moved to X; see decode_step */
    I8_PLAIN, /* ... by 16-bit products */
};

INLINE lacuna_type panel_type(enum math math)
{
    static const lacuna_type types[] = {LACUNA_F32, LACUNA_F16, LACUNA_BF16, LACUNA_BF16,
                                        LACUNA_E4M3};
    return math >= I8_DOT ? LACUNA_I8 : types[math];
}

INLINE bool is_fma(enum math math)
{
    return math <= BF16_FMA;
}

INLINE int steps_per_block(enum math math)
{
    return math >= FP8_DOT ? BLOCK_GROUPS / 2 : BLOCK_GROUPS;
}

/* The multiply instructions of a step, for each column. */
INLINE int parts_per_step(enum math math)
{
    return is_fma(math) || math == FP8_DOT ? 2 : 1;
}

#define PACKED_X_BYTES(math) \
    ((math) <= BF16_FMA ? 4 : (math) == I8_DOT || (math) == I8_PLAIN ? 1 : 2)

/* The first or second stored value of a group, as f32, for `rows` rows of a block. */
INLINE vfloat load_values(lacuna_type type, const char *block, int64_t row, int rows, int group,
                          int second)
{
    const char *values = block + BLOCK_CODE_BYTES + group * 2 * PANEL_ROWS * element_bytes(type);
    if (type == LACUNA_BF16) {
        vword pair = load_first(values + 4 * row, 4 * rows);
        return (vfloat)(second ? pair & 0xFFFF0000 : pair << 16);
    }
    values += second * step_bytes(type) + row * element_bytes(type);
    if (rows == LANES)
        return load_numbers(NUMBER(type, type), values);
    vword few = load_first(values, rows * element_bytes(type));
    return load_numbers(NUMBER(type, type), &few);
}

/* Where a code word has a group's second position, and how far it moves for the next group. */

INLINE int second_position_shift(lacuna_type type)
{
    return type == LACUNA_BF16 ? 16 : 2;
}

INLINE int next_group_shift(lacuna_type type)
{
    return type == LACUNA_BF16 ? 2 : 4;
}

/* Tables of X, and shuffles that read them */

/* A 128-bit broadcast costs Zen 5 as much as a shuffle, so where the codes allow it the table is
 * a plain load of four groups, and the controls say which group to read. */
INLINE bool has_wide_table(enum math math)
{
    return LANES == 16 && (math == F32_FMA || math == F16_FMA);
}

INLINE vword repeat_8_bytes(const char *from)
{
    uint64_t bits;
    memcpy(&bits, from, sizeof bits);
    return (vword)((VECTOR_OF(uint64_t, LANES / 2)){0} + bits);
}

INLINE vword repeat_16_bytes(const void *from)
{
#if LANES == 16
    return (vword)_mm512_broadcast_i32x4(_mm_loadu_si128(from));
#elif LANES == 8
    return (vword)_mm256_broadcastsi128_si256(_mm_loadu_si128(from));
#else
    return load(from);
#endif
}

INLINE vword load_table(enum math math, const char *x, int step, int part)
{
    if (has_wide_table(math))
        return load(x + step / 4 * VECTOR_BYTES);
    if (is_fma(math) || math == I8_MADD)
        return repeat_16_bytes(x + 16 * step);
    return repeat_8_bytes(x + 8 * (step * parts_per_step(math) + part));
}

/* A byte of the control selects by its low nibble, within 16 bytes. Its top bit must be 0. */
INLINE vword pick_bytes(vword table, vword control)
{
#if LANES > 4
    return (vword)X86(shuffle_epi8)((native)table, (native)control);
#elif defined __aarch64__
    return (vword)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)(control & 0x0F0F0F0F));
#else
    /* Without a byte shuffle, rely on the one use: each half of a word picks from its own group. */
    vword picked = {0};
    FOR_UNROLLED (int i = 0; i < 4; i++) {
        vword halves = (splat(table[0]) >> 8 * i & 0xFF) | (splat(table[1]) >> 8 * i & 0xFF) << 16;
        picked |= (halves | halves << 8) & (vword)equal(1, control & 0x03030303, repeated(1, i));
    }
    return picked;
#endif
}

INLINE vfloat pick_floats(enum math math, vword table, vword control)
{
#if LANES == 16
    if (has_wide_table(math))
        return _mm512_permutexvar_ps((native)control, (vfloat)table);
#endif
    (void)math;
#if LANES > 4
    return X86(permutevar_ps)((vfloat)table, (native)control);
#elif defined __aarch64__
    return (vfloat)pick_bytes(table, (control & 3) * 0x04040404 + 0x03020100);
#else
    control &= 3;
    return (vfloat)(vword){table[control[0]], table[control[1]], table[control[2]],
                           table[control[3]]};
#endif
}

/* Dot products. The first two are inlined only into kernels that have their instructions. */

#if LANES == 16
#define WITH_VNNI __attribute__((target("avx512vnni")))

static inline WITH_BF16 vword dot_bf16(vword sum, vword a, vword b)
{
    return (vword)_mm512_dpbf16_ps((vfloat)sum, (__m512bh)a, (__m512bh)b);
}

static inline WITH_VNNI vword dot_vnni(vword sum, vword unsigned_bytes, vword signed_bytes)
{
    return (vword)_mm512_dpbusd_epi32((native)sum, (native)unsigned_bytes, (native)signed_bytes);
}
#endif

INLINE vword dot_bytes(enum math math, vword sum, vword values, vword x)
{
#if LANES == 16
    if (math == I8_DOT)
        return dot_vnni(sum, x, values);
#endif
    (void)math;
#if LANES > 4
    native pairs = X86(maddubs_epi16)((native)values, (native)x);
    return sum + (vword)X86(madd_epi16)(pairs, X86(set1_epi16)(1));
#else
    typedef VECTOR_OF(int16_t, 2 * LANES) vpairs;
    vpairs even = ((vpairs)(values << 8) >> 8) * ((vpairs)(x << 8) >> 8);
    vpairs odd = ((vpairs)values >> 8) * ((vpairs)x >> 8);
    return sum + (vword)(((vint)((vword)even << 16) >> 16) + ((vint)even >> 16) +
                         ((vint)((vword)odd << 16) >> 16) + ((vint)odd >> 16));
#endif
}

/* Steps */

/* The positions that a block has yet to use, lowest first. */
struct positions {
    vword first, second;
};

INLINE struct positions load_positions(enum math math, const char *block, int row)
{
    vword codes = load(block + 4 * row);
    if (math == FP8_DOT) { /* bytes become 16-bit controls */
        vint low = (vint)splat(0xFFFF);
        return (struct positions){choose(low, codes, codes << 8),
                                  choose(low, codes >> 16, codes >> 8)};
    }
    struct positions p = {codes, codes >> second_position_shift(panel_type(math))};
    /* Where the table has several groups, each position becomes a nibble with its group's start. */
    if (has_wide_table(math) || math >= I8_DOT) {
        uint32_t starts = math >= I8_DOT ? 0x44440000 : 0xC840C840;
        p.first = (p.first & 0x33333333) | starts;
        p.second = (p.second & 0x33333333) | starts;
    }
    return p;
}

struct step {
    vword values[2], controls[2];
};

INLINE struct step decode_step(enum math math, const char *block, int row, int index,
                               struct positions *p, const struct fp8_table *fp8)
{
    lacuna_type type = panel_type(math);
    struct step s = {.controls = {p->first, p->second}};
    if (type == LACUNA_I8) { /* the two words take turns */
        *p = (struct positions){p->second, p->first >> 4};
    } else {
        int shift = is_fma(math) ? next_group_shift(type) : 2;
        *p = (struct positions){p->first >> shift, p->second >> shift};
    }
    if (is_fma(math)) {
        s.values[0] = (vword)load_values(type, block, row, LANES, index, 0);
        s.values[1] = (vword)load_values(type, block, row, LANES, index, 1);
        return s;
    }
    s.values[0] = load(block + BLOCK_CODE_BYTES + index * step_bytes(type) + 4 * row);
    if (math == FP8_DOT)
        widen_fp8_pairs(true, fp8, s.values[0], s.values);
#if LANES > 4
    /* For a < 0, a x = |a| ~x + |a|. The table's upper half holds ~x. Unlike -x, that cannot
     * overflow, and neither can vpmaddubsw's sum of two such products. */
    if (math == I8_MADD) {
        s.controls[0] |= s.values[0] >> 4 & 0x08080808;
        s.values[0] = (vword)X86(abs_epi8)((native)s.values[0]);
    }
#endif
    return s;
}

INLINE vword multiply_part(enum math math, vword sum, vword values, vword control, vword table)
{
    if (is_fma(math))
        return (vword)multiply_add((vfloat)values, pick_floats(math, table, control), (vfloat)sum);
#if LANES == 16
    /* The table repeats one group, so only the low two bits of each control matter. */
    if (math == BF16_DOT || math == FP8_DOT)
        return dot_bf16(sum, values,
                        (vword)_mm512_permutexvar_epi16((native)control, (native)table));
#endif
    return dot_bytes(math, sum, values, pick_bytes(table, control));
}

/* Two of the i8 methods are off by what they would give for X = 0. */

INLINE bool has_offset(enum math math)
{
    return math == I8_DOT || math == I8_MADD;
}

INLINE vword add_offset(enum math math, vword offset, struct step s)
{
    if (math == I8_DOT)
        return dot_bytes(math, offset, s.values[0], splat(0x80808080));
    return dot_bytes(math, offset, s.values[0], (vword)((signed_by_8)(s.controls[0] << 4) < 0));
}

/* Packing X */

INLINE void pack_columns(enum math math, char *packed, int64_t pitch, struct window x)
{
    lacuna_type type = is_fma(math) ? LACUNA_F32 : x.type;
    int64_t bytes = x.lanes * element_bytes(type);
    int64_t padded = round_up(x.lanes, BLOCK_K) * element_bytes(type);
    if (is_fma(math))
        read_numbers((struct words){(uint32_t *)packed, pitch / 4}, x);
    else
        copy_window((struct window){packed, type, false, pitch, x.lanes, x.depth, false, 0}, x);

    for (char *column = packed; column < packed + x.depth * pitch; column += pitch) {
        if (bytes < padded)
            memset(column + bytes, 0, (size_t)(padded - bytes));
        if (math == I8_DOT)
            for (int64_t i = 0; i < padded; i += VECTOR_BYTES)
                store(column + i, load(column + i) ^ 0x80808080);
        if (math == I8_MADD)
            for (int64_t i = padded - 8; i >= 0; i -= 8) {
                uint64_t table[2];
                memcpy(table, column + i, 8);
                table[1] = ~table[0];
                memcpy(column + 2 * i, table, sizeof table);
            }
    }
    /* A column that only fills a tile is ignored, but stale subnormals would slow it down. */
    if (x.depth % 2 && x.depth % 8 > 1)
        memset(packed + x.depth * pitch, 0,
               (size_t)round_up(x.lanes, BLOCK_K) * PACKED_X_BYTES(math));
#if LANES == 16
    if (math == FP8_DOT || (math == BF16_DOT && type != LACUNA_BF16))
        widen_fp8_columns(packed, pitch, x);
#endif
}

#endif
