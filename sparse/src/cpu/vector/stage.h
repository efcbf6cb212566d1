/* Makes the panels that a kernel needs out of a band of S, in one pass. Unlike recode, it checks no
 * codes and pads with zeros, which the kernels take for empty groups. */
#ifndef LACUNA_CPU_STAGE_H
#define LACUNA_CPU_STAGE_H

#include "fp8.h"
#include "patches.h"

INLINE char *staged_block(lacuna_type type, const struct staging *s, uint64_t row, uint64_t block)
{
    return s->panels + row / PANEL_ROWS * s->panel_stride + block * block_bytes(type);
}

INLINE void stage_word(lacuna_type type, const struct staging *s, uint64_t row, uint64_t block,
                       int word, vword v)
{
    store_panel_word(type, staged_block(type, s, row, block), row % PANEL_ROWS, word, v, false);
}

INLINE void stage_codes(lacuna_type type, const struct staging *s, int64_t row)
{
    for (int64_t block = 0; block < s->blocks; block += LANES) {
        vword v[LANES];
        load_transposed(4, v, s->from.codes, row, 4 * block);
        FOR_UNROLLED (int i = 0; i < LANES; i++)
            if (block + i < s->blocks)
                store(staged_block(type, s, row, block + i) + row % PANEL_ROWS * 4,
                      deal_codes(v[i], step_depth(type), false));
    }
}

/* A vector of words is several blocks or a part of one, so their places are nearly constants. */
INLINE void stage_rows(lacuna_type type, const struct staging *s, int64_t row)
{
    const uint64_t block_words = 4 * element_bytes(type), words = s->blocks * block_words;
    for (uint64_t first = 0; first < words; first += LANES) {
        vword v[LANES];
        load_transposed(4, v, s->from.values, row, 4 * first);
        FOR_UNROLLED (int i = 0; i < LANES; i++)
            if (first + i / block_words * block_words < words)
                stage_word(type, s, row, first / block_words + i / block_words,
                           first % block_words + i % block_words, v[i]);
    }
}

INLINE void stage_columns(lacuna_type type, const struct staging *s, int64_t block)
{
    const int element = element_bytes(type), per_word = 4 / element, words = 4 * element;
    for (int64_t row = 0; row < s->rows; row += per_word * LANES)
        FOR_ROLLED (int word = 0; word < words; word++) {
            vword lines[4];
            load_runs(lines, per_word, s->from.values, block * BLOCK_VALUES + word * per_word,
                      row * element);
            zip(element, lines);
            FOR_UNROLLED (int i = 0; i < per_word; i++)
                if (row + i * LANES < s->rows)
                    stage_word(type, s, row + i * LANES, block, word, lines[i]);
        }
}

INLINE void stage_as(lacuna_type type, struct staging s)
{
    for (int64_t row = 0; row < s.rows; row += LANES) {
        stage_codes(type, &s, row);
        if (s.from.values.transposed)
            stage_rows(type, &s, row);
    }
    if (!s.from.values.transposed)
        for (int64_t block = 0; block < s.blocks; block++)
            stage_columns(type, &s, block);
}

static void stage(const struct staging *s)
{
    FOR_PANEL_TYPE(s->from.type, stage_as, *s);
}

/* From panels of fp8 to panels of bf16. */
INLINE void widen_panels_by(bool has_vbmi, struct staging s)
{
    const struct fp8_table table = fp8_table_of(s.from.type, has_vbmi);
    for (int64_t row = 0; row < s.rows; row += LANES) {
        const char *from = s.from.values.data + row / PANEL_ROWS * s.from.values.pitch;
        int lane = row % PANEL_ROWS;
        for (int64_t block = 0; block < s.blocks; block++, from += block_bytes(LACUNA_E4M3)) {
            vword codes = deal_codes(load(from + 4 * lane), step_depth(LACUNA_E4M3), true);
            store(staged_block(LACUNA_BF16, &s, row, block) + 4 * lane,
                  deal_codes(codes, step_depth(LACUNA_BF16), false));
            FOR_UNROLLED (int word = 0; word < 4; word++) {
                vword pairs[2];
                widen_fp8_pairs(has_vbmi, &table, load_panel_word(LACUNA_E4M3, from, lane, word),
                                pairs);
                FOR_UNROLLED (int half = 0; half < 2; half++)
                    stage_word(LACUNA_BF16, &s, row, block, 2 * word + half, pairs[half]);
            }
        }
    }
}

#if LANES == 16
static WITH_BF16 void look_up_panels(const struct staging *s)
{
    widen_panels_by(true, *s);
}
#endif

static void widen_panels(const struct staging *s, enum level level)
{
    (void)level;
#if LANES == 16
    if (level >= AVX512_BF16) {
        look_up_panels(s);
        return;
    }
#endif
    widen_panels_by(false, *s);
}

#endif
