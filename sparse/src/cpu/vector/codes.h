/* Position codes between the layouts and words: eight codes to a word, in order, rows as lanes. */
#ifndef LACUNA_CPU_CODES_H
#define LACUNA_CPU_CODES_H

#include "layout.h"
#include "moves.h"
#include "quads.h"

static const uint32_t empty_codes = EMPTY_GROUP_CODE * 0x11111111U;

/* In each code, the second position must exceed the first. */
static bool codes_are_valid(struct words codes, int64_t rows, int64_t blocks)
{
    vword ordered = splat(UINT32_MAX);
    for (int64_t block = 0; block < blocks; block++)
        for (int64_t row = 0; row < rows; row += LANES) {
            vword word = load(words_at(codes, row, block).data);
            ordered &= (word >> 2 & 0x33333333) + (~word & 0x33333333);
        }
    return !any((ordered & 0x44444444) != 0x44444444);
}

static void read_portable_codes(struct words to, int64_t rows, int64_t blocks, struct window from)
{
    gather_transposed(to, rows, blocks, from);
    for (int64_t row = from.depth < 4 * blocks ? 0 : from.lanes; row < rows; row++)
        for (int64_t byte = row < from.lanes ? from.depth : 0; byte < 4 * blocks; byte++)
            *words_at(to, row, byte / 4).data |= (empty_codes & 0xFF) << byte % 4 * 8;
}

/* A panel's part of an NVIDIA tile is eight runs of four words: run r has the code words of rows r
 * and r + 8 for one block, and then for the next. With 16-bit types the two rows trade halves. This
 * moves four such runs, in the first four lanes of vectors. */
INLINE void move_nvidia_runs(bool writes, bool trades, struct words codes, char *runs)
{
    enum { RUN_BYTES = 16 };
    void *words[4];
    vword v[4] = {0};
    FOR_UNROLLED (int i = 0; i < 4; i++) {
        words[i] = words_at(codes, i % 2 * 8, i / 2).data;
        v[i] = ~load_first(writes ? words[i] : runs + i * RUN_BYTES, RUN_BYTES);
    }
    if (!writes)
        transpose_runs(v);
    if (trades) {
        exchange(&v[0], &v[1], 16);
        exchange(&v[2], &v[3], 16);
    }
    if (writes)
        transpose_runs(v);
    FOR_UNROLLED (int i = 0; i < 4; i++)
        memcpy(writes ? runs + i * RUN_BYTES : words[i], &v[i], RUN_BYTES);
}

/* `tiles` starts at the region's first. A region that starts inside a tile is no taller than one.
 */
INLINE void move_nvidia_codes(bool writes, struct words codes, struct region at, lacuna_type type,
                              struct window tiles)
{
    int element = element_bytes(type);
    for (int64_t row = 0; row < at.rows; row += PANEL_ROWS) {
        char *tile = tiles.data + row / CODE_TILE * tiles.pitch;
        for (int64_t block = 0; block < at.length / BLOCK_K; block += 2, tile += CODE_TILE_BYTES)
            FOR_UNROLLED (int r = 0; r < 8; r += 4) {
                char *runs = tile + nvidia_code_byte(element, (at.f + row) % CODE_TILE + r, 0);
                __builtin_prefetch(runs + tiles.ahead);
                move_nvidia_runs(writes, element == 2, words_at(codes, row + r, block), runs);
            }
    }
}

/* Exchanges the bits under `mask` with those `distance` above them. */
INLINE vword swap_bits(vword v, uint32_t mask, int distance)
{
    vword differences = (v ^ v >> distance) & mask;
    return v ^ differences ^ differences << distance;
}

/* Deals the 16 positions of a code word into the `depth` fields of panels.h, or collects them
 * again. */
INLINE vword deal_codes(vword codes, int depth, bool inverse)
{
    static const uint32_t masks[3] = {0x0C0C0C0C, 0x00F000F0, 0x0000FF00};
    if (depth == 4)
        return swap_bits(swap_bits(codes, 0x00CC00CC, 6), 0x0000F0F0, 12);
    if (depth == 2) {
        FOR_UNROLLED (int i = 0; i < 3; i++) {
            int level = inverse ? 2 - i : i;
            codes = swap_bits(codes, masks[level], 2 << level);
        }
    }
    return codes;
}

#endif
