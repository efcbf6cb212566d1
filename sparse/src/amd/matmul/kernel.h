/* The parameter of the matmul kernels, and what the parts of their generator share. */
#ifndef LACUNA_AMD_KERNEL_H
#define LACUNA_AMD_KERNEL_H

#include "amd/emit.h"
#include "gpu/tile_order.h"
#include "shape.h"

/* Strides are in bytes. */
struct operand_args {
    const char *data;
    int64_t ld, batch_stride, tile_stride, stage_stride;
    uint32_t last_bytes; /* what a row has of the last stage */
};

struct grid_args {
    struct tile_order order;
    int64_t first_batch;
    uint32_t first_tile;
    struct divisor chiplets;
    uint32_t per_chiplet, longer_chiplets; /* the first few take one more block */
    uint32_t last_tile[AXIS_COUNT], last_extent[AXIS_COUNT];
};

struct matmul_args {
    struct epilogue_args epilogue;
    struct grid_args grid;
    struct operand_args operands[OPERAND_COUNT];
    uint32_t stages;
    uint32_t plain_stages; /* the first, whose loads need no masks and only 32-bit offsets */
    uint32_t part_stages;  /* what each block of a split takes */

    /* A split's first kernel has the partial sums as its D. Their lines end on whole runs. */
    struct matrix_args partial;
    int64_t part_stride;
};

#define ARG(field) amd_arg(b, struct matmul_args, field)

/* The field of an element of an array in the parameter. */
#define ARG_OF(array, index, field)                                         \
    amd_load_args(b,                                                        \
                  offsetof(struct matmul_args, array[0] field) + /*NOLINT*/ \
                      (index) * sizeof((struct matmul_args *)0)->array[0],  \
                  sizeof((struct matmul_args *)0)->array[0] field, #array #field)

/* A block's tile of D, in SGPRs. */
struct corner {
    amd_val batch;              /* 64 bits */
    amd_val tile[AXIS_COUNT];   /* counted in tiles */
    amd_val extent[AXIS_COUNT]; /* how much of it D has: at least 1 */
};

/* The selectors of v_perm_b32 that join the same halves of two words, or pair their bytes. */
enum {
    LOW_HALVES = 0x05040100,
    HIGH_HALVES = 0x07060302,
    LOW_BYTES_PAIRED = 0x05010400,
    HIGH_BYTES_PAIRED = 0x07030602,
};

/* A wave's sums for one pair of fragments. Register r of a lane has the fragment's
 * row lane / 16 * fragment_sums + r, and column lane % 16. */
static inline amd_val sums_of(const struct shape *s, amd_val sums, int row, int col)
{
    return amd_slice(sums, (row * s->fragments[N] + col) * s->fragment_sums, s->fragment_sums);
}

/* Multiplies the block's part of k into `sums`. Other waves may still be reading LDS after it. */
void lacuna_amd_emit_products(amd_builder *b, const struct shape *s, const struct corner *corner,
                              amd_val sums);

/* About how many instructions a wave issues in a stage of the main loop, products included. */
int lacuna_amd_stage_instructions(const struct shape *s);

/* The key of a split's first kernel: that of a plain matmul whose D holds sums. */
struct kernel_key lacuna_amd_first_key(const struct kernel_key *key);

/* The warm path, and the size of its workspace. */
lacuna_status lacuna_amd_launch(struct queue queue, const struct plan *plan,
                                const struct problem *p);
size_t lacuna_amd_workspace_bytes(const struct kernel_key *key, const struct problem *p);

/* The kernel that multiplies, and the one that finishes a split. */
lacuna_generator lacuna_amd_generate_matmul, lacuna_amd_generate_sum;

#endif
