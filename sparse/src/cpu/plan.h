/* How a matmul is cut up. A task is a region of D. It takes k a slice at a time, packing that slice
 * of X and, if need be, of S; its sums stay in scratch memory until the epilogue. Every sum adds
 * its terms in the order of k, so neither the cuts nor the number of threads changes a result. */
#ifndef LACUNA_CPU_PLAN_H
#define LACUNA_CPU_PLAN_H

#include "operations.h"

struct plan {
    struct problem problem; /* the caller's, perhaps with its batches turned into columns */
    const struct processor *cpu;
    const struct kernel *kernel;
    lacuna_type type; /* of the kernel's panels */

    bool stages;  /* S is not in such panels, and is repacked band by band */
    bool streams; /* each value of S is used about once, so memory sets the pace */
    int threads;
    bool is_contended;   /* D is so small that losing some of its lines to another thread shows */
    struct grid tasks;   /* whose k is D's column */
    int64_t slice, band; /* the k and the rows of one call of the kernel */

    /* Scratch memory starts with the packed X. These are in bytes, but sums_pitch in words. */
    int64_t x_pitch, sums_offset, sums_pitch, stage_offset, wide_offset;
};

/* Fills the first four fields. */
lacuna_status lacuna_cpu_choose(const struct problem *, struct plan *);

lacuna_status lacuna_cpu_plan(const struct problem *, struct plan *);

#endif
