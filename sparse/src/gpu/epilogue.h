/* The epilogue as a GPU kernel gets it: what its code depends on, and its arguments. */
#ifndef LACUNA_GPU_EPILOGUE_H
#define LACUNA_GPU_EPILOGUE_H

#include "operand.h"

/* The activations, as four shapes of code whose constants are kernel arguments.
 * With s(x) = 1 / (1 + 2^x): */
enum activation_shape {
    UNCHANGED,
    CLIPPED,  /* t > u ? min(t, v) : w */
    SLOPED,   /* t > 0 ? t : u t + v */
    GATED,    /* w t s(t (u + v t^2)) */
    SQUASHED, /* v s(u t) + w */
};

struct activation_args {
    enum activation_shape shape;
    float u, v, w;
};

struct chunk_format {
    lacuna_type type;
    bool column_major;
};

struct matrix_args {
    char *data;
    int64_t ld, batch_stride; /* in bytes */
    uint32_t aligned_lines;   /* every line starts on a multiple of 16 bytes */
};

enum { ALPHA_VECTOR, BIAS_VECTOR, BETA_VECTOR, VECTOR_COUNT };
enum axis { NO_AXIS, ALONG_F, ALONG_N };

/* What an epilogue's code depends on. A plain one applies alpha, the scales of the product, and
 * vectors along f; to i32 it only copies. A general one has code for just its further steps: a
 * branch around each absent one would cost a miss in the instruction cache. */
struct epilogue_key {
    struct chunk_format d, c, gate; /* C and the gate may have no type */
    bool general;
    bool scales_d;
    bool saturates;                      /* D is f16 or bf16, and stays finite */
    uint8_t activation;                  /* an activation_shape */
    uint8_t chunk_vectors[VECTOR_COUNT]; /* the axis of each that a plain one could not apply */
    bool narrow; /* halves the chunks, for a kernel that is short of shared memory */
    bool direct; /* stores D from the registers; the share's chunks are few, and whole */
    bool ragged; /* has code for unaligned rows of D alone, which is quicker at them */
};

enum { FIRST_CODES, SCALE_S, SCALE_X, SCALE_C, SCALE_D, WORD_COUNT };

struct vector_args {
    const char *data;
    int64_t batch_stride; /* in bytes */
    uint32_t type, along_n;
};

/* The first member of every matmul kernel's parameter. */
struct epilogue_args {
    int64_t f, n;
    volatile int32_t *foreign_codes;
    struct matrix_args d, c, gate;
    struct vector_args vectors[VECTOR_COUNT];
    const void *words[WORD_COUNT]; /* each may be NULL */
    float alpha, beta;
    struct activation_args activation;
};

struct epilogue_key lacuna_epilogue_key(const struct problem *p);
struct epilogue_args lacuna_epilogue_args(const struct problem *p, volatile int32_t *foreign_codes);

static inline bool has_inputs(const struct epilogue_key *key)
{
    return key->c.type || key->gate.type;
}

static inline bool has_chunk_vectors(const struct epilogue_key *key)
{
    const uint8_t *axes = key->chunk_vectors;
    return axes[ALPHA_VECTOR] || axes[BIAS_VECTOR] || axes[BETA_VECTOR];
}

#endif
