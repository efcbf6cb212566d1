/* The state of a running kernel, and what instructions do with it. */
#ifndef EMULATOR_MACHINE_H
#define EMULATOR_MACHINE_H

#include "counts.h"
#include "program.h"

#include <setjmp.h>

enum { LANES = 64 };
#define JUNK UINT32_C(0xFFFBFFFD)

/* One register of a wave. A wave of 32 leaves the upper lanes idle. */
typedef uint32_t lanes[LANES];

struct launch {
    const struct program *program;
    uint32_t grid[3], threads, lds_bytes;
    _Alignas(8) uint8_t args[4096];
};

/* What a wait counter counts. Each finishes in order, but for scalar loads. gfx9 has its stores
 * among the LOADS, and one counter for both LDS_ACCESSES and SCALAR_LOADS. */
enum queue { LOADS, STORES, LDS_ACCESSES, SCALAR_LOADS, QUEUES };

/* What the checks know of a register. Times count wait states. */
struct history {
    uint64_t defined; /* its lanes that have been written */
    const struct instruction *writer;
    uint32_t written_at;
    uint32_t stored_until; /* a wide store may read it before then */
    uint32_t ticket;       /* if the writer is a load, its place in its queue */
    enum queue queue;
};

struct lds_access {
    lanes addresses;
    uint64_t active;
    uint32_t bytes, ticket;
    enum queue queue;
    bool writes;
};

/* gfx12's scalar registers whose new value needs s_wait_alu, as sets of bits. */
struct unsettled {
    uint64_t read_pairs; /* only pairs that the vector unit has read are at risk */
    unsigned __int128 by_scalar, by_vector;
};

struct wave {
    _Alignas(64) lanes v[REGISTERS - V0];
    struct history history[REGISTERS];
    uint32_t s[SCALARS];
    struct machine *machine;
    const struct target *target;
    int index, next;
    const struct instruction *in;
    uint64_t active; /* EXEC, as the instruction in hand found it */
    int lane;        /* to blame, or -1 */
    enum { RUNNING, AT_BARRIER, ENDED } state;

    uint32_t now, issued[QUEUES], finished[QUEUES];
    const struct instruction *last_vector_alu;
    struct unsettled unsettled;

    /* Its LDS accesses that may be unfinished when other waves leave the barrier. */
    struct lds_access *unfenced;
    int unfenced_count;
    bool signalled;
};

/* One launch. Its blocks run one after another, in the same waves. */
struct machine {
    const struct launch *launch;
    uint32_t block[3];
    struct wave *waves;
    int wave_count;
    uint8_t *lds;
    /* For each byte, 1 + the wave that has touched it since the last barrier, or 0. */
    uint8_t *lds_readers, *lds_writers;
    struct counts *counts;    /* for each instruction, while the first block runs; else NULL */
    struct allocation recent; /* the last that was accessed */
    uint64_t random;
    int defective_bits; /* the width of the inputs whose matrix instructions go wrong, or 0 */
    enum result result;
    char *message;
    jmp_buf escape;
};

#define ARGS_ADDRESS UINT64_C(0x10000)

/* machine.c */
enum result lacuna_emu_run(const struct launch *, char message[MESSAGE_BYTES]);

/* Ends the launch, blaming the wave's instruction. */
_Noreturn void lacuna_emu_fault(struct wave *, enum result, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define REQUIRE(w, holds, ...) ((holds) ? (void)0 : lacuna_emu_fault(w, __VA_ARGS__))

/* checks.c. Fails unless the instruction may use its registers now, and records what it does. */
void lacuna_emu_issue(struct wave *, const struct instruction *);
void lacuna_emu_require_lanes(struct wave *, const struct operand *, uint64_t lanes);
void lacuna_emu_wait(struct wave *, enum queue, uint32_t unfinished);
void lacuna_emu_wait_alu(struct wave *, uint32_t immediate);

/* lds.c. The first checks the instruction's access, and counts it. */
void lacuna_emu_access_lds(struct wave *, const lanes addresses, uint32_t offset);
void lacuna_emu_forget_finished(struct wave *);
void lacuna_emu_pass_barrier(struct machine *);

/* memory.c. Moves one lane's data between registers and `memory`. */
void lacuna_emu_load_lane(struct wave *, int reg, int lane, const uint8_t *memory);
void lacuna_emu_store_lane(struct wave *, int reg, int lane, uint8_t *memory);

/* counts.c. Finds the main loop, and keeps its counts for lacuna_emu_main_loop. */
void lacuna_emu_summarise(const struct program *, const struct counts *);

/* These serve handlers, whose parameters are `w` and `in`. */
#define HANDLER(name) \
    static void name(struct wave *w, const struct instruction *in __attribute__((unused)))
#define EACH_LANE(w, mask) \
    for (uint64_t left = (mask); left && ((w)->lane = __builtin_ctzll(left), 1); left &= left - 1)

static inline uint32_t *vector(struct wave *w, int reg)
{
    return w->v[reg - V0];
}

/* The value of an operand of one or two registers of any kind. */
static inline uint64_t value_in(struct wave *w, const struct operand *o, int lane)
{
    if (o->reg == CONSTANT)
        return o->value;
    const uint32_t *low = o->reg < V0 ? &w->s[o->reg] : &vector(w, o->reg)[lane];
    return *low | (o->count > 1 ? (uint64_t)low[o->reg < V0 ? 1 : LANES] << 32 : 0);
}

static inline void set_value(struct wave *w, const struct operand *o, int lane, uint64_t value)
{
    for (int i = 0; i < o->count; i++)
        *(o->reg < V0 ? &w->s[o->reg + i] : &vector(w, o->reg + i)[lane]) = value >> 32 * i;
}

static inline uint64_t all_lanes(const struct wave *w)
{
    return UINT64_MAX >> (LANES - w->target->lanes);
}

static inline struct counts *counts_of(const struct wave *w)
{
    const struct machine *m = w->machine;
    return m->counts ? &m->counts[w->in - m->launch->program->code] : NULL;
}

/* The same opcodes mean the FNUZ formats on gfx942. */
static inline enum kind fp8_dialect(const struct target *target, enum kind kind)
{
    bool fnuz = !target->rdna && !target->cdna4;
    return fnuz && kind == E4M3 ? E4M3_FNUZ : fnuz && kind == E5M2 ? E5M2_FNUZ : kind;
}

static inline uint32_t f32_bits(float x)
{
    return (union word){.real = x}.bits;
}

static inline int64_t to_integer(double x, double low, double high)
{
    return x != x ? 0 : (int64_t)(x < low ? low : x > high ? high : x);
}

static inline uint32_t reverse_bits(uint32_t a)
{
    uint32_t reversed = 0;
    for (int i = 0; i < 32; i++)
        reversed |= (a >> i & 1) << (31 - i);
    return reversed;
}

/* For tables written as X(name, format, gfx9, gfx12, signature, traits, what it does). */
#define TABLE_ROW(name, format, gfx9, gfx12, signature, traits, ...) \
    {#name, format, gfx9, gfx12, signature, name, traits},

#endif
