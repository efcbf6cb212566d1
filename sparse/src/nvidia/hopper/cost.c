/* How long a Hopper kernel takes: the slowest of four limits, and a little of the others.
 * A multiprocessor's own pace, memory, the L2 cache, and the power budget. */
#include "hopper.h"

#include <math.h>

/* Fitted to an H100 SXM, in cycles of the peak clock. The L2 cache and power are shared by all, so
 * their costs are for one multiprocessor's even share of the work. Only gen/fit_cost.c, which
 * includes this file, changes them. */
static struct {
    double start, cold_start, crowded_start, crowding;
    double mma_column, wide_mma_column, mma_fixed, unlagged_stage, lone_group_stage,
        multicast_stage;
    double line, busy_line, short_line, empty_line, straddle, odd_sector;
    double latency, stream_byte, cold_stream_byte;
    double tile_fixed, tile_stage, exchange_byte;
    double store_byte, narrow_store_byte, ragged_row, lone_element, busy_store;
    double turn_fixed, turn_store, turn_last_store, turn_drag;
    double memory_start, idle_start, memory_efficiency, write_cost, lone_write_cost, reread_share;
    double l2_byte, s_readers, x_readers, s_multicast, x_multicast, drifted_share, aged_share;
    double power_multiply, power_read, power_memory;
} model = {
    .start = 2227,
    .cold_start = 772.8,
    .crowded_start = 2798,
    .crowding = 0.275,
    .mma_column = 0.4048,
    .wide_mma_column = 0.0009242,
    .mma_fixed = 42.3,
    .unlagged_stage = 11.7,
    .lone_group_stage = 39.27,
    .multicast_stage = 42.07,
    .line = 1.094,
    .busy_line = 0.7944,
    .short_line = 3.5,
    .empty_line = 2.577,
    .straddle = 0.4002,
    .odd_sector = 1.192,
    .latency = 1925,
    .stream_byte = 0.009324,
    .cold_stream_byte = 0.02375,
    .tile_fixed = 475.3,
    .tile_stage = 0.4705,
    .exchange_byte = 0.03616,
    .store_byte = 0.04081,
    .narrow_store_byte = 0.01063,
    .ragged_row = 6.395,
    .lone_element = 0.08989,
    .busy_store = 0.2524,
    .turn_fixed = 102.9,
    .turn_store = 2.921,
    .turn_last_store = 1.164,
    .turn_drag = 0.1721,
    .memory_start = 725,
    .idle_start = 4282,
    .memory_efficiency = 0.95,
    .write_cost = 0.1072,
    .lone_write_cost = 0.3197,
    .reread_share = 3.559,
    .l2_byte = 0.06087,
    .s_readers = 7.785,
    .x_readers = 1.473,
    .s_multicast = 0.7746,
    .x_multicast = 0.2526,
    .drifted_share = 0.2191,
    .aged_share = 0.06001,
    .power_multiply = 0.0001341,
    .power_read = 0.001793,
    .power_memory = 0.1487,
};

/* Timed on the same card, but not part of the fit. */
static const struct {
    double piece;                       /* for one feeder */
    double activation[SQUASHED + 1];    /* for each element */
    double widened_element, input_byte; /* of an epilogue in f64, and of C or the gate */
    double formula_drag, lone_formula;  /* as turn_drag and turn_store are for stores */
} timed = {
    .piece = 2900,
    .activation = {[CLIPPED] = 0.03, [SLOPED] = 0.03, [GATED] = 0.12, [SQUASHED] = 0.12},
    .widened_element = 0.14,
    .input_byte = 0.07,
    .formula_drag = 0.2,
    .lone_formula = 1.5,
};

static double eighth_power(double x)
{
    x *= x;
    x *= x;
    return x * x;
}

/* The largest, or a little more where others are close. */
static double blur(double a, double b, double c, double d)
{
    return sqrt(sqrt(sqrt(eighth_power(a) + eighth_power(b) + eighth_power(c) + eighth_power(d))));
}

/* The same for two limits that hide each other less well. */
static double blend(double a, double b)
{
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

static double clamp(double x, double least, double most)
{
    return x < least ? least : x > most ? most : x;
}

struct work {
    const struct hopper_plan *plan;
    const struct tiling *tiling;
    const struct problem *problem;
    struct schedule schedule;
    double rounds;
    double busy;         /* the share of the multiprocessors that have work */
    double across, down; /* clusters in flight that read the same S, and the same X */
    bool cold;           /* after a kernel like itself, some blocks must wait for room */
    bool crowded;        /* blocks share multiprocessors */
    bool by_element;     /* D is stored element by element */
    double s_bytes, x_bytes, d_bytes; /* of one batch */
    double s_line, x_line;            /* what a line of each costs, against an aligned one */
};

/* What a line costs more where rows of `bytes` do not start on lines of the cache. */
static double straddling(int64_t bytes)
{
    int alignment = 1 << __builtin_ctzll((uint64_t)bytes | 128);
    return 1 + model.straddle * (1 - alignment / 128.) + (alignment < 32 ? model.odd_sector : 0);
}

/* A stage waits for its MMAs, for the copy engine's lines, for latency, or for memory. */
static double stage_cycles(const struct work *w, double s_bytes, double lines)
{
    const struct tiling *t = w->tiling;
    double mmas = (double)t->rows / BLOCK_ROWS * t->depth / MMA_DEPTH;
    double column = model.mma_column + model.wide_mma_column * t->cols;
    double multiply = mmas * (column * t->cols + model.mma_fixed) +
                      (w->plan->lags ? 0 : model.unlagged_stage) +
                      (w->plan->team == 1 ? model.lone_group_stage : 0) +
                      (w->plan->sharers > 1 ? model.multicast_stage : 0);
    double in_flight = w->plan->stages - w->plan->stages_per_step + 0.5;
    double stream =
        s_bytes * (w->cold ? model.cold_stream_byte : model.stream_byte) / (w->across * t->share_s);
    return blur(multiply, (model.line + model.busy_line * w->busy) * lines,
                model.latency / in_flight, stream);
}

static double store_cycles(const struct work *w)
{
    const struct epilogue_key *e = &w->plan->epilogue_key;
    bool narrow = !e->d.column_major && e->narrow;
    double byte = model.store_byte + (narrow ? model.narrow_store_byte : 0);
    double cols = (double)min64(w->plan->owned_cols, w->problem->n + 16);
    double row = cols * (byte * bytes_of(e->d.type) + (w->by_element ? model.lone_element : 0)) +
                 (e->ragged ? model.ragged_row : 0);
    return (double)w->schedule.tile_rows * row * (1 + model.busy_store * w->busy);
}

/* What a general epilogue adds to that. */
static double formula_cycles(const struct work *w)
{
    const struct epilogue_key *e = &w->plan->epilogue_key;
    double element = timed.activation[e->activation] +
                     (e->general && e->d.type == LACUNA_I32 ? timed.widened_element : 0) +
                     timed.input_byte * (bytes_of(e->c.type) + bytes_of(e->gate.type));
    return (double)(w->schedule.tile_rows * min64(w->plan->owned_cols, w->problem->n + 16)) *
           element;
}

static double exchange_cycles(const struct work *w)
{
    return model.exchange_byte * w->plan->inbox_bytes;
}

static double feeding_cycles(const struct work *w, double stages)
{
    double pieces = stages * w->plan->pieces * w->rounds;
    return ceil(pieces / FEEDERS) / w->rounds * timed.piece;
}

/* From one group's turn to the other's: its main loop, or half of that and its epilogue. */
static double turn_cycles(const struct work *w, double loop)
{
    double store = store_cycles(w), formula = formula_cycles(w);
    return blur(loop + model.turn_fixed + model.turn_drag * store + timed.formula_drag * formula,
                (loop + model.turn_store * store + timed.lone_formula * formula) / 2, 0, 0);
}

static double multiprocessor_cycles(const struct work *w)
{
    const struct hopper_plan *plan = w->plan;
    const struct tiling *t = w->tiling;
    const struct problem *p = w->problem;
    const struct staged *x = &plan->staged[X];
    double s_bytes =
        (double)min64(p->f, w->schedule.tile_rows) * (t->depth / 2. + plan->stage_k / 8.);
    double x_bytes = (double)min64(p->n, t->cols) * t->depth;
    double lines = w->s_line * s_bytes / 128 +
                   w->x_line * (plan->transposes_x ? x->boxes * x->lines : x_bytes / 128);
    double stage = stage_cycles(w, s_bytes, lines);
    if (x->line_bytes < 128) /* of an N-contiguous X */
        stage = fmax(stage, model.short_line * x->boxes * x->lines);

    /* Lines that pass the end of k, or of an N-contiguous X, are filled with zeros, slowly. */
    if (plan->transposes_x && p->n * bytes_of(p->x.type) % x->line_bytes)
        stage = fmax(stage, model.empty_line * x->lines);
    int64_t steps = steps_of(plan, p->k);
    double skipped = 1 - (double)last_spans_of(plan, p->k) / plan->spans;
    double empty_stages =
        (double)(steps * plan->stages_per_step) - skipped - (double)p->k / plan->stage_k;
    double stages =
        (double)(ceil_div(steps, t->split) * plan->stages_per_step) - (t->split == 1 ? skipped : 0);
    double loop = stages * stage * (w->crowded ? 1 + model.crowding : 1) +
                  model.empty_line * lines * empty_stages;
    if (plan->pieces)
        loop = blur(loop, feeding_cycles(w, stages), 0, 0);
    double start =
        model.start + (w->cold ? model.cold_start : 0) + (w->crowded ? model.crowded_start : 0);
    double end = model.tile_fixed + model.tile_stage * stage + formula_cycles(w);
    if (t->turns > 1)
        return start + loop + (w->rounds - 1) * turn_cycles(w, loop) + end +
               model.turn_last_store * store_cycles(w);
    return start + w->rounds * (loop + exchange_cycles(w) + end + store_cycles(w));
}

/* An operand is read again for each band or round that needs it, unless the L2 cache holds it. */
static double memory_bytes(const lacuna_device_info *device, const struct work *w)
{
    const struct schedule *s = &w->schedule;
    double kept = 0.4 * (double)device->cache_bytes; /* each half of the cache keeps its own copy */
    double batches = (double)w->problem->batches, bands = (double)ceil_div(s->rows, s->band_rows);
    double s_misses = clamp(w->s_bytes * (double)s->band_rows / (double)s->rows / kept - 0.5, 0, 1);
    double x_misses = clamp(w->x_bytes / kept - 0.5, 0, 1);
    double again = w->s_bytes * ((double)s->cols / w->across - 1) * s_misses +
                   w->x_bytes * (bands - 1) * x_misses;
    double spills = clamp((w->x_bytes + w->d_bytes) * batches / kept, 0, 1);
    double writes = w->d_bytes * (w->by_element ? model.lone_write_cost : model.write_cost);
    return batches * (w->s_bytes + model.reread_share * again + spills * (w->x_bytes + writes));
}

/* The share of a block's reads that reaches the L2 cache. Neighbours that ask for one line at
 * about the same time get it once; in later rounds, and over many stages, they drift apart. */
static double unmerged(const struct work *w, double readers, double half_merged_readers)
{
    double age =
        w->rounds * (double)w->problem->k * bytes_of(w->problem->s.type) / w->tiling->split;
    double least =
        model.drifted_share * (1 - 1 / sqrt(w->rounds)) + model.aged_share * age / (age + 128e3);
    return least + (1 - least) / (1 + (readers - 1) / half_merged_readers);
}

static struct work work_of(const lacuna_device_info *device, const struct hopper_plan *plan,
                           const struct problem *p)
{
    /* A cluster lies within one GPC, so those of four or more leave some multiprocessors out. */
    int room = plan->cluster > 2 ? device->processors * 10 / 11 : device->processors;
    struct schedule s = lacuna_hopper_schedule(plan, p, room);
    int64_t resident = (int64_t)room * plan->blocks_per_sm;
    int64_t clusters = clusters_launched(plan, &s, resident);
    double in_flight = (double)min64(clusters, resident / plan->cluster);
    double across = clamp(in_flight / (double)s.band_rows, 1, (double)s.cols);
    double f = (double)p->f, n = (double)p->n, k = (double)p->k, element = bytes_of(p->s.type);
    return (struct work){
        .plan = plan,
        .tiling = &plan->key->tiling,
        .problem = p,
        .schedule = s,
        .rounds = (double)s.rounds,
        .busy = (double)(s.clusters_per_round * plan->cluster) / device->processors,
        .across = across,
        .down = clamp(in_flight / across, 0, (double)s.rows),
        .cold = 2 * clusters * plan->cluster > resident,
        .crowded = clusters * plan->cluster > device->processors,
        .by_element = plan->key->d_is_unaligned && !plan->epilogue_key.ragged,
        .s_bytes = f * k * (element / 2 + 0.125),
        .x_bytes = n * k * element,
        .d_bytes = f * n * bytes_of(p->d.type),
        .s_line = straddling(round_up(p->k, CODE_TILE) / 2 * bytes_of(p->s.type)),
        .x_line = straddling((p->x.column_major ? p->k : p->n) * bytes_of(p->s.type)),
    };
}

double lacuna_hopper_seconds(const lacuna_device_info *device, const struct kernel_key *key,
                             const struct problem *p, lacuna_bound *bound)
{
    const struct tiling *t = &key->tiling;
    struct hopper_plan plan;
    lacuna_hopper_plan(key, &plan);
    struct work w = work_of(device, &plan, p);

    double share = (double)p->batches / device->processors;
    double s_reads = w.s_line * w.s_bytes * (double)(w.schedule.cols * t->share_s);
    double x_reads = w.x_line * w.x_bytes * (double)(w.schedule.rows * t->share_x);
    double s_share =
        t->share_s > 1 ? model.s_multicast / t->share_s : unmerged(&w, w.across, model.s_readers);
    double x_share =
        t->share_x > 1 ? model.x_multicast / t->share_x : unmerged(&w, w.down, model.x_readers);
    double bytes = memory_bytes(device, &w);

    double own = multiprocessor_cycles(&w);
    double l2 = model.l2_byte * share * (s_reads * s_share + x_reads * x_share);
    double memory = bytes / (model.memory_efficiency * device->bytes_per_second) * device->clock_hz;
    double power = share * (model.power_multiply * w.x_bytes * (double)p->f +
                            model.power_read * (s_reads + x_reads)) +
                   model.power_memory * memory;

    /* Nothing overlaps an exchange, or the last tile's stores. */
    double tail = w.rounds * exchange_cycles(&w) + store_cycles(&w) + formula_cycles(&w);
    double start = model.memory_start + (w.cold ? model.idle_start * (1 - w.busy) : 0);
    double shared = start + tail + fmax(memory, fmax(l2, power));
    *bound = own > shared                   ? LACUNA_BOUND_PROCESSOR
             : power > memory && power > l2 ? LACUNA_BOUND_POWER
             : l2 > memory                  ? LACUNA_BOUND_L2
                                            : LACUNA_BOUND_MEMORY;
    return blend(own, shared) / device->clock_hz;
}
