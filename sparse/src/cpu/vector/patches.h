/* Patches, and their way to and from panels. */
#ifndef LACUNA_CPU_PATCHES_H
#define LACUNA_CPU_PATCHES_H

#include "codes.h"

/* Whole blocks on their way from one form to another, with rows as lanes. A word of `values`
 * packs consecutive elements of a row. */
struct patch {
    struct region at; /* within the places */
    lacuna_type type;
    uint32_t *codes, *values;
};

/* A constant pitch saves the loops a register for each of their words. */
enum { PATCH_PITCH = MAX_BAND_BYTES + MAX_LANES };

INLINE struct words patch_words(uint32_t *data)
{
    return (struct words){data, PATCH_PITCH};
}

INLINE struct words codes_of(struct patch p, int64_t row, int64_t block)
{
    return words_at(patch_words(p.codes), row, block);
}

INLINE struct words values_of(struct patch p, int64_t row, int64_t word)
{
    return words_at(patch_words(p.values), row, word);
}

/* Word `index` of the values of LANES rows. Only f16 differs from a patch: its steps are halves. */

INLINE vword load_panel_word(lacuna_type type, const char *block, int row, int index)
{
    const char *word = block + BLOCK_CODE_BYTES + index * 4 * PANEL_ROWS;
    if (type != LACUNA_F16)
        return load(word + 4 * row);
    return load_lanes(word + 2 * row, 2) | load_lanes(word + step_bytes(type) + 2 * row, 2) << 16;
}

#define EVERY_OTHER(i) i, i + 2, i + 4, i + 6
#define LOWS(i) EVERY_OTHER(2 * (i))
#define HIGHS(i) EVERY_OTHER(2 * (i) + 1)

INLINE void store_panel_word(lacuna_type type, char *block, int row, int index, vword v,
                             bool streams)
{
    char *word = block + BLOCK_CODE_BYTES + index * 4 * PANEL_ROWS;
    if (type == LACUNA_F16)
        v = (vword)__builtin_shufflevector((by_16)v, (by_16)v, EACH_RUN(LOWS), EACH_RUN(HIGHS));
    if (type != LACUNA_F16 || LANES == PANEL_ROWS) {
        write_bytes(word + 4 * row, VECTOR_BYTES, v, streams);
        return;
    }
    FOR_UNROLLED (int step = 0; step < 2; step++)
        memcpy(word + step * step_bytes(type) + 2 * row, (char *)&v + step * 2 * LANES, 2 * LANES);
}

INLINE void read_block(lacuna_type type, struct words codes, struct words values, const char *block)
{
    for (int row = 0; row < PANEL_ROWS; row += LANES) {
        store(codes.data + row, deal_codes(load(block + 4 * row), step_depth(type), true));
        for (int i = 0; i < 4 * element_bytes(type); i++)
            store(words_at(values, row, i).data, load_panel_word(type, block, row, i));
    }
}

INLINE void write_block(lacuna_type type, char *block, struct words codes, struct words values,
                        bool streams)
{
    for (int row = 0; row < PANEL_ROWS; row += LANES) {
        write_bytes(block + 4 * row, VECTOR_BYTES,
                    deal_codes(load(codes.data + row), step_depth(type), false), streams);
        for (int i = 0; i < 4 * element_bytes(type); i++)
            store_panel_word(type, block, row, i, load(words_at(values, row, i).data), streams);
    }
}

INLINE void move_panels_as(lacuna_type type, bool writes, struct patch p, struct window panels)
{
    for (int64_t row = 0; row < p.at.rows; row += PANEL_ROWS) {
        char *block = panels.data + row / PANEL_ROWS * panels.pitch;
        for (int64_t i = 0; i < p.at.length / BLOCK_K; i++, block += block_bytes(type)) {
            struct words codes = codes_of(p, row, i);
            struct words values = values_of(p, row, i * 4 * element_bytes(type));
            for (int byte = 0; !panels.streams && byte < block_bytes(type); byte += CACHE_LINE)
                __builtin_prefetch(block + panels.ahead + byte);
            if (writes)
                write_block(type, block, codes, values, panels.streams);
            else
                read_block(type, codes, values, block);
        }
    }
}

/* Calls function(type, ...) with a constant type. i8 stands for all of 8 bits. */
#define FOR_PANEL_TYPE(type, function, ...)                       \
    ((type) == LACUNA_F32    ? function(LACUNA_F32, __VA_ARGS__)  \
     : (type) == LACUNA_F16  ? function(LACUNA_F16, __VA_ARGS__)  \
     : (type) == LACUNA_BF16 ? function(LACUNA_BF16, __VA_ARGS__) \
                             : function(LACUNA_I8, __VA_ARGS__))

INLINE void move_panels(bool writes, struct patch p, struct window panels)
{
    FOR_PANEL_TYPE(p.type, move_panels_as, writes, p, panels);
}

/* NVIDIA's tiles pad further than panels do, so a patch may reach beyond them. */
INLINE void read_panels(struct patch p, struct window panels)
{
    struct region all = p.at;
    p.at.rows = max64(panels.lanes, 0) * PANEL_ROWS;
    p.at.length = panels.depth / block_bytes(p.type) * BLOCK_K;
    if (p.at.rows < all.rows || p.at.length < all.length) {
        gather_padded(patch_words(p.values), all.rows, all.length / 8 * element_bytes(p.type),
                      (struct window){.data = panels.data, .type = p.type});
        for (int64_t block = 0; block < all.length / BLOCK_K; block++)
            for (int64_t row = 0; row < all.rows; row += LANES)
                store(codes_of(p, row, block).data, splat(empty_codes));
    }
    move_panels(false, p, panels);
}

#endif
