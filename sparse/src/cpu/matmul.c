/* The loops around the kernels. */
#include "plan.h"
#include "tuning/tuned.h"

#include <string.h>

static void pack_x(const struct plan *plan, struct region d, int64_t k, struct worker *worker)
{
    const struct problem *p = &plan->problem;
    int64_t batch = p->x.batch_stride ? d.batch : 0;
    if (plan->slice >= p->k) {
        int64_t columns = batch * p->n + d.k;
        if (worker->memo == columns)
            return;
        worker->memo = columns;
    }
    struct window x = part_of(window_of(&p->x, batch, p->k, p->n), k, d.k, plan->slice, d.length);
    plan->kernel->pack_x(worker->scratch, plan->x_pitch, x);
}

/* The band of S that starts so many rows into a task, at k. */
static struct region band_at(const struct plan *plan, struct region d, int64_t row, int64_t k)
{
    const struct problem *p = &plan->problem;
    return (struct region){p->s.extent.batches > 1 ? d.batch : 0, d.f + row, k,
                           min64(plan->band, d.rows - row), min64(plan->slice, p->k - k)};
}

/* The band that the thread is likely to need next, if any. */
static struct region band_after(const struct plan *plan, int64_t task, struct region d,
                                struct region at)
{
    if (at.f + at.rows < d.f + d.rows)
        return band_at(plan, d, at.f + at.rows - d.f, at.k);
    if (at.k + at.length < plan->problem.k)
        return band_at(plan, d, 0, at.k + at.length);
    if (task + 1 < region_count(plan->tasks))
        return band_at(plan, region_at(plan->tasks, task + 1), 0, 0);
    return (struct region){0};
}

/* The kernel prefetches the next band as it goes, but a brief kernel leaves most of that to the
 * repacking. Otherwise short columns look a little way down their own band, which may be the
 * first. Long ones would only evict each other from L1. */
static void aim_prefetches(const struct plan *plan, struct place *place, const struct place *next)
{
    if (plan->streams && next->values.lanes) {
        place->values.ahead = next->values.data - place->values.data;
        place->codes.ahead = next->codes.data - place->codes.data;
    } else if (!place->values.transposed && place->values.pitch <= 2048) {
        place->values.ahead = 2 * BLOCK_VALUES * place->values.pitch;
    }
}

/* The panels of a region: where they are, or repacked into scratch memory. */
static struct window find_panels(const struct plan *plan, struct region at,
                                 const struct place *next, char *scratch)
{
    const struct compressed *s = &plan->problem.s;
    struct place place = lacuna_cpu_compressed_place(s, at);
    if (!plan->stages)
        return place.values;
    struct staging staging = {
        .from = place,
        .panels = scratch + plan->stage_offset,
        .rows = round_up(at.rows, PANEL_ROWS),
        .blocks = ceil_div(at.length, BLOCK_K),
    };
    if (place.form != PANELS) {
        aim_prefetches(plan, &staging.from, next);
        staging.panel_stride = panel_bytes(s->type, at.length);
        plan->cpu->routines->stage(&staging);
        staging.from.values =
            (struct window){.data = staging.panels, .pitch = staging.panel_stride};
    }
    if (s->type != plan->type) {
        staging.panels = scratch + plan->wide_offset;
        staging.panel_stride = panel_bytes(plan->type, at.length);
        plan->cpu->routines->widen(&staging, plan->kernel->level);
    }
    return (struct window){.data = staging.panels, .pitch = staging.panel_stride};
}

static void multiply_band(const struct plan *plan, struct region at, struct region after,
                          int64_t columns, struct words sums, char *scratch)
{
    struct place next = lacuna_cpu_compressed_place(&plan->problem.s, after);
    struct lookahead lookahead;
    start_looking(&lookahead);
    bool looks_ahead = plan->stages || (!plan->streams && plan->kernel->method == SHUFFLE);
    if (looks_ahead)
        look_at_place(&lookahead, next);
    struct window panels = find_panels(plan, at, &next, scratch);
    plan->kernel->multiply(&(struct product){
        .type = plan->type,
        .panels = panels.data,
        .panel_stride = panels.pitch,
        .rows = at.rows,
        .columns = columns,
        .blocks = ceil_div(at.length, BLOCK_K),
        .x = scratch,
        .x_pitch = plan->x_pitch,
        .sums = sums,
        .likes_few_streams = plan->cpu->likes_few_streams,
        .first = at.k == 0,
        .lookahead = looks_ahead ? &lookahead : NULL,
    });
}

static void multiply_region(void *job, int64_t task, struct worker *worker)
{
    const struct plan *plan = job;
    const struct problem *p = &plan->problem;
    struct region d = region_at(plan->tasks, task);
    bool lanes_are_n = plan->kernel->method == INDEXED;
    struct words sums = {(uint32_t *)(worker->scratch + plan->sums_offset), plan->sums_pitch};
    if (p->k == 0)
        memset(sums.data, 0, (size_t)(plan->stage_offset - plan->sums_offset));

    for (int64_t k = 0; k < p->k; k += plan->slice) {
        pack_x(plan, d, k, worker);
        for (int64_t f = 0; f < d.rows; f += plan->band) {
            struct region at = band_at(plan, d, f, k);
            multiply_band(plan, at, band_after(plan, task, d, at), d.length,
                          lanes_are_n ? words_at(sums, 0, f) : words_at(sums, f, 0),
                          worker->scratch);
        }
    }
    plan->cpu->routines->finish(p, d, sums, lanes_are_n, plan->is_contended);
}

/* Each call is planned afresh, so an entry whose kernel this CPU lacks is tried only once. */
static lacuna_status make_tuned_plan(lacuna_device *device, const struct problem *p,
                                     struct plan *plan)
{
    struct tuning_entry *entry = lacuna_tuned_entry(device, p);
    if (!entry)
        return lacuna_cpu_plan(p, plan);
    struct problem tuned = with_tuned_kernel(p, entry);
    if (lacuna_cpu_plan(&tuned, plan) == LACUNA_OK)
        return LACUNA_OK;
    LACUNA_TRY(lacuna_cpu_plan(p, plan));
    lacuna_tuned_skip(entry);
    entry->is_retired = true;
    return LACUNA_OK;
}

lacuna_status lacuna_cpu_matmul(struct queue queue, const struct problem *p)
{
    struct plan plan;
    LACUNA_TRY(make_tuned_plan(queue.device, p, &plan));
    return lacuna_cpu_run(multiply_region, &plan, region_count(plan.tasks), plan.threads);
}
