/* Compresses a dense window into a patch, and expands a patch into one. */
#ifndef LACUNA_CPU_DENSE_H
#define LACUNA_CPU_DENSE_H

#include "patches.h"
#include "quads.h"

/* What compressing needs to know, and what it finds. */
struct census {
    uint32_t nonzero_bits;
    vword dropped; /* the OR of all elements that were not kept */
};

/* Keeps the first two nonzeros by the rule of layout.h, and returns their codes. */
INLINE vword compress_quad(int element, struct quad q, struct census *census, vword kept[2])
{
    const vword none = {0};
    condition has[4];
    FOR_UNROLLED (int i = 0; i < 4; i++)
        has[i] = has_any_of(element, q.at[i], census->nonzero_bits);
    condition two_by_1 = has[0] & has[1], two_by_2 = (has[0] | has[1]) & has[2];
    vword third = where(element, has[2], q.at[2], none);
    vword last = where(element, has[3], q.at[3], none);
    kept[0] = where(element, has[0], q.at[0], where(element, has[1], q.at[1], third));
    kept[1] = where(element, two_by_1, q.at[1], where(element, two_by_2, third, last));
    census->dropped |= where(element, two_by_1, third | last, where(element, two_by_2, last, none));
    vword code = where(element, has[1], repeated(element, 0xD), repeated(element, 0xE));
    code = where(element, has[0], repeated(element, 0xC), code);
    code = where(element, two_by_2, code ^ repeated(element, 4), code);
    return where(element, two_by_1, repeated(element, 4), code);
}

INLINE struct quad expand_quad(int element, vword codes, const vword kept[2])
{
    vword first = codes & repeated(element, 3), second = codes & repeated(element, 3 << 2);
    struct quad q = {0};
    FOR_UNROLLED (int i = 0; i < 3; i++) {
        q.at[i] |= kept[0] & (vword)equal(element, first, repeated(element, i));
        q.at[i + 1] |= kept[1] & (vword)equal(element, second, repeated(element, (i + 1) << 2));
    }
    return q;
}

/* A row-major window is transposed as words. A quad is then four dense words and two words of
 * values, and a block is 2 `element` quads. In a quad's word of codes, the odd groups lie 12 bits
 * above their places in a row's code word. */

INLINE void compress_rows(int element, struct patch p, struct window from, struct census *census)
{
    const int code_bits = 16 / element;
    const uint64_t quads = p.at.length / 16 * element, block_quads = 2 * element;
    for (int64_t row = 0; row < p.at.rows; row += LANES) {
        vword codes = {0};
        for (uint64_t first = 0; first < quads; first += LANES / 4) {
            vword words[LANES];
            load_transposed(element, words, from, row, 16 * first);
            FOR_UNROLLED (int i = 0; i < LANES; i += 4) {
                vword kept[2];
                struct quad q = {{words[i], words[i + 1], words[i + 2], words[i + 3]}};
                vword code = compress_quad(element, q, census, kept);
                codes = codes >> code_bits | (code | code >> 12) << (32 - code_bits);
                if (element < 4)
                    exchange(&kept[0], &kept[1], 8 * element);
                FOR_UNROLLED (int j = 0; j < 2; j++)
                    store(values_of(p, row, 2 * first + i / 2 + j).data, kept[j]);
                if ((first + i / 4 + 1) % block_quads == 0)
                    store(codes_of(p, row, (first + i / 4) / block_quads).data, codes);
            }
        }
    }
}

INLINE void expand_rows(int element, struct patch p, struct window to)
{
    const uint64_t quads = ceil_div(to.depth * element, 16), block_quads = 2 * element;
    for (int64_t row = 0; row < to.lanes; row += LANES) {
        vword codes = {0};
        for (uint64_t first = 0; first < quads; first += LANES / 4) {
            vword words[LANES];
            FOR_UNROLLED (int i = 0; i < LANES; i += 4) {
                vword kept[2];
                if ((first + i / 4) % block_quads == 0)
                    codes = load(codes_of(p, row, (first + i / 4) / block_quads).data);
                FOR_UNROLLED (int j = 0; j < 2; j++)
                    kept[j] = load(values_of(p, row, 2 * first + i / 2 + j).data);
                if (element < 4)
                    exchange(&kept[0], &kept[1], 8 * element);
                vword code = (codes & 0xFFFF) | (codes << 12 & 0xFFFF0000);
                codes >>= 16 / element;
                words_from_quad(element, words + i, expand_quad(element, code, kept));
            }
            store_transposed(to, row, 16 * first, words);
        }
    }
}

/* Four lines of a column-major window are a quad as they stand, so just the values and the codes
 * are zipped. A line of codes has a group in each nibble of its elements. */

INLINE void compress_columns(int element, struct patch p, struct window from, struct census *census)
{
    const int per_word = 4 / element, groups = 2 * element;
    for (int64_t row = 0; row < p.at.rows; row += per_word * LANES)
        for (int64_t k = 0; k < p.at.length; k += BLOCK_K) {
            vword codes[4] = {0};
            FOR_ROLLED (int group = 0; group < BLOCK_GROUPS; group += 2) {
                vword kept[4];
                FOR_UNROLLED (int g = 0; g < 2; g++) {
                    struct quad q;
                    load_runs(q.at, 4, from, k + 4 * (group + g), row * element);
                    codes[group / groups] |= compress_quad(element, q, census, kept + 2 * g)
                                             << (group % groups + g) * 4;
                }
                FOR_UNROLLED (int i = 0; i < element; i++)
                    store_zipped(element, values_of(p, row, (k / 8 + group / 2) * element + i),
                                 p.at.rows - row, kept + i * per_word);
            }
            store_zipped(element, codes_of(p, row, k / BLOCK_K), p.at.rows - row, codes);
        }
}

INLINE void expand_columns(int element, struct patch p, struct window to)
{
    const int per_word = 4 / element, groups = 2 * element;
    for (int64_t k = 0; k < to.depth; k += BLOCK_K)
        for (int64_t row = 0; row < to.lanes; row += per_word * LANES) {
            vword codes[4];
            load_unzipped(element, codes, codes_of(p, row, k / BLOCK_K), to.lanes - row);
            FOR_ROLLED (int group = 0; group < BLOCK_GROUPS; group += 2) {
                vword kept[4];
                FOR_UNROLLED (int i = 0; i < element; i++)
                    load_unzipped(element, kept + i * per_word,
                                  values_of(p, row, (k / 8 + group / 2) * element + i),
                                  to.lanes - row);
                FOR_UNROLLED (int g = 0; g < 2; g++) {
                    vword code = codes[group / groups] >> (group % groups + g) * 4;
                    struct quad q = expand_quad(element, code, kept + 2 * g);
                    store_runs(to, k + 4 * (group + g), row * element, q.at, 4);
                }
            }
        }
}

/* False if a group has too many nonzeros. */
INLINE bool compress_patch(struct patch p, struct window from)
{
    struct census census = {.nonzero_bits = nonzero_bits(from.type)};
    if (from.transposed)
        FOR_ELEMENT(from.type, compress_rows, p, from, &census);
    else
        FOR_ELEMENT(from.type, compress_columns, p, from, &census);
    return !any(census.dropped != 0);
}

INLINE void expand_patch(struct patch p, struct window to)
{
    if (to.transposed)
        FOR_ELEMENT(to.type, expand_rows, p, to);
    else
        FOR_ELEMENT(to.type, expand_columns, p, to);
}

#endif
