/* Transpositions in registers. */
#ifndef LACUNA_CPU_TRANSPOSE_H
#define LACUNA_CPU_TRANSPOSE_H

#include "simd.h"

/* Elements i and up of two vectors of n, in turns. */
#define ZIP_2(i, n) i, i + n, i + 1, i + 1 + n
#define ZIP_4(i, n) ZIP_2(i, n), ZIP_2(i + 2, n)
#define LOW_WORDS(i) ZIP_2(i, LANES)
#define LOW_HALVES(i) ZIP_4(2 * (i), 2 * LANES)
#define LOW_BYTES(i) ZIP_4(4 * (i), 4 * LANES), ZIP_4(4 * (i) + 4, 4 * LANES)
#define HIGH_WORDS(i) LOW_WORDS(i + 2)
#define HIGH_HALVES(i) LOW_HALVES(i + 2)
#define HIGH_BYTES(i) LOW_BYTES(i + 2)
#define ZIPPED(type, a, b, pattern) \
    (vword) __builtin_shufflevector((type)(a), (type)(b), EACH_RUN(pattern))

/* A perfect shuffle of the elements that two or four vectors have in each run of four lanes. It
 * rotates the bits of an element's index by one, so a few of them make any transposition. */
INLINE void riffle(int element, vword v[], int count, int times)
{
    const int half = count / 2;
    FOR_UNROLLED (int time = 0; time < times; time++) {
        const vword pairs[2][2] = {{v[0], v[half]}, {v[1], v[count - 1]}};
        FOR_UNROLLED (int i = 0; i < half; i++) {
            vword a = pairs[i][0], b = pairs[i][1];
            v[2 * i] = element == 4   ? ZIPPED(vword, a, b, LOW_WORDS)
                       : element == 2 ? ZIPPED(by_16, a, b, LOW_HALVES)
                                      : ZIPPED(by_8, a, b, LOW_BYTES);
            v[2 * i + 1] = element == 4   ? ZIPPED(vword, a, b, HIGH_WORDS)
                           : element == 2 ? ZIPPED(by_16, a, b, HIGH_HALVES)
                                          : ZIPPED(by_8, a, b, HIGH_BYTES);
        }
    }
}

/* Transposes the 4 x 4 words that four vectors have in each run of four lanes. */
INLINE void transpose_runs(vword v[4])
{
    riffle(4, v, 4, 2);
}

/* The second half of a transposition, which moves whole runs. */
INLINE void exchange_runs(vword v[LANES])
{
    FOR_UNROLLED (int round = 0; round < LANES / 8; round++)
        FOR_UNROLLED (int pair = 0; pair < LANES / 2; pair++) {
            int apart = 4 << round, i = pair / apart * 2 * apart + pair % apart;
            vword a = v[i], b = v[i + apart];
            v[i] = __builtin_shufflevector(a, b, ALTERNATE_RUNS(0));
            v[i + apart] = __builtin_shufflevector(a, b, ALTERNATE_RUNS(4));
        }
}

/* Transposes words. If they are of smaller elements, each four words of a lane then become a quad,
 * as if by quad_from_words, for less than that costs. */
INLINE void transpose(int element, vword v[LANES])
{
    FOR_UNROLLED (int i = 0; i < LANES; i += 4) {
        riffle(element, v + i, 4, 2);
        if (element == 1) { /* puts the groups in the order 0, 2, 1, 3 */
            vword second = v[i + 1];
            v[i + 1] = v[i + 2];
            v[i + 2] = second;
        }
        riffle(element, v + i, 4, 2 / element);
    }
    exchange_runs(v);
}

/* Cuts a vector into pieces of four elements, and deals them to the runs like cards, or collects
 * them again. */
INLINE vword deal_to_runs(int element, vword v, bool inverse)
{
#if LANES > 4
    const vword lane = {EACH_RUN(RUN)};
    const int hands = inverse ? 4 / element : LANES / 4, cards = LANES / element / hands;
    vword piece = lane / element;
    return pick_words(v, (piece % cards * hands + piece / cards) * element + lane % element);
#else
    (void)element, (void)inverse;
    return v;
#endif
}

/* From as many vectors as a word has elements, to words that have one element of each, in order. */
INLINE void zip(int element, vword v[])
{
    const int count = 4 / element;
    if (count == 1)
        return;
    FOR_UNROLLED (int i = 0; i < count; i++)
        v[i] = deal_to_runs(element, v[i], false);
    riffle(element, v, count, 2 / element);
}

INLINE void unzip(int element, vword v[])
{
    const int count = 4 / element;
    if (count == 1)
        return;
    riffle(element, v, count, element == 1 ? 4 : 3);
    FOR_UNROLLED (int i = 0; i < count; i++)
        v[i] = deal_to_runs(element, v[i], true);
}

#endif
