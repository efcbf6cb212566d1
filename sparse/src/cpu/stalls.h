/* OpenMP's team ends together, so a thread that has lost its core holds a call up for a time slice.
 * On a busy machine that can be every call. Short calls then do better alone, for a while. */
#ifndef LACUNA_CPU_STALLS_H
#define LACUNA_CPU_STALLS_H

#include <math.h>
#include <stdbool.h>

/* In seconds. Zeros are a clean record. */
struct stalls {
    double debt;   /* what the team has lost, less what it has gained since */
    double latest; /* the loss that began its rest */
    double until;
};

/* `loss` is how much longer a call took than the caller alone would have; a gain is negative. One
 * stall proves nothing, however long: the whole process may have been stopped. */
static inline void record_call(struct stalls *s, double now, double loss)
{
    const double largest_loss = 0.012, forgiven = 0.02, rest = 0.4;
    loss = fmin(loss, largest_loss);
    s->debt = fmax(s->debt + loss, 0);
    if (s->debt > forgiven)
        *s = (struct stalls){.latest = loss, .until = now + rest};
}

/* Whether a call that takes one thread so long should leave the team out. */
static inline bool is_better_alone(const struct stalls *s, double now, double seconds)
{
    return now < s->until && seconds < s->latest;
}

#endif
