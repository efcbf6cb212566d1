/* The entries of lacuna_cpu_backend, and what they share. */
#ifndef LACUNA_CPU_OPERATIONS_H
#define LACUNA_CPU_OPERATIONS_H

#include "backend.h"
#include "grid.h"
#include "level.h"
#include "threads.h"

/* Threads for one pass over a dense matrix, at about 8 bytes a cycle. */
static inline int threads_for_pass(struct extent e, lacuna_type type)
{
    return lacuna_cpu_threads((double)(e.batches * e.f * e.k) * element_bytes(type) / 8);
}

lacuna_status lacuna_cpu_prune(struct queue, struct extent, const struct view *in,
                               const struct view *out, lacuna_pruning);
lacuna_status lacuna_cpu_check(struct queue, struct extent, const struct view *,
                               int32_t *not_sparse);
lacuna_status lacuna_cpu_compress(struct queue, const struct view *, const struct compressed *out,
                                  int32_t *not_sparse);
lacuna_status lacuna_cpu_decompress(struct queue, const struct compressed *,
                                    const struct view *out);
lacuna_status lacuna_cpu_convert(struct queue, const struct compressed *,
                                 const struct compressed *out);
lacuna_status lacuna_cpu_matmul(struct queue, const struct problem *);
lacuna_status lacuna_cpu_choices(lacuna_device *, const struct problem *, lacuna_choice *,
                                 size_t capacity, size_t *count);

#endif
