/* Groups of four, side by side at their own width: a vector has 1, 2 or 4 of them in each word. */
#ifndef LACUNA_CPU_QUADS_H
#define LACUNA_CPU_QUADS_H

#include "simd.h"

/* at[i] has element i of every group. */
struct quad {
    vword at[4];
};

/* A small number in every element. */
INLINE vword repeated(int element, uint32_t x)
{
    return splat(x * (element == 1 ? 0x01010101 : element == 2 ? 0x00010001 : 1));
}

INLINE vint equal(int element, vword a, vword b)
{
    return element == 1   ? (vint)((by_8)a == (by_8)b)
           : element == 2 ? (vint)((by_16)a == (by_16)b)
                          : a == b;
}

/* A condition on each element: a bit of AVX-512's masks, or else all of the element's bits. */
#if LANES == 16
typedef uint64_t condition;

INLINE condition has_any_of(int element, vword v, uint32_t bits)
{
    native mask = (native)repeated(element, bits);
    return element == 1   ? _mm512_test_epi8_mask((native)v, mask)
           : element == 2 ? _mm512_test_epi16_mask((native)v, mask)
                          : _mm512_test_epi32_mask((native)v, mask);
}

INLINE vword where(int element, condition c, vword yes, vword no)
{
    return (vword)(element == 1   ? _mm512_mask_mov_epi8((native)no, c, (native)yes)
                   : element == 2 ? _mm512_mask_mov_epi16((native)no, c, (native)yes)
                                  : _mm512_mask_mov_epi32((native)no, c, (native)yes));
}
#else
typedef vint condition;

INLINE condition has_any_of(int element, vword v, uint32_t bits)
{
    return ~equal(element, v & repeated(element, bits), splat(0));
}

INLINE vword where(int element, condition c, vword yes, vword no)
{
    (void)element;
    return choose(c, yes, no);
}
#endif

/* Sees the pairs of fields in two words as 2 x 2 matrices, and transposes them. */
INLINE void exchange(vword *a, vword *b, int field_bits)
{
    vint low = (vint)splat(field_bits == 8 ? 0x00FF00FF : 0x0000FFFF);
    vword first = choose(low, *a, *b << field_bits);
    *b = choose(low, *a >> field_bits, *b);
    *a = first;
}

/* From four consecutive words of a row, and back. Four 8-bit groups come in the order 0, 2, 1, 3,
 * so that exchanging two elements' vectors puts those elements in memory's order. */

INLINE struct quad quad_from_words(int element, const vword w[4])
{
    if (element == 4)
        return (struct quad){{w[0], w[1], w[2], w[3]}};
    struct quad q = {{w[0], w[2], w[1], w[3]}};
    if (element == 1) {
        exchange(&q.at[0], &q.at[2], 16);
        exchange(&q.at[1], &q.at[3], 16);
    }
    exchange(&q.at[0], &q.at[1], 8 * element);
    exchange(&q.at[2], &q.at[3], 8 * element);
    return q;
}

INLINE void words_from_quad(int element, vword w[4], struct quad q)
{
    if (element < 4) {
        exchange(&q.at[0], &q.at[1], 8 * element);
        exchange(&q.at[2], &q.at[3], 8 * element);
    }
    if (element == 1) {
        exchange(&q.at[0], &q.at[2], 16);
        exchange(&q.at[1], &q.at[3], 16);
    }
    w[0] = q.at[0];
    w[1] = q.at[element == 4 ? 1 : 2];
    w[2] = q.at[element == 4 ? 2 : 1];
    w[3] = q.at[3];
}

/* `bits` are those of an element that tell it from zero. */
INLINE void find_zeros(int element, struct quad q, uint32_t bits, vint zero[4])
{
    FOR_UNROLLED (int i = 0; i < 4; i++)
        zero[i] = equal(element, q.at[i] & repeated(element, bits), splat(0));
}

INLINE vint has_two_zeros(const vint zero[4])
{
    return (zero[0] | zero[1] | (zero[2] & zero[3])) & (zero[2] | zero[3] | (zero[0] & zero[1]));
}

#endif
