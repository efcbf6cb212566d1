/* A stage's matrix instructions, dealt out among the instructions that move data. A wave issues in
 * order, so only what stands between two of them runs in their shadow. */
#ifndef LACUNA_AMD_PACER_H
#define LACUNA_AMD_PACER_H

#include "kernel.h"

/* Each side's fragments have an early and a late half, and the products go quadrant by quadrant:
 * early S by early X, early by late, late by early, late by late. So the first quadrant needs no
 * late fragment, and the last no early one. */
enum half { EARLY, LATE };

static inline int first_fragment(const struct shape *s, int axis, int half)
{
    return half == EARLY ? 0 : half == LATE ? early_fragments(s, axis) : s->fragments[axis];
}

struct product {
    uint8_t step, half, row, col;
};

struct pacer {
    amd_builder *b;
    const struct shape *s;
    amd_val sums, fragments[OPERAND_COUNT];
    amd_val shifted_codes; /* one half's, for a step's second instruction, since ABID stays 0 */
    struct product products[MAX_PRODUCTS];
    int count, last_quadrant, done;
    int first, end, beats, beat; /* the span under way */
};

/* Allocates the fragments. */
void lacuna_amd_pacer_init(struct pacer *p, amd_builder *b, const struct shape *s, amd_val sums);

amd_val lacuna_amd_fragment(const struct pacer *p, int operand, int step, int fragment);

/* What one of its reads fills. */
static inline amd_val fragment_part(const struct pacer *p, int operand, int step, int fragment,
                                    int read)
{
    int words = words_of(p->s->tiles[operand].read_bytes);
    return amd_slice(lacuna_amd_fragment(p, operand, step, fragment), read * words, words);
}

/* Emits the products before number `end` that are still due. */
void lacuna_amd_multiply_until(struct pacer *p, int end);

/* Emits the products that are still due from a fragment of S, so that it may be overwritten. */
void lacuna_amd_retire_row(struct pacer *p, int row);

/* The same as lacuna_amd_multiply_until, but each is followed by an equal part of `beats` calls of
 * `pace`, one for each instruction. So the last has a part too, and spans join without an idle
 * shadow between them. */
static inline void multiply_during(struct pacer *p, int end, int beats)
{
    p->first = p->done;
    lacuna_amd_multiply_until(p, beats ? (int)min64(p->done + 1, end) : end);
    p->end = end;
    p->beats = beats;
    p->beat = 0;
}

/* Outside a span it does nothing. */
static inline void pace(struct pacer *p)
{
    if (p->beat == p->beats)
        return;
    int begun = (p->end - p->first) * ++p->beat / p->beats + 1;
    lacuna_amd_multiply_until(p, (int)min64(p->first + begun, p->end));
}

#endif
