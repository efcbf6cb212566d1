/* How long a Hopper kernel takes: the slowest of four limits, and a little of the others.
 * A multiprocessor's own pace, memory, the L2 cache, and the power budget. */
#include "hopper.h"

#include "nvidia/epilogue.h"

#include <math.h>

/* Fitted to an H100 SXM: cycles of the peak clock, and shares of them. The L2 cache and power are
 * shared by all, so their costs are for one multiprocessor's even share of the work. Only
 * gen/fit_cost.c, which includes this file, changes them. */
static struct {
    double start, group_start, multicast_start, full_start, restart;
    double mma_column, mma_fixed, droop, wide_type;
    double stage_fixed, box, latency;
    double s_line, x_line, multicast_line, busy_line, x_straddle, head_start;
    double exchange, ring_exchange, exchange_byte;
    double chunk, ragged_row, element, lone_element;
    double store_byte, d_straddle, narrow_store, split_sector, ragged_ends, later_store;
    double turn_drag, turn_steps, turn_store;
    double cold_start, idle_start, last_stages, last_store, earlier_store;
    double memory_straddle, reread, write, idle_memory, multicast_memory;
    double l2_byte, idle_l2, l2_fill, s_straddle, odd_sectors;
    double s_readers, x_readers, s_multicast, x_multicast, x_cluster, drifted, aged;
    double power_multiply, power_read, power_memory;
} model = {
    .start = 2249,
    .group_start = 269.7,
    .multicast_start = 386.7,
    .full_start = 341,
    .restart = 4021,
    .mma_column = 0.6733,
    .mma_fixed = 9.312,
    .droop = 0.1605,
    .wide_type = 0.04108,
    .stage_fixed = 103.4,
    .box = 50.85,
    .latency = 2395,
    .s_line = 1.333,
    .x_line = 1.266,
    .multicast_line = 0.2376,
    .busy_line = 0.7046,
    .x_straddle = 1.255,
    .head_start = 0.6958,
    .exchange = 468.5,
    .ring_exchange = 582.2,
    .exchange_byte = 0.02571,
    .chunk = 204.2,
    .ragged_row = 3.045,
    .element = 0.0168,
    .lone_element = 0.02023,
    .store_byte = 0.02499,
    .d_straddle = 0.1125,
    .narrow_store = 0.1099,
    .split_sector = 0.6121,
    .ragged_ends = 31.46,
    .later_store = 2.868,
    .turn_drag = 0.1933,
    .turn_steps = 0.9192,
    .turn_store = 6.267,
    .cold_start = 526.3,
    .idle_start = 2942,
    .last_stages = 2.695,
    .last_store = 1.885,
    .earlier_store = 0.5868,
    .memory_straddle = 0.1068,
    .reread = 0.2802,
    .write = 0.6519,
    .idle_memory = 0.08848,
    .multicast_memory = 0.03287,
    .l2_byte = 0.04617,
    .idle_l2 = 0.6093,
    .l2_fill = 0.1197,
    .s_straddle = 0.3048,
    .odd_sectors = 0.8565,
    .s_readers = 18.19,
    .x_readers = 1.539,
    .s_multicast = 0.5408,
    .x_multicast = 0.2675,
    .x_cluster = 0.7308,
    .drifted = 0.07656,
    .aged = 0.2514,
    .power_multiply = 9.157e-05,
    .power_read = 0.0006237,
    .power_memory = 0.3773,
};

/* Timed on the same card, but not part of the fit. */
static const struct {
    double memory_efficiency;
    double tile;                        /* a group's preparations, which show when k is short */
    double short_line, empty_line;      /* of an N-contiguous X */
    double piece;                       /* for one feeder */
    double activation[SQUASHED + 1];    /* for each element */
    double widened_element, input_byte; /* of an epilogue in f64, and of C or the gate */
    double formula_drag, lone_formula;  /* as turn_drag and turn_store are for stores */
} timed = {
    .memory_efficiency = 0.95,
    .tile = 1000,
    .short_line = 3.5,
    .empty_line = 2.6,
    .piece = 2900,
    .activation = {[CLIPPED] = 0.015, [SLOPED] = 0.03, [GATED] = 0.12, [SQUASHED] = 0.12},
    .widened_element = 0.08,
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
    double cols;         /* of a tile, on average */
    double s_bytes, x_bytes, d_bytes;          /* of one batch */
    double s_straddle, x_straddle, d_straddle; /* as `straddling` gives them */
};

/* The share of rows of `bytes` that do not start on a line of the cache. */
static double straddling(int64_t bytes)
{
    return 1 - (1 << __builtin_ctzll((uint64_t)bytes | 128)) / 128.;
}

/* A stage */

/* The clock droops as more of the tensor cores have work. */
static double multiply_cycles(const struct work *w)
{
    const struct tiling *t = w->tiling;
    double mmas = (double)t->rows / BLOCK_ROWS * t->depth / MMA_DEPTH;
    double load = w->busy * w->cols / t->cols * (double)w->schedule.tile_rows / t->rows;
    double type = bytes_of(w->problem->s.type) == 2 ? model.wide_type : 0;
    return mmas * (model.mma_column * t->cols + model.mma_fixed) * (1 + model.droop * load + type);
}

static double producer_cycles(const struct work *w)
{
    const struct hopper_plan *plan = w->plan;
    double codes = plan->is_elastic ? (double)ceil_div(w->schedule.tile_rows, CODE_TILE) : 1;
    double values = (double)plan->staged[VALUES].boxes / plan->stages_per_step;
    return model.stage_fixed + model.box * (values + codes + plan->staged[X].boxes);
}

static double line_cycles(const struct work *w)
{
    const struct tiling *t = w->tiling;
    const struct problem *p = w->problem;
    const struct staged *x = &w->plan->staged[X];
    double rows = (double)min64(p->f, w->schedule.tile_rows);
    double cols = ((double)min64(p->n, t->cols) + w->cols) / 2;
    double s_lines = rows * (t->depth / 2. + w->plan->stage_k / 8.) / 128;
    double x_lines = w->plan->transposes_x ? x->boxes * x->lines : cols * w->plan->spans;
    double cycles = s_lines * (t->share_s > 1 ? model.multicast_line : model.s_line) +
                    x_lines * (t->share_x > 1 ? model.multicast_line : model.x_line) *
                        (1 + model.x_straddle * w->x_straddle);
    cycles *= 1 + model.busy_line * w->busy;
    if (x->line_bytes < 128)
        cycles = fmax(cycles, timed.short_line * x_lines);

    /* Lines that pass the end of an N-contiguous X are filled with zeros, slowly. */
    if (w->plan->transposes_x && p->n * bytes_of(p->x.type) % x->line_bytes)
        cycles = fmax(cycles, timed.empty_line * x->lines);
    return cycles;
}

static double stage_cycles(const struct work *w)
{
    double in_flight = w->plan->stages - w->plan->stages_per_step + 1.5;
    return blur(multiply_cycles(w), producer_cycles(w), line_cycles(w), model.latency / in_flight);
}

/* A tile */

static double feeding_cycles(const struct work *w, double stages)
{
    double pieces = stages * w->plan->pieces * w->rounds;
    return ceil(pieces / FEEDERS) / w->rounds * timed.piece;
}

/* What follows a tile's main loop. */
struct ending {
    double exchange;
    double steps, bytes; /* the store, as its instructions and as its bytes would limit it */
    double store;
    double formula; /* what a general epilogue adds */
};

static struct ending ending_of(const struct work *w)
{
    const struct hopper_plan *plan = w->plan;
    const struct epilogue_key *e = &plan->epilogue_key;
    double elements = (double)(w->schedule.tile_rows * min64(plan->owned_cols, w->problem->n + 8));
    struct ending end = {0};
    if (plan->inbox_bytes)
        end.exchange = model.exchange + (plan->inbox ? 0 : model.ring_exchange) +
                       model.exchange_byte * plan->inbox_bytes;

    int chunks = e->direct ? 0 : lacuna_epilogue_chunks(e, plan->blocks, plan->owned_cols);
    bool by_element = plan->key->d_is_unaligned && !e->ragged && !e->direct;
    end.steps = chunks * model.chunk +
                (e->ragged ? model.ragged_row * (double)w->schedule.tile_rows : 0) +
                elements / plan->team * (model.element + (by_element ? model.lone_element : 0));
    double waste = model.d_straddle * w->d_straddle +
                   (e->narrow && !e->d.column_major ? model.narrow_store : 0) +
                   (e->ragged                     ? model.ragged_ends / w->tiling->cols
                    : plan->key->d_splits_sectors ? model.split_sector
                                                  : 0);
    double element_bytes = fmax(bytes_of(e->d.type), 2); /* single bytes leave no faster */
    end.bytes = elements * element_bytes * model.store_byte * (1 + waste);
    end.store = blur(end.steps, end.bytes, 0, 0);

    end.formula = elements * (timed.activation[e->activation] +
                              (e->general && e->d.type == LACUNA_I32 ? timed.widened_element : 0) +
                              timed.input_byte * (bytes_of(e->c.type) + bytes_of(e->gate.type)));
    return end;
}

/* From one group's turn to the other's: its main loop, or half of that and its epilogue. */
static double turn_cycles(double loop, struct ending end)
{
    double alone = model.turn_steps * end.steps + model.turn_store * end.bytes +
                   timed.lone_formula * end.formula;
    return blend(loop + model.turn_drag * end.store + timed.formula_drag * end.formula,
                 (loop + alone) / 2);
}

static double start_cycles(const struct work *w)
{
    return model.start + model.group_start * w->tiling->groups +
           (w->plan->sharers > 1 ? model.multicast_start : 0) +
           (w->busy > 0.96 ? model.full_start : 0);
}

static double multiprocessor_cycles(const struct work *w, struct ending end)
{
    const struct hopper_plan *plan = w->plan;
    const struct tiling *t = w->tiling;
    int64_t k = w->problem->k;
    double stages = (double)(ceil_div(steps_of(plan, k), t->split) * plan->stages_per_step);
    if (t->split == 1)
        stages = fmax(stages - 1 + (double)last_spans_of(plan, k) / plan->spans, 1);
    double stage = stage_cycles(w), loop = stages * stage;
    if (plan->pieces)
        loop = blur(loop, feeding_cycles(w, stages), 0, 0);

    /* A later tile finds the ring full, unless it has a block of its own. */
    double tile = loop + end.exchange + end.formula, later = tile + model.later_store * end.store;
    if (t->turns > 1)
        later = turn_cycles(loop, end);
    else if (t->split > 1)
        later += model.restart;
    else
        later -= model.head_start * fmin(stages, plan->stages) * (stage - multiply_cycles(w));
    later = fmax(later, (timed.tile + stages * multiply_cycles(w) + end.store) / t->turns);
    return start_cycles(w) + tile + end.store + (w->rounds - 1) * later;
}

/* What the multiprocessors share */

/* An operand is read again for each band or round that needs it, unless the L2 cache holds it. */
static double memory_cycles(const lacuna_device_info *device, const struct work *w)
{
    const struct schedule *s = &w->schedule;
    double kept = 0.4 * (double)device->cache_bytes; /* each half of the cache keeps its own copy */
    double batches = (double)w->problem->batches, bands = (double)ceil_div(s->rows, s->band_rows);
    double s_misses = clamp(w->s_bytes * (double)s->band_rows / (double)s->rows / kept - 0.5, 0, 1);
    double x_misses = clamp(w->x_bytes / kept - 0.5, 0, 1);
    double again = w->s_bytes * ((double)s->cols / w->across - 1) * s_misses +
                   w->x_bytes * (bands - 1) * x_misses;
    double spills = clamp((w->x_bytes + w->d_bytes) * batches / kept, 0, 1);
    double bytes = w->s_bytes * (1 + model.memory_straddle * w->s_straddle) + model.reread * again +
                   spills * (w->x_bytes + model.write * w->d_bytes);
    double loss =
        model.idle_memory * (1 - w->busy) + (w->plan->sharers > 1 ? model.multicast_memory : 0);
    return batches * bytes * (1 + loss) * device->clock_hz /
           (timed.memory_efficiency * device->bytes_per_second);
}

/* The bytes that the blocks ask for, in one batch. */
static double s_reads(const struct work *w)
{
    double blocks = (double)w->schedule.cols * w->tiling->share_s;
    return w->s_bytes * blocks * (1 + model.s_straddle * w->s_straddle);
}

static double x_reads(const struct work *w)
{
    return w->x_bytes * (double)w->schedule.rows * w->tiling->share_x;
}

/* The share of a block's reads that reaches the L2 cache. Neighbours that ask for one line at
 * about the same time get it once; in later rounds, and over many stages, they drift apart. */
static double unmerged(const struct work *w, double readers, double half_merged_readers)
{
    double age =
        w->rounds * (double)w->problem->k * bytes_of(w->problem->s.type) / w->tiling->split;
    double least = model.drifted * (1 - 1 / sqrt(w->rounds)) + model.aged * age / (age + 128e3);
    return least + (1 - least) / (1 + (readers - 1) / half_merged_readers);
}

/* This and the next are for one batch on one multiprocessor. */
static double l2_cycles(const struct work *w)
{
    const struct tiling *t = w->tiling;
    double s = t->share_s > 1 ? model.s_multicast : unmerged(w, w->across, model.s_readers);
    double x = t->share_x > 1 ? model.x_multicast
                              : unmerged(w, w->down, model.x_readers) *
                                    (w->plan->cluster > 1 ? 1 + model.x_cluster : 1);
    double reads = (s * s_reads(w) + x * x_reads(w)) * (1 + model.idle_l2 * (1 - w->busy));
    if (w->x_straddle > 0.5) /* its rows do not even start on half a line */
        reads += model.odd_sectors * w->busy * x_reads(w) / t->share_x;
    return model.l2_byte * (reads + model.l2_fill * w->s_bytes);
}

static double power_cycles(const struct work *w)
{
    const struct tiling *t = w->tiling;
    double padded_rows = (double)w->schedule.rows * t->share_x * t->rows;
    return model.power_multiply * w->x_bytes * padded_rows * t->cols / w->cols +
           model.power_read * (s_reads(w) / t->share_s + x_reads(w) / t->share_x);
}

/* The time before the first copy and after the last, and between tiles, when none is under way. */
static double idle_cycles(const struct work *w, struct ending end)
{
    double stores =
        model.last_store + (w->tiling->turns > 1 ? 0 : model.earlier_store * (w->rounds - 1));
    return (w->cold ? model.cold_start + model.idle_start * (1 - w->busy) : 0) +
           model.last_stages * multiply_cycles(w) + w->rounds * end.exchange + stores * end.store +
           end.formula;
}

static struct work work_of(const lacuna_device_info *device, const struct hopper_plan *plan,
                           const struct problem *p)
{
    /* A cluster lies within one GPC, so those of four or more leave some multiprocessors out. */
    int room = plan->cluster > 2 ? device->processors * 10 / 11 : device->processors;
    struct schedule s = lacuna_hopper_schedule(plan, p, room);
    int64_t resident = (int64_t)room * plan->blocks_per_sm;
    double in_flight = (double)s.clusters_per_round;
    double across = clamp(in_flight / (double)s.band_rows, 1, (double)s.cols);
    double f = (double)p->f, n = (double)p->n, k = (double)p->k;
    int element = bytes_of(p->s.type);

    /* A plan cannot depend on X's stride, but lines too odd for tensor copies must be padded. */
    int64_t x_line = (p->x.column_major ? p->k : p->n) * element;
    bool is_padded = x_line % 16 && !plan->pieces;
    return (struct work){
        .plan = plan,
        .tiling = &plan->key->tiling,
        .problem = p,
        .schedule = s,
        .rounds = (double)s.rounds,
        .busy = in_flight * plan->cluster / device->processors,
        .across = across,
        .down = clamp(in_flight / across, 0, (double)s.rows),
        .cold = 2 * clusters_launched(plan, &s, resident) * plan->cluster > resident,
        .cols = n / (double)s.cols / plan->key->tiling.share_s,
        .s_bytes = f * k * (element / 2. + 0.125),
        .x_bytes = n * k * element,
        .d_bytes = f * n * bytes_of(p->d.type),
        .s_straddle = straddling(round_up(p->k, CODE_TILE) / 2 * element),
        .x_straddle = is_padded ? 0 : straddling(x_line),
        .d_straddle = straddling((p->d.column_major ? p->f : p->n) * bytes_of(p->d.type)),
    };
}

double lacuna_hopper_seconds(const lacuna_device_info *device, const struct kernel_key *key,
                             const struct problem *p, lacuna_bound *bound)
{
    struct hopper_plan plan;
    lacuna_hopper_plan(key, &plan);
    struct work w = work_of(device, &plan, p);
    struct ending end = ending_of(&w);

    double share = (double)p->batches / device->processors;
    double own = multiprocessor_cycles(&w, end), memory = memory_cycles(device, &w);
    double l2 = share * l2_cycles(&w),
           power = share * power_cycles(&w) + model.power_memory * memory;
    double shared = idle_cycles(&w, end) + blur(memory, l2, power, 0);
    *bound = own > shared                   ? LACUNA_BOUND_PROCESSOR
             : power > memory && power > l2 ? LACUNA_BOUND_POWER
             : l2 > memory                  ? LACUNA_BOUND_L2
                                            : LACUNA_BOUND_MEMORY;
    return blend(own, shared) / device->clock_hz;
}
