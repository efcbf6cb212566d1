/* Compress, decompress and convert are one job: recoding a matrix, region by region. */
#include "layout.h"
#include "operations.h"

#include <stdatomic.h>

enum { STREAM_BYTES = 512 << 10, REGION_BYTES = 256 << 10 }; /* of a dense matrix */

/* Dense if `dense` is set; `s` then gives only the type and size. */
struct matrix {
    struct compressed s;
    const struct view *dense;
};

static bool has_layout(const struct matrix *m, lacuna_layout layout)
{
    return !m->dense && m->s.layout == layout;
}

static bool runs_along_f(const struct matrix *m)
{
    return m->dense ? m->dense->column_major : has_layout(m, LACUNA_LAYOUT_PORTABLE_COLUMNS);
}

static struct place place_of(const struct matrix *m, struct region at)
{
    return m->dense ? lacuna_cpu_dense_place(m->dense, m->s.extent, at)
                    : lacuna_cpu_compressed_place(&m->s, at);
}

/* Runs that lie a multiple of 1 KiB apart fall into a few sets of each cache, and evict what a
 * patch has prefetched. Such a source is prefetched a region at a time, in memory's order. */
static bool crowds_caches(const struct matrix *to, const struct matrix *from)
{
    struct region whole = {.rows = from->s.extent.f, .length = from->s.extent.k};
    return (runs_along_f(to) || runs_along_f(from)) &&
           place_of(from, whole).values.pitch % 1024 == 0;
}

/* A band finds in L2 the cache lines of columns that it shares with the one before. */
static struct grid regions_of(const struct matrix *to, const struct matrix *from)
{
    struct grid g = {.extent = to->s.extent};
    if (has_layout(to, LACUNA_LAYOUT_NVIDIA))
        g.extent = (struct extent){round_up(g.extent.f, CODE_TILE), round_up(g.extent.k, CODE_TILE),
                                   g.extent.batches};
    int64_t longest = runs_along_f(to) || runs_along_f(from) ? 2048 : 32768;
    if (crowds_caches(to, from))
        longest = runs_along_f(from) ? 512 : 1024;
    g.length = even_piece(g.extent.k, longest, STRETCH_K);
    int64_t element = element_bytes(to->s.type), row_bytes = min64(g.length, g.extent.k) * element;
    g.rows = even_piece(g.extent.f, REGION_BYTES / row_bytes, MAX_BAND_BYTES / element);
    return g;
}

/* A large result would not stay in the caches, and streaming it saves reading its memory first.
 * Only whole vectors stream, and narrow ones are split between the steps of an f16 panel. */
static bool should_stream(const struct matrix *to, enum level level)
{
    struct extent e = to->s.extent;
    bool has_halves = to->s.type == LACUNA_F16 && has_layout(to, LACUNA_LAYOUT_CPU);
    return level >= (has_halves ? AVX512 : AVX2) &&
           e.batches * e.f * e.k * element_bytes(to->s.type) >= STREAM_BYTES;
}

struct job {
    const struct routines *routines;
    struct matrix to, from;
    struct grid grid;
    bool may_stream, looks_ahead;
    atomic_bool invalid;
};

static void recode_region(void *context, int64_t task, struct worker *worker)
{
    struct job *job = context;
    struct region at = region_at(job->grid, task);
    struct lookahead lookahead;
    start_looking(&lookahead);
    if (job->looks_ahead && task + 1 < region_count(job->grid))
        look_at(&lookahead, place_of(&job->from, region_at(job->grid, task + 1)).values);
    struct recoding r = {.to = place_of(&job->to, at),
                         .from = place_of(&job->from, at),
                         .rows = at.rows,
                         .length = at.length,
                         .lookahead = &lookahead,
                         .scratch = worker->scratch};
    r.to.values.streams = job->may_stream && starts_lines(r.to.values);
    if (!job->routines->recode(&r))
        job->invalid = true;
}

static lacuna_status recode_all(struct matrix to, struct matrix from, bool *invalid)
{
    const struct processor *cpu;
    LACUNA_TRY(lacuna_cpu_processor(&cpu));
    struct job job = {.routines = cpu->routines,
                      .to = to,
                      .from = from,
                      .grid = regions_of(&to, &from),
                      .may_stream = should_stream(&to, cpu->level),
                      .looks_ahead = crowds_caches(&to, &from)};
    LACUNA_TRY(lacuna_cpu_run(recode_region, &job, region_count(job.grid),
                              threads_for_pass(to.s.extent, to.s.type)));
    *invalid = job.invalid;
    return LACUNA_OK;
}

lacuna_status lacuna_cpu_compress(struct queue queue, const struct view *dense,
                                  const struct compressed *out, int32_t *not_sparse)
{
    (void)queue;
    bool invalid;
    LACUNA_TRY(recode_all((struct matrix){*out, NULL}, (struct matrix){*out, dense}, &invalid));
    if (invalid && not_sparse)
        *not_sparse = 1;
    return LACUNA_OK;
}

static lacuna_status recode_compressed(struct matrix to, const struct compressed *in)
{
    bool invalid;
    LACUNA_TRY(recode_all(to, (struct matrix){*in, NULL}, &invalid));
    if (invalid)
        return lacuna_fail(LACUNA_BAD_DATA, "in.data holds position codes that no 2:4 matrix has: "
                                            "it is damaged, or not in the layout it claims");
    return LACUNA_OK;
}

lacuna_status lacuna_cpu_decompress(struct queue queue, const struct compressed *in,
                                    const struct view *out)
{
    (void)queue;
    return recode_compressed((struct matrix){*in, out}, in);
}

lacuna_status lacuna_cpu_convert(struct queue queue, const struct compressed *in,
                                 const struct compressed *out)
{
    (void)queue;
    return recode_compressed((struct matrix){*out, NULL}, in);
}
