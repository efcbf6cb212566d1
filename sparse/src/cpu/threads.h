/* Runs independent tasks on OpenMP's threads, each with scratch memory of its own. */
#ifndef LACUNA_CPU_THREADS_H
#define LACUNA_CPU_THREADS_H

#include "problem.h"

enum { SCRATCH_BYTES = 4 << 20 };

struct worker {
    char *scratch;
    int64_t memo; /* lets a task tell the thread's next one what it left in scratch; starts at -1 */
};

typedef void task_function(void *job, int64_t task, struct worker *);

/* All of OpenMP's threads, or 1 if work that takes one thread this long is not worth waking them,
 * or waiting for them on a busy machine. */
int lacuna_cpu_threads(double cycles);

/* Either runs every task, or fails before the first. */
lacuna_status lacuna_cpu_run(task_function *, void *job, int64_t tasks, int threads);

#endif
