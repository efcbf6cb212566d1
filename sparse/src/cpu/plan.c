/* Cuts a matmul into tasks, slices and bands, and lays out their scratch memory. */
#include "plan.h"

#include <math.h>

enum {
    STREAM_COLUMNS = 8,
    STREAM_TASK_ROWS = 512,
    TASK_ROWS = 2048,       /* each task packs its X anew, unless one slice holds all of k */
    BYTES_PER_CYCLE = 176,  /* of X that a kernel multiplies, counting the zeros of S */
    SHARED_RUN_CYCLES = 30, /* for each byte of an element of D */
    CONTENDED_OUTPUTS = 48 << 10,
    /* Rooms in an L2 cache of 1 MB. Repacking by columns reads lines that crowd into few sets. */
    X_ROOM = 512 << 10,
    BAND_ROOM = 128 << 10,
    ROW_STAGE_ROOM = 300 << 10,
    COLUMN_STAGE_ROOM = 128 << 10,
};

static double mean_columns(struct grid tasks)
{
    return (double)tasks.extent.k / (double)ceil_div(tasks.extent.k, tasks.length);
}

struct times {
    double last, mean;
};

/* When the threads would finish, in multiplications for each k. A task also pays for packing
 * each of its columns of X, for fetching or repacking each of its rows of S, and for each line of D
 * that another thread writes part of: their hardware prefetchers take it from each other. */
static struct times times_of(const struct plan *plan, struct grid tasks)
{
    const struct problem *p = &plan->problem;
    bool by_column = p->s.layout == LACUNA_LAYOUT_PORTABLE_COLUMNS;
    double per_column = 24, per_row = by_column ? 32 : plan->stages ? 16 : 6;
    double shared_line = (double)SHARED_RUN_CYCLES * element_bytes(p->d.type) * BYTES_PER_CYCLE /
                         (double)(max64(p->k, 1) * plan->kernel->x_bytes);
    int64_t across = ceil_div(p->n, tasks.length);
    if (p->d.column_major && across * p->batches < plan->threads)
        per_column += shared_line;
    if (!p->d.column_major && across > 1)
        per_row += shared_line;

    double rows = (double)tasks.rows + per_column;
    double columns = (double)min64(tasks.length, p->n) + per_row;
    double mean = rows * (mean_columns(tasks) + per_row);
    int64_t count = region_count(tasks);
    return (struct times){rows * columns + (double)(ceil_div(count, plan->threads) - 1) * mean,
                          (double)count * mean / plan->threads};
}

/* Tasks no larger than these, that the threads can share most evenly. More tasks mean more packing,
 * so the search stops where that alone would lose. */
static struct grid balanced(const struct plan *plan, struct grid largest, int64_t row_unit)
{
    struct grid best = largest, tasks = largest;
    double best_time = INFINITY;
    int64_t column_unit = plan->kernel->method == SHUFFLE ? 2 : plan->kernel->tile_columns;
    for (;;
         tasks.length = round_up(ceil_div(min64(tasks.length, tasks.extent.k), 2), column_unit)) {
        for (tasks.rows = largest.rows;;
             tasks.rows = even_piece(tasks.extent.f, tasks.rows - row_unit, row_unit)) {
            struct times times = times_of(plan, tasks);
            if (times.last < best_time) {
                best = tasks;
                best_time = times.last;
            }
            if (tasks.rows == row_unit || times.mean >= best_time)
                break;
        }
        if (tasks.length <= max64(plan->kernel->tile_columns, MAX_COLUMNS / 8))
            break;
    }
    /* If the last tasks are much narrower, every thread's share should have some. */
    best.k_fastest = mean_columns(best) < 0.9 * (double)best.length;
    return best;
}

static struct grid cut_tasks(const struct plan *plan)
{
    const struct problem *p = &plan->problem;
    int64_t row_unit = (plan->streams ? 4 : 2) * PANEL_ROWS;
    struct grid largest = {
        .extent = {p->f, p->n, p->batches},
        .rows = even_piece(p->f, plan->streams ? STREAM_TASK_ROWS : TASK_ROWS, row_unit),
        .length = even_piece(p->n, MAX_COLUMNS, plan->kernel->tile_columns),
    };
    bool is_scarce = plan->threads > 1 && region_count(largest) < 16 * plan->threads;
    return is_scarce ? balanced(plan, largest, row_unit) : largest;
}

/* The most k, in whole blocks, for which so many rows of panels fit in so many bytes. */
static int64_t k_that_fits(int64_t bytes, lacuna_type type, int64_t rows)
{
    return bytes / (rows / PANEL_ROWS * block_bytes(type)) * BLOCK_K;
}

/* The least height of a band is the tallest tile's. Columns that lie far apart must be read in
 * longer runs, though nothing hides the wait for the first band. */
static int64_t band_unit(const struct problem *p)
{
    if (p->s.layout == LACUNA_LAYOUT_CPU)
        return 4 * PANEL_ROWS;
    if (p->s.layout == LACUNA_LAYOUT_PORTABLE)
        return 2 * PANEL_ROWS;
    int64_t line = CACHE_LINE / element_bytes(p->s.type), lines = p->f / line;
    return max64((lines >= 64 ? 4 : lines >= 24 ? 2 : 1) * line, 2 * PANEL_ROWS);
}

/* Packed X stays in L2 while panels stream past it. If it holds all of k, a thread packs it once
 * for many tasks. */
static void block_for_shuffle(const struct problem *p, struct plan *plan)
{
    bool by_column = p->s.layout == LACUNA_LAYOUT_PORTABLE_COLUMNS;
    int64_t stage_room = by_column ? COLUMN_STAGE_ROOM : ROW_STAGE_ROOM;
    int64_t columns = plan->tasks.length, element = plan->kernel->x_bytes;
    int64_t slice = X_ROOM / (columns * element);
    if (plan->stages)
        slice = min64(slice, k_that_fits(stage_room, plan->type, band_unit(p)));
    plan->slice = even_piece(max64(p->k, 1), slice, BLOCK_K);

    plan->x_pitch = spread_pitch(plan->slice * element);
    plan->sums_pitch = spread_pitch(4 * plan->tasks.rows) / 4;
    plan->sums_offset = round_up(columns, MAX_LANES) * plan->x_pitch;
    plan->stage_offset = plan->sums_offset + 4 * plan->sums_pitch * round_up(columns, MAX_LANES);
}

/* A strip of packed X stays in L1, beside three panels' slices, and the sums stay in L2. */
static void block_for_indexed(const struct problem *p, struct plan *plan)
{
    int64_t strip_columns = plan->kernel->tile_columns;
    int64_t strip_row =
        min64(round_up(p->n, strip_columns / 2), strip_columns) * plan->kernel->x_bytes;
    int64_t slice =
        plan->cpu->l1_bytes * 5 / 6 / (strip_row + 3 * block_bytes(plan->type) / BLOCK_K);
    plan->slice = even_piece(max64(p->k, 1), slice, BLOCK_K);

    plan->x_pitch = plan->slice * strip_row;
    plan->sums_pitch = INDEXED_SUMS_PITCH;
    plan->sums_offset = plan->tasks.length / strip_columns * plan->x_pitch;
    plan->stage_offset = plan->sums_offset + 4 * plan->sums_pitch * plan->tasks.rows;
}

/* Roughly: only the number of threads depends on it. */
static double cycles_of(const struct plan *plan)
{
    const struct problem *p = &plan->problem;
    double k = (double)p->k, n = (double)p->n;
    double reading = k * element_bytes(p->s.type) / (plan->stages ? 6 : 20);
    double per_row = reading + n * k * plan->kernel->x_bytes / BYTES_PER_CYCLE + n / 4;
    return (double)(p->batches * p->f) * per_row;
}

lacuna_status lacuna_cpu_plan(const struct problem *given, struct plan *plan)
{
    LACUNA_TRY(lacuna_cpu_choose(given, plan));
    const struct problem *p = &plan->problem;
    const struct kernel *kernel = plan->kernel;
    plan->stages = p->s.layout != LACUNA_LAYOUT_CPU || p->s.type != plan->type;
    plan->streams = kernel->method == SHUFFLE && p->n <= STREAM_COLUMNS;
    plan->threads = lacuna_cpu_threads(cycles_of(plan));
    plan->tasks = cut_tasks(plan);
    plan->is_contended = plan->threads > 1 && p->f * p->n * p->batches <= CONTENDED_OUTPUTS;
    if (kernel->method == SHUFFLE)
        block_for_shuffle(p, plan);
    else
        block_for_indexed(p, plan);

    int64_t panel = panel_bytes(plan->type, plan->slice);
    int64_t band = BAND_ROOM / panel * PANEL_ROWS;
    if (plan->stages) /* nothing prefetches the first band, and a brief kernel little of the next */
        band = min64(band, plan->streams ? 0 : p->f / 16);
    bool has_bands = plan->stages || !plan->streams;
    plan->band = has_bands ? even_piece(plan->tasks.rows, band, band_unit(p)) : plan->tasks.rows;
    int64_t stage_bytes = plan->stages ? plan->band / PANEL_ROWS * panel : 0;
    plan->wide_offset = plan->stage_offset + stage_bytes;
    if (plan->wide_offset + stage_bytes > SCRATCH_BYTES)
        return lacuna_fail(LACUNA_INTERNAL_ERROR, "the CPU's blocking exceeds its scratch memory");
    return LACUNA_OK;
}
