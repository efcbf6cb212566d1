/* From a key to a kernel's shared memory and registers, and from a problem to its tiles. */
#include "hopper.h"

#include "layout.h"

enum {
    SM_REGISTERS = 512,    /* for each lane of each of its four warp schedulers */
    MOST_REGISTERS = 240,  /* of a consumer, in a block of two groups */
    FED_REGISTERS = 168,   /* ... beside two groups of feeders */
    SPARE_REGISTERS = 40,  /* that a consumer needs beside its sums */
    SYSTEM_SHARED = 1024,  /* that the driver adds to every block */
    SMALL_INBOX = 16 << 10 /* worth room of its own, to save a cluster barrier */
};

static bool is_power_of_two(int x)
{
    return (x & (x - 1)) == 0;
}

static int team_of(const struct tiling *t)
{
    return t->groups / t->turns;
}

static const char *refuse_tiling(const struct tiling *t)
{
    if (t->turns > 1 && (t->turns != 2 || t->groups != 2 || t->split > 1))
        return "only two groups can take turns, and then k cannot be split";
    int team = team_of(t);
    if (t->groups > 3 || t->rows > 256 || t->rows % (BLOCK_ROWS * team) ||
        t->rows > MAX_GROUP_BLOCKS * BLOCK_ROWS * team)
        return "rows must be 64 or 128 for each of a tile's 1 to 3 groups, and 256 at most";
    if (t->cols % 16 || t->cols > 256)
        return "cols must be a multiple of 16, up to 256";
    if (t->depth < SWIZZLE_SPAN || t->depth > MAX_DEPTH || !is_power_of_two(t->depth))
        return "depth must be 128, 256 or 512";
    int cluster = t->share_x * t->share_s * t->split;
    if (cluster > 8 || !is_power_of_two(cluster))
        return "a cluster has 1, 2, 4 or 8 blocks";
    if (t->cols % (8 * t->share_x) || t->rows % (BLOCK_ROWS * t->share_s))
        return "blocks that share an operand must each get whole lines of 8 columns or 64 rows";
    return NULL;
}

static const char *plan_feeders(struct hopper_plan *p)
{
    const struct tiling *t = &p->key->tiling;
    p->pieces = t->cols * t->depth / PIECE_BYTES;
    if (p->pieces == 0 || !is_power_of_two(t->cols) || t->cols > 128 || p->sharers > 1 ||
        t->groups > 2)
        return "where tensor copies cannot bring x, a stage has 4 KiB or more of it, in 16, 32, 64 "
               "or 128 columns, for one block of one or two groups";
    return NULL;
}

static void plan_slots(struct hopper_plan *p)
{
    const struct tiling *t = &p->key->tiling;
    int element = bytes_of(p->key->type), span = SWIZZLE_SPAN;
    p->stage_k = t->depth / element;
    p->spans = t->depth / SWIZZLE_SPAN;
    if (p->transposes_x) {
        while (t->cols * element % span)
            span /= 2;
        p->staged[X] =
            (struct staged){t->cols * element / span, p->stage_k, span, .sharers = t->share_x};
    } else {
        p->staged[X] = (struct staged){p->spans, t->cols, span, .sharers = t->share_x};
    }
    p->stages_per_step = t->depth / 2 < SWIZZLE_SPAN ? 2 : 1;
    int value_bytes = p->stages_per_step * t->depth / 2;
    span = (int)min64(value_bytes, SWIZZLE_SPAN);
    p->staged[VALUES] = (struct staged){value_bytes / span, t->rows, span, .sharers = t->share_s};

    /* An elastic tile may start within a row of code tiles, and so reach into one more. */
    int code_rows = t->rows / CODE_TILE, code_bytes = p->stage_k / CODE_TILE * CODE_TILE_BYTES;
    p->staged[CODES] = p->is_elastic
                           ? (struct staged){code_rows + 1, 1, code_bytes, .sharers = 1}
                           : (struct staged){1, code_rows, code_bytes, .sharers = t->share_s};
}

/* Returns the rings' bytes. Codes come last, since only their slots are not whole swizzle periods.
 */
static int place_rings(struct hopper_plan *p)
{
    static const enum operand order[] = {X, VALUES, CODES};
    int bytes = 0;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        struct staged *s = &p->staged[order[i]];
        s->offset = bytes;

        /* Its slot must be free once the stage that brings a step's values is. */
        s->slots = order[i] == VALUES && p->stages_per_step == 2 ? p->stages / 2 + 1 : p->stages;
        bytes += s->slots * slot_bytes(s);
    }
    return bytes;
}

/* Rows that merely start within a sector are worth the ragged store only for wide elements. */
static bool has_ragged_rows(const struct kernel_key *key)
{
    int element = bytes_of(key->epilogue.d.type);
    return !key->epilogue.d.column_major &&
           ((element > 1 && key->d_is_unaligned) || (element == 4 && key->d_splits_sectors));
}

static const char *plan_shared_memory(struct hopper_plan *p)
{
    const struct tiling *t = &p->key->tiling;
    for (p->owners = t->split; t->cols % (16 * p->owners);)
        p->owners /= 2;
    p->owned_cols = t->cols / p->owners;
    p->inbox_bytes = (t->split - 1) * t->rows * p->owned_cols * 4;
    int own_inbox = p->inbox_bytes <= SMALL_INBOX ? p->inbox_bytes : 0;

    p->epilogue_key = p->key->epilogue;
    p->epilogue_key.ragged = has_ragged_rows(p->key) && p->owned_cols > NARROW_COLS;
    p->epilogue_key.direct = p->owned_cols == 16; /* with 32, staging is as quick */
    int most_sums = p->pieces && p->epilogue_key.ragged ? 64 : 192;

    /* A stage is worth more than wide chunks, and beside the most sums they would spill. */
    for (int attempt = 0; (p->stages = t->stages - attempt / 2) >= 2; attempt++) {
        p->epilogue_key.narrow = attempt % 2 || p->blocks * t->cols / 2 > most_sums;
        p->epilogue_bytes =
            lacuna_epilogue_shared_bytes(&p->epilogue_key, p->blocks, p->owned_cols);
        int rings = place_rings(p);
        p->inbox = own_inbox ? rings : 0;
        p->epilogue = own_inbox ? rings + own_inbox : (int)max64(rings, p->inbox_bytes);
        p->full_barriers = p->epilogue + t->groups * p->epilogue_bytes;
        p->empty_barriers = p->full_barriers + p->stages * BARRIER_BYTES;
        p->inbox_barrier = p->empty_barriers + p->stages * BARRIER_BYTES;
        p->shared_bytes = p->inbox_barrier + BARRIER_BYTES;
        if (p->shared_bytes <= p->key->shared_limit)
            return NULL;
    }
    return "shared memory has no room for two stages";
}

/* A general epilogue also holds a chunk of each input, and works in f64 for i32. */
static int epilogue_registers(const struct epilogue_key *e)
{
    if (!e->general)
        return 0;
    return e->d.type == LACUNA_I32 ? 24 : 8 + 12 * (!!e->c.type + !!e->gate.type);
}

static const char *plan_registers_with_feeders(struct hopper_plan *p, int needed)
{
    int groups = p->key->tiling.groups + 2, even_share = SM_REGISTERS / groups / 8 * 8;
    p->threads = groups * GROUP;
    p->blocks_per_sm = 1;
    if (needed > even_share && groups == 4) {
        p->consumer_registers = FED_REGISTERS;
        p->producer_registers = SM_REGISTERS / 2 - FED_REGISTERS;
    }
    return needed <= FED_REGISTERS + 8 ? NULL : "the sums leave too few registers";
}

static const char *plan_registers(struct hopper_plan *p)
{
    const struct kernel_key *key = p->key;
    int groups = key->tiling.groups, sums = p->blocks * key->tiling.cols / 2;
    int needed = sums + SPARE_REGISTERS + epilogue_registers(&key->epilogue);
    if (code_words(p) > 4) /* two stages' worth, which do not fit among the spare ones */
        needed += 2 * code_words(p);
    if (p->pieces)
        return plan_registers_with_feeders(p, needed);

    p->threads = groups * GROUP + 2 * WARP; /* with the producer's and the prefetcher's */
    int by_memory = SM_SHARED_BYTES / (p->shared_bytes + SYSTEM_SHARED);
    for (p->blocks_per_sm = (int)min64(by_memory, 4); p->blocks_per_sm; p->blocks_per_sm--) {
        int64_t warps_per_scheduler = ceil_div(p->blocks_per_sm * p->threads, 4 * WARP);
        if (needed <= min64(255, SM_REGISTERS / warps_per_scheduler / 8 * 8))
            return NULL;
    }

    /* Only a whole group can give its registers away. */
    p->threads = (groups + 1) * GROUP;
    p->blocks_per_sm = 1;
    p->producer_registers = groups == 3 ? 32 : needed > 232 ? 24 : 40;
    p->consumer_registers = groups == 3 ? 160 : needed > 232 ? MOST_REGISTERS : 232;

    /* The assembler wants each wgmma to fit in the registers that a thread starts with. */
    bool fits = groups > 1 && needed <= p->consumer_registers + 8 &&
                key->tiling.cols / 2 + 32 <= SM_REGISTERS / (groups + 1);
    return fits ? NULL : "the sums leave too few registers";
}

const char *lacuna_hopper_plan(const struct kernel_key *key, struct hopper_plan *p)
{
    const struct tiling *t = &key->tiling;
    const char *refusal = refuse_tiling(t);
    if (refusal)
        return refusal;
    *p = (struct hopper_plan){
        .key = key,
        .team = team_of(t),
        .blocks = t->rows / team_of(t) / BLOCK_ROWS,
        .sharers = t->share_x * t->share_s,
        .cluster = t->share_x * t->share_s * t->split,
    };
    p->is_elastic = t->cols <= NARROW_COLS && p->sharers == 1;
    if (key->x_alignment < 16 && (refusal = plan_feeders(p)))
        return refusal;
    p->transposes_x = key->x_n_major && !p->pieces;
    plan_slots(p);
    if (p->staged[X].lines > 256)
        return "a tensor copy moves 256 lines at most";
    refusal = plan_shared_memory(p);
    refusal = refusal ? refusal : plan_registers(p);

    /* A barrier's parity tells two turns of the ring apart, and no more. */
    if (!refusal && p->pieces && p->pieces * p->stages < FEEDERS)
        return "the ring has fewer pieces of x than there are warps to bring them";

    /* Lagging holds two stages, and their codes. A block that shares its multiprocessor has too
     * few stages for that, and the widest tiles too few registers. */
    int held = p->blocks * t->cols / 2 + 3 * code_words(p);
    p->lags = p->blocks_per_sm == 1 && p->stages > 3 && held <= 214;
    return refusal;
}

/* The fewest rows that need no more rounds. A small matrix keeps to half of the device if it can:
 * it is read in less time than blocks take to start, so the next kernel's should find room. */
static int64_t elastic_rows(const struct hopper_plan *plan, const struct problem *p,
                            int64_t clusters, int64_t tiles_across)
{
    const int64_t small = 6 << 20;
    int64_t tiles = ceil_div(p->f, plan->key->tiling.rows) * tiles_across;
    if (2 * tiles <= clusters && p->batches * p->f * p->k * bytes_of(p->s.type) / 2 < small)
        clusters /= 2;
    int64_t tiles_down = round_up(tiles, clusters) / tiles_across;
    return round_up(ceil_div(p->f, tiles_down), WARP_ROWS);
}

struct schedule lacuna_hopper_schedule(const struct hopper_plan *plan, const struct problem *p,
                                       int64_t room)
{
    const struct tiling *t = &plan->key->tiling;
    int64_t clusters = max64(room / plan->cluster, 1);
    struct schedule s = {.cols = ceil_div(p->n, t->cols * t->share_s)};
    s.tile_rows = plan->is_elastic ? elastic_rows(plan, p, clusters, p->batches * s.cols) : t->rows;
    s.rows = ceil_div(p->f, s.tile_rows * t->share_x);
    s.tiles = p->batches * s.rows * s.cols;
    s.band_rows = min64(s.rows, t->rows * t->share_x >= 256 ? 8 : 16);
    s.rounds = ceil_div(s.tiles, clusters);
    s.clusters_per_round = ceil_div(s.tiles, s.rounds);
    return s;
}
