#include "threads.h"
#include "stalls.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef _OPENMP
#include <omp.h>
#else /* a team of one */
#define omp_get_active_level() 0
#define omp_get_max_active_levels() 1
#define omp_get_max_threads() 1
#define omp_get_thread_num() 0
#define omp_get_wtime() 0.0
#endif

enum {
    HUGE_PAGE = 2 << 20,
    MAX_SHARES = 128,
    /* Twice the cost of a fork and join, which grows with the team. */
    FORK_CYCLES = 20000,
    FORK_CYCLES_PER_THREAD = 1500,
};

static const double cycles_per_second = 3e9;

static pthread_key_t scratch_key;
static bool has_scratch_key;

static void create_scratch_key(void)
{
    /* The destructor is libc's, so threads may outlive this library. */
    has_scratch_key = pthread_key_create(&scratch_key, free) == 0;
}

/* Allocated at the thread's first call, and freed when it exits. */
static char *thread_scratch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_scratch_key);
    if (!has_scratch_key)
        return NULL;
    char *scratch = pthread_getspecific(scratch_key);
    if (scratch)
        return scratch;

    scratch = aligned_alloc(HUGE_PAGE, SCRATCH_BYTES);
    if (!scratch || pthread_setspecific(scratch_key, scratch) != 0) {
        free(scratch);
        return NULL;
    }
    /* Scattered small pages would collide in the physically indexed L2 cache. */
    madvise(scratch, SCRATCH_BYTES, MADV_HUGEPAGE);
    return scratch;
}

/* Each caller has a team of its own. */
static _Thread_local struct stalls stalls;

int lacuna_cpu_threads(double cycles)
{
    if (cycles <= FORK_CYCLES || omp_get_active_level() >= omp_get_max_active_levels())
        return 1;
    int team = omp_get_max_threads();
    if (team == 1 || cycles <= FORK_CYCLES + (double)FORK_CYCLES_PER_THREAD * team)
        return 1;
    return is_better_alone(&stalls, omp_get_wtime(), cycles / cycles_per_second) ? 1 : team;
}

/* Consecutive tasks. Each thread starts with the same share in every call, so that its part of the
 * data stays in its caches, and then helps with the others. */
struct share {
    _Alignas(128) _Atomic int64_t next;
    int64_t end;
};

/* Returns the number of tasks that this thread ran. */
static int64_t work_through(struct share *shares, int count, int own, task_function *run, void *job)
{
    /* Without scratch memory, it leaves the work to the others. */
    struct worker worker = {thread_scratch(), -1};
    int64_t done = 0;
    for (int i = 0; worker.scratch && i < count; i++) {
        struct share *share = &shares[(own + i) % count];
        for (int64_t task; share->next < share->end && (task = share->next++) < share->end; done++)
            run(job, task, &worker);
    }
    return done;
}

lacuna_status lacuna_cpu_run(task_function *run, void *job, int64_t tasks, int threads)
{
    struct worker caller = {thread_scratch(), -1};
    if (!caller.scratch)
        return lacuna_fail(LACUNA_OUT_OF_MEMORY, "cannot allocate %d bytes of scratch memory",
                           SCRATCH_BYTES);
    if (threads == 1 || tasks == 1) {
        for (int64_t task = 0; task < tasks; task++)
            run(job, task, &caller);
        return LACUNA_OK;
    }

    struct share shares[MAX_SHARES];
    int count = (int)min64(min64(threads, tasks), MAX_SHARES);
    for (int i = 0; i < count; i++) {
        atomic_init(&shares[i].next, tasks * i / count);
        shares[i].end = tasks * (i + 1) / count;
    }
    double start = omp_get_wtime(), seconds_alone = 0;
    /* The team is always whole, because libgomp ends the threads that a smaller one leaves out. */
#pragma omp parallel
    {
        int own = omp_get_thread_num();
        double own_start = omp_get_wtime();
        int64_t done = work_through(shares, count, own, run, job);
        if (own == 0 && done > 0)
            seconds_alone = (omp_get_wtime() - own_start) * (double)tasks / (double)done;
    }
    double end = omp_get_wtime();
    record_call(&stalls, end, end - start - seconds_alone);
    return LACUNA_OK;
}
