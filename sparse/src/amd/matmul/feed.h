/* An operand's way from memory to the fragments. */
#ifndef LACUNA_AMD_FEED_H
#define LACUNA_AMD_FEED_H

#include "kernel.h"
#include "pacer.h"

/* The registers of an lds_pattern. */
struct lds_cursor {
    amd_val addresses;
    uint32_t meeting_bits;
};

struct feed {
    const struct shape *s;
    const struct tile *tile;
    int operand;
    amd_val corner, ld, stage_stride, last_bytes, rows; /* SGPRs; the corner is that of stage 0 */
    amd_val buffer, pointer; /* a descriptor, and its address: the stage to load next */
    amd_val offsets;         /* of the thread's pieces, from there */
    amd_val line_offsets;    /* SGPRs: of a piece's later lines, from its first */
    amd_val staged[MAX_STAGES];
    amd_val selectors; /* for transposing */
    struct lds_cursor writer, reader;
};

struct feed lacuna_amd_emit_feed(amd_builder *b, const struct shape *s, int operand,
                                 const struct corner *corner);

/* From memory to a set of registers: load.c */

void lacuna_amd_emit_offsets(amd_builder *b, const struct feed *f);

/* Points at a stage. */
void lacuna_amd_emit_seek(amd_builder *b, const struct feed *f, amd_val stage);

/* Starts loading a piece of a plain stage. Rows beyond the matrix repeat its last, and only reach
 * sums that are never stored. */
void lacuna_amd_emit_load(amd_builder *b, const struct feed *f, int set, int piece,
                          struct pacer *pacer);

/* For any stage, of which rows have `bytes`: loads into set 0 what lies wholly inside the matrix,
 * and puts `filler` in the other words. */
void lacuna_amd_emit_masked_loads(amd_builder *b, const struct feed *f, amd_val bytes,
                                  uint32_t filler);

/* Then, once the stashes are ordered by a barrier, moves the elements that this left out to LDS. */
void lacuna_amd_emit_line_ends(amd_builder *b, const struct feed *f, amd_val bytes);

static inline amd_val staged_set(const struct feed *f, int set)
{
    return f->staged[set % f->tile->sets];
}

static inline amd_val staged_piece(const struct feed *f, int set, int piece)
{
    return amd_slice(staged_set(f, set), piece * piece_words(f->tile), piece_words(f->tile));
}

/* From there on: feed.c */

/* Writes a loaded piece to LDS. That of a direct tile goes by way of the wave's own fragments. */
void lacuna_amd_emit_stash(amd_builder *b, const struct feed *f, int set, int piece,
                           struct pacer *pacer);

/* Fills one half of the fragments from a loaded direct tile, and nothing else. */
void lacuna_amd_emit_take(amd_builder *b, const struct feed *f, int set, enum half half,
                          struct pacer *pacer);

/* How often those call `pace`. */
int lacuna_amd_stash_beats(const struct tile *t);
int lacuna_amd_take_beats(const struct tile *t);

/* Fills a fragment from LDS. */
void lacuna_amd_emit_read(amd_builder *b, const struct feed *f, int step, int fragment,
                          struct pacer *pacer);

#endif
