/* From a group's sums to D: the one epilogue of every NVIDIA matmul kernel. */
#ifndef LACUNA_NVIDIA_EPILOGUE_H
#define LACUNA_NVIDIA_EPILOGUE_H

#include "chunk.h"

/* A group's share of D: `blocks` of 64 rows, one below the other, by `cols` columns. It may lie
 * partly or wholly outside D. Within a block, the sums are laid out as wgmma leaves them, which is
 * also a row of mma tiles for each warp: register 4 j + 2 h + e of a thread is
 *   row 16 warp + 8 h + lane / 4, column 8 j + 2 (lane % 4) + e. */
struct share {
    int generation;
    int blocks;          /* 1 to 4 */
    int cols;            /* a multiple of 16, up to 256 */
    ptx_val batch, f, n; /* s64: its corner, f and n multiples of 16 */
    ptx_val f_end;       /* optional, s64: rows from there on are another's */
    ptx_val thread;      /* 0 to 127 */
    ptx_val barrier;     /* a bar.sync number that is the group's own */
    ptx_val shared;      /* the group's own shared memory, aligned to 128 bytes */
};

enum { INPUT_C, INPUT_GATE, INPUT_COUNT }; /* matrices that the epilogue reads */

/* A group's shared memory: a chunk of D, the vectors as f32, and a few chunks of each input. */
struct staging {
    int chunk_cols;
    int input[INPUT_COUNT], input_bytes[INPUT_COUNT];
    int vector_count, vector_length, vectors;
    int bytes;
};

/* What the steps of a share's epilogue work from. */
struct finisher {
    const struct epilogue_key *key;
    const struct share *share;
    struct staging staging;
    ptx_type real;
    struct window d, inputs[INPUT_COUNT];
    struct window thread_d; /* for direct stores */
};

/* Loads that the epilogue has started and not yet needed. */
struct epilogue_loads {
    ptx_val words;
    ptx_vec vectors[VECTOR_COUNT];
};

/* What is constant along a row: t = sum scale + bias, for two rows of each block. */
struct factors {
    ptx_vec row_scale, row_bias;
    ptx_val beta, scale_d;
    ptx_val has_our_codes;
};

/* The shared memory of one group; a multiple of 128. */
int lacuna_epilogue_shared_bytes(const struct epilogue_key *key, int blocks, int cols);

int lacuna_epilogue_chunks(const struct epilogue_key *key, int blocks, int cols);

/* The steps, in order. Only the last needs the sums, so a kernel can hide the others. One that is
 * short of registers makes a second finisher after its main loop. */

struct finisher lacuna_emit_finisher(ptx_builder *b, const struct epilogue_key *key,
                                     const struct share *share);

/* With C or a gate, this uses the group's shared memory from here on, and commits cp.async groups.
 */
struct epilogue_loads lacuna_emit_epilogue_loads(ptx_builder *b, const struct finisher *x);

struct factors lacuna_emit_factors(ptx_builder *b, const struct finisher *x,
                                   const struct epilogue_loads *loads);

/* `sums` is f32 or s32: cols / 2 registers for each block in turn. If the codes are another
 * library's, it poisons the share and tells the host instead. A group may go straight on to its
 * next share. */
void lacuna_emit_epilogue(ptx_builder *b, const struct finisher *x, const struct factors *f,
                          ptx_vec sums);

/* Between epilogue.c and factors.c */

struct epilogue_loads lacuna_emit_factor_loads(ptx_builder *b, const struct finisher *x);

/* Applies a vector to a chunk in place, if the key asks for that. */
void lacuna_emit_apply_vector(ptx_builder *b, const struct finisher *x, int which, struct chunk c,
                              ptx_vec values);

static inline bool only_copies(const struct epilogue_key *key)
{
    return key->d.type == LACUNA_I32 && !key->general;
}

static inline void emit_group_sync(ptx_builder *b, const struct finisher *x)
{
    ptx_bar_sync(b, x->share->barrier, GROUP);
}

#endif
