/* The Hopper family: one thread feeds a ring of stages by tensor copies, and up to three groups
 * multiply out of it with wgmma.sp. A cluster can share operands by multicast, split k, or both.
 * Where tensor copies cannot bring X, feeder warps do. */
#ifndef LACUNA_NVIDIA_HOPPER_H
#define LACUNA_NVIDIA_HOPPER_H

#include "layout.h"
#include "nvidia/family.h"
#include "nvidia/tile_order.h"

enum {
    MMA_DEPTH = 64, /* bytes of each column of X that one wgmma takes */
    MAX_DEPTH = 512,
    WARP_ROWS = 16,
    NARROW_COLS = 64,
    MAX_GROUP_BLOCKS = 2,
    BARRIER_BYTES = 8,
    SWIZZLE_SPAN = 128,
    FEEDERS = 7,        /* warps; with the producer's they make two groups */
    PIECE_BYTES = 4096, /* of X, that a feeder has in flight */
    SM_SHARED_BYTES = 228 << 10,
};

enum operand { VALUES, CODES, X, OPERAND_COUNT };

/* Each operand has a map. These two have shorter boxes, for the lines left over at the end. */
enum { LAST_VALUES_MAP = OPERAND_COUNT, LAST_X_MAP, MAP_COUNT };

/* An operand's ring. A slot is `boxes` of `lines` by `line_bytes`, one after the other. Each of the
 * `sharers` blocks copies its part of every box's lines to them all. */
struct staged {
    int boxes, lines, line_bytes, sharers;
    int offset, slots;
};

static inline int slot_bytes(const struct staged *s)
{
    return s->boxes * s->lines * s->line_bytes;
}

/* What follows from a key. Offsets are in shared memory. */
struct hopper_plan {
    const struct kernel_key *key;
    int blocks;  /* of 64 rows, for each group */
    int stage_k; /* elements of k in a stage */
    int spans;   /* of a swizzle, in a stage's depth */
    int team;    /* groups that share a tile */
    int sharers, cluster;

    /* A narrow tile's time is that of its loads. So the launch gives it just the rows, in whole
     * warps' worth, that keep every multiprocessor loading. */
    bool is_elastic;

    int pieces;        /* of a stage's X; 0 if tensor copies bring it */
    bool transposes_x; /* it is N-contiguous in shared memory too */
    struct staged staged[OPERAND_COUNT];
    int stages;

    /* The L2 cache serves half a line hardly faster than a whole one. Where a stage's values are
     * half a line a row, a slot of them lasts for a step of two stages. */
    int stages_per_step;

    /* With split k, the first `owners` parts each sum and finish `owned_cols` of the tile. The
     * other parts' sums of those come to an inbox. */
    int owners, owned_cols;
    int inbox, inbox_bytes; /* at offset 0, it takes over the ring */

    struct epilogue_key epilogue_key;
    int epilogue, epilogue_bytes; /* for each group in turn */
    int full_barriers, empty_barriers, inbox_barrier;
    int shared_bytes;

    bool lags; /* a group starts one stage's MMAs before it waits for the last one's */
    int threads, blocks_per_sm;
    int consumer_registers, producer_registers; /* 0: every thread keeps what it starts with */
};

struct hopper_args {
    struct epilogue_args epilogue;
    struct tile_order order; /* of clusters' tiles */
    uint32_t tile_stride;    /* the clusters launched */
    uint32_t tile_rows;
    uint32_t f, n;  /* again: each 64 bytes that the producer reads cost it a miss at its start */
    uint32_t steps; /* that cover k */
    uint32_t last_spans;
    uint32_t last_s_batch, last_x_batch;
    uint32_t prefetch_steps; /* of S, into L2, while the previous kernel ends */
    uint32_t streams_s;      /* S is read about once */
    int32_t k;
    struct operand_args x; /* for the feeders */
    lacuna_tensor_map maps[MAP_COUNT];
};

/* Of one thread, in a stage. */
static inline int code_words(const struct hopper_plan *plan)
{
    return plan->blocks * plan->stage_k / CODE_TILE;
}

static inline int64_t steps_of(const struct hopper_plan *plan, int64_t k)
{
    return ceil_div(k, plan->stage_k * plan->stages_per_step);
}

/* Those of the last stage that k reaches. The rest are neither copied nor multiplied. There are
 * none in a stage that only completes a step. */
static inline int last_spans_of(const struct hopper_plan *plan, int64_t k)
{
    int64_t stages = steps_of(plan, k) * plan->stages_per_step;
    return (int)(ceil_div(k * plan->spans, plan->stage_k) - (stages - 1) * plan->spans);
}

/* How a problem's tiles fall on the device. A cluster's tile is one of each of its sharers'. */
struct schedule {
    int64_t tile_rows;         /* of one block */
    int64_t rows, cols, tiles; /* of clusters' tiles */
    int64_t band_rows;
    int64_t rounds, clusters_per_round;
};

/* `room` is how many blocks run at once. */
struct schedule lacuna_hopper_schedule(const struct hopper_plan *plan, const struct problem *p,
                                       int64_t room);

/* Clusters take several tiles each only if the device cannot hold one for every tile. */
static inline int64_t clusters_launched(const struct hopper_plan *plan, const struct schedule *s,
                                        int64_t resident_blocks)
{
    bool one_tile_each = plan->inbox_bytes || s->tiles * plan->cluster <= resident_blocks;
    return one_tile_each ? s->tiles : s->clusters_per_round;
}

/* Returns why the key has no kernel, or NULL. */
const char *lacuna_hopper_plan(const struct kernel_key *key, struct hopper_plan *plan);

lacuna_generator lacuna_hopper_generate;

double lacuna_hopper_seconds(const lacuna_device_info *device, const struct kernel_key *key,
                             const struct problem *p, lacuna_bound *bound);

#endif
