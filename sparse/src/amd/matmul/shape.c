#include "shape.h"

enum { MAX_VGPRS = 256, SCRATCH_VGPRS = 12, TRANSPOSING_VGPRS = 8 };

/* Bytes a clock: three quarters of what a compute unit of gfx942 can move. */
enum { LDS_CROWDED = 96 };

/* An LDS instruction's offset has 16 bits. */
enum { LDS_REACH = 1 << 16 };

/* With a direct X. Fewer columns would make a transposed load narrower than a word. */
enum { DIRECT_FRAGMENTS = 4 };

/* From the most that goes through LDS to the least. */
enum route { ALL_THROUGH_LDS, DIRECT_X, DIRECT_X_AND_VALUES };

/* The tiles */

/* A transposed piece is as wide as still gives every thread one, from a word to 8 rows. If it is
 * direct, it has a row for each of the wave's own fragments. */
static void plan_pieces(const struct shape *s, struct tile *t)
{
    int units = t->rows * t->bytes / t->unit;
    t->piece_rows = t->piece_loads = 1;
    t->load_bytes = t->unit;
    if (t->transposed) {
        t->piece_rows = t->direct ? s->sides[t->axis].share
                                  : (int)max64(min64(units / s->threads, 8), 4 / t->element);
        t->piece_loads = t->unit / t->element;
        t->load_bytes = t->piece_rows * t->element;
    }
    t->pieces = (int)ceil_div(units / t->piece_rows, s->threads);
    t->lds_bytes = t->pieces * s->threads * t->piece_rows * t->unit;
    t->padded_rows = t->transposed ? t->rows : t->lds_bytes / t->bytes;
}

static void plan_tiles(struct shape *s, enum route route)
{
    const struct tiling *tiling = &s->key->tiling;
    int element = bytes_of(s->key->type), code_bytes = s->stage_k / 8, lds = 0;
    bool direct_values = route >= DIRECT_X_AND_VALUES;

    /* These loops have the fewest instructions to spare, and gfx950's 64 banks allow it. */
    bool wide_codes = direct_values && element == 1 && s->key->generation == 950;
    s->tiles[VALUES] = (struct tile){.axis = F,
                                     .bytes = tiling->depth / 2,
                                     .element = element,
                                     .transposed = s->key->s_f_major,
                                     .direct = direct_values,
                                     .unit = VECTOR,
                                     .reads = 1,
                                     .read_bytes = VECTOR};
    s->tiles[CODES] = (struct tile){.axis = F,
                                    .bytes = code_bytes,
                                    .element = 1,
                                    .unit = (int)min64(code_bytes, wide_codes ? VECTOR : 8),
                                    .reads = 1,
                                    .read_bytes = 4 / element,
                                    .reads_pairs = wide_codes};
    s->tiles[X] = (struct tile){.axis = N,
                                .bytes = tiling->depth,
                                .element = element,
                                .transposed = s->key->x_n_major,
                                .direct = route >= DIRECT_X,
                                .unit = VECTOR,
                                .reads = 2,
                                .read_bytes = VECTOR};
    for (struct tile *t = s->tiles; t < s->tiles + OPERAND_COUNT; t++) {
        t->rows = t->axis == F ? tiling->rows : tiling->cols;
        plan_pieces(s, t);
        t->reading = lacuna_amd_reading_pattern(s, t);
        if (!t->direct)
            t->writing = lacuna_amd_writing_pattern(s, t);
        t->lds = t->direct && lds + t->lds_bytes > LDS_REACH ? 0 : lds;
        lds += t->lds_bytes;
    }
}

/* Halves the side whose fragments cost more to read: a row of S is 9/16 of a column of X. */
static void plan_waves(struct shape *s, enum route route)
{
    int *fragments = s->fragments;
    fragments[F] = s->key->tiling.rows / FRAGMENT;
    fragments[N] = s->key->tiling.cols / FRAGMENT;
    s->waves[F] = s->waves[N] = 1;
    bool direct_x = route >= DIRECT_X;
    int fewest = direct_x ? fragments[F] * DIRECT_FRAGMENTS : 1;
    for (s->slices = s->threads / s->lanes; s->slices > 1 && fragments[F] * fragments[N] > fewest;
         s->slices /= 2) {
        bool x_costs_more = fragments[N] > 1 && 16 * fragments[N] > 9 * fragments[F];
        int axis = x_costs_more || direct_x ? N : F;
        fragments[axis] /= 2;
        s->waves[axis] *= 2;
    }
    s->steps = s->key->tiling.depth / (2 * s->lanes * s->slices);

    s->sides[F] = (struct side){s->waves[F], fragments[F], false};
    s->sides[N] = (struct side){s->waves[N], fragments[N], direct_x && s->key->x_n_major};
    if (route == DIRECT_X_AND_VALUES)
        s->sides[F] = (struct side){s->waves[N], fragments[F] / s->waves[N], s->key->s_f_major};
}

int lacuna_amd_lds_traffic(const struct shape *s)
{
    int bytes = 0;
    for (const struct tile *t = s->tiles; t < s->tiles + OPERAND_COUNT; t++) {
        int read = s->fragments[t->axis] - direct_fragments(s, t);
        if (read)
            bytes += t->lds_bytes + read * s->threads * s->steps * t->reads * t->read_bytes;
    }
    return bytes;
}

/* The epilogue */

static struct finish_shape finish_shape(const struct kernel_key *key, int rows, int cols,
                                        int threads)
{
    bool columns = key->epilogue.d.column_major;
    struct finish_shape f = {
        .key = key->epilogue,
        .integer_sums = key->type == LACUNA_I8,
        .size = {rows, cols},
        .threads = threads,
        .along = columns ? F : N,
        .across = columns ? N : F,
        .run = bytes_of(key->epilogue.d.type) == 4 ? 4 : 8,
        .runs = 1,
        .vector_bytes = 4 * (int)max64(max64(rows, cols), threads),
    };
    f.sweep = threads * f.run / f.size[f.along];
    f.lds_bytes = VECTOR_COUNT * f.vector_bytes;
    return f;
}

struct finish_shape lacuna_amd_sum_shape(const struct kernel_key *key)
{
    bool columns = key->epilogue.d.column_major;
    return finish_shape(key, columns ? 64 : 16, columns ? 16 : 64, 128);
}

static int finish_registers(const struct finish_shape *f, int runs)
{
    int inputs = !!f->key.c.type + !!f->key.gate.type;
    return (f->key.general ? 80 : 48) + runs * (2 + f->run * (1 + inputs));
}

static void plan_finish(struct shape *s, int registers)
{
    struct finish_shape *f = &s->finish;
    *f = finish_shape(s->key, s->key->tiling.rows, s->key->tiling.cols, s->threads);
    int lines = f->size[f->across], line_bytes = (4 * f->size[f->along] + VECTOR) * s->slices;
    int tiles_lds = 0;
    for (const struct tile *t = s->tiles; t < s->tiles + OPERAND_COUNT; t++)
        tiles_lds = (int)max64(tiles_lds, t->lds + t->lds_bytes);

    /* A lane's sums for a fragment can span 32 rows, but have one column. */
    int fewest = f->across == F || 2 * FRAGMENT * line_bytes < LDS_REACH ? 2 * FRAGMENT : FRAGMENT;
    s->pass_lines = (int)min64(max64(fewest, f->sweep), lines);
    while (s->pass_lines < lines && 2 * s->pass_lines * line_bytes <= tiles_lds)
        s->pass_lines *= 2;
    while (f->runs < MAX_RUNS && 2 * f->runs * f->sweep <= s->pass_lines &&
           finish_registers(f, 2 * f->runs) <= registers)
        f->runs *= 2;
    f->vectors = (int)max64(tiles_lds, s->pass_lines * line_bytes);
    f->lds_bytes += f->vectors;
}

/* The whole */

static int loop_registers(const struct shape *s)
{
    int registers = SCRATCH_VGPRS + (s->halves - 1) * s->steps * early_fragments(s, F);
    bool transposes_aside = false;
    for (const struct tile *t = s->tiles; t < s->tiles + OPERAND_COUNT; t++) {
        registers += t->pieces * (1 + t->sets * piece_words(t)) +
                     s->steps * s->fragments[t->axis] * fragment_words(t) +
                     (t->direct ? 0 : address_registers(&t->writing)) +
                     address_registers(&t->reading);
        transposes_aside |= t->transposed && !t->direct;
    }
    return registers + transposes_aside * TRANSPOSING_VGPRS;
}

/* Besides the sums. On CDNA those are AGPRs, and a SIMD's waves share 512 registers in all. */
static int register_budget(const struct shape *s)
{
    if (is_rdna(s->key->generation))
        return MAX_VGPRS - count_sums(s);
    int sharers = (int)ceil_div(s->threads / s->lanes, SIMDS);
    return count_sums(s) > MAX_VGPRS ? 0 : (int)min64(512 / sharers - count_sums(s), MAX_VGPRS);
}

/* Gives up stages until the registers suffice, and returns whether they do. A direct X that is
 * transposed keeps two, since a set is not free before both halves have been taken from it. */
static bool plan_sets(struct shape *s)
{
    struct tile *x = &s->tiles[X];
    for (int stages = (int)min64(s->key->tiling.stages, MAX_STAGES); stages > 0; stages--) {
        s->tiles[VALUES].sets = s->tiles[CODES].sets = stages;
        s->stages = x->sets = x->direct && x->transposed ? (int)max64(stages, 2) : stages;
        if (loop_registers(s) <= register_budget(s))
            return true;
    }
    return false;
}

/* Direct loads are less orderly than the others, so only CDNA's large tiles use them, and only as
 * far as they must to spare the LDS or registers. */
static void plan_route(struct shape *s)
{
    const struct tiling *t = &s->key->tiling;
    bool large = t->rows * t->cols >= 256 * 128 && t->cols * t->depth >= 256 * 128 &&
                 s->threads == SIMDS * s->lanes && !is_rdna(s->key->generation);
    for (enum route route = ALL_THROUGH_LDS; route <= DIRECT_X_AND_VALUES; route++) {
        plan_waves(s, route);
        if (s->steps == 0)
            return;
        plan_tiles(s, route);
        bool fits = plan_sets(s);
        if (!large || (fits && lacuna_amd_lds_traffic(s) < LDS_CROWDED * matrix_clocks(s)))
            return;
    }
}

static bool is_power_between(int x, int least, int most)
{
    return x >= least && x <= most && (x & (x - 1)) == 0;
}

static const char *refuse_tiling(const struct tiling *t)
{
    if (!is_power_between(t->rows, FRAGMENT, 256) || !is_power_between(t->cols, FRAGMENT, 256))
        return "rows and cols must be powers of two from 16 to 256";
    if (!is_power_between(t->depth, 64, 1024))
        return "depth must be a power of two from 64 to 1024";
    if (!is_power_between(t->groups, 1, 4))
        return "groups must be 1, 2 or 4";
    if (t->share_x != 1 || t->share_s != 1)
        return "AMD GPUs have no multicast";
    if (t->turns != 1)
        return "the groups cannot take turns";
    return NULL;
}

const char *lacuna_amd_shape(const struct kernel_key *key, struct shape *s)
{
    const struct tiling *t = &key->tiling;
    const char *refusal = refuse_tiling(t);
    if (refusal)
        return refusal;
    bool rdna = is_rdna(key->generation);
    int element = bytes_of(key->type);
    *s = (struct shape){
        .key = key,
        .lanes = rdna ? 32 : 64,
        .threads = 128 * t->groups,
        .stage_k = t->depth / element,
        .halves = key->generation == 950 || (rdna && element == 2) ? 1 : 2,
        .fragment_sums = rdna ? 8 : 4,
    };
    plan_route(s);
    if (s->steps == 0)
        return "it needs more depth to give every wave a step";

    plan_finish(s, loop_registers(s));
    int registers = (int)max64(loop_registers(s), finish_registers(&s->finish, s->finish.runs));
    s->registers = registers + count_sums(s);
    if (registers > register_budget(s) || count_products(s) > MAX_PRODUCTS)
        return "it needs more registers than a wave has";
    if (s->finish.lds_bytes > min64(key->shared_limit, LDS_REACH))
        return "it needs more LDS than a block can address";
    return NULL;
}
