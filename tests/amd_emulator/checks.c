/* What software must see to before an instruction uses a register: a value, the wait for a load,
 * and the wait states that the hardware does not interlock. */
#include "machine.h"

enum { LONGEST_HAZARD = 12 };

static _Noreturn void complain(struct wave *w, int reg, const char *complaint)
{
    char name[16];
    const struct instruction *writer = w->history[reg].writer;
    if (!writer)
        lacuna_emu_fault(w, LAUNCH_FAILED, "%s %s", lacuna_emu_register_name(reg, name), complaint);
    lacuna_emu_fault(w, LAUNCH_FAILED, "%s %s; %s at %#x wrote it",
                     lacuna_emu_register_name(reg, name), complaint, writer->opcode->name,
                     writer->position);
}

void lacuna_emu_require_lanes(struct wave *w, const struct operand *o, uint64_t wanted)
{
    for (int reg = o->reg; reg < o->reg + o->count; reg++)
        if (wanted & ~w->history[reg].defined) {
            w->lane = reg < V0 ? -1 : __builtin_ctzll(wanted & ~w->history[reg].defined);
            complain(w, reg, "is uninitialised");
        }
}

/* A 16x16 instruction takes four passes and a 32x32 one eight. CDNA4 needs one state more. */
static uint32_t after_matrix(const struct wave *w, const struct instruction *writer,
                             const struct instruction *in, const struct operand *use)
{
    const struct operand *d = writer->results;
    uint32_t passes = (d->count == 4 ? 4 : 8) + w->target->cdna4;
    bool accumulates = has(in, MATRIX) && (use == in->results || use == &in->sources[3]);
    if (accumulates)
        return use->reg == d->reg && use->count == d->count ? 0 : passes + 1;
    return passes + 3;
}

/* The wait states that CDNA needs between a vector instruction and a use of its result. */
static uint32_t cdna_wait_states(const struct wave *w, const struct instruction *writer,
                                 const struct instruction *in, const struct operand *use,
                                 bool reads)
{
    if (has(writer, MATRIX))
        return after_matrix(w, writer, in, use);
    if (use->reg < V0) {
        if (!reads)
            return 0;
        if (has(in, ONE_LANE) && use == &in->sources[1])
            return 4;
        return in->opcode->format == VMEM ? 5 : is_vector_alu(in) ? 2 : 0;
    }
    if (!is_vector_alu(in))
        return 0;
    if (reads && (has(in, MATRIX) || (in->dpp && use == in->sources)))
        return 2;
    if (reads && (has(in, ONE_LANE) || (has(writer, TRANSCENDENTAL) && !has(in, TRANSCENDENTAL))))
        return 1;
    /* AMD's manual has this for the two conversions that fill a word with fp8. LLVM does not. */
    if (!reads && in->opcode == writer->opcode && has(in, LOW_HALF))
        return 1;
    return writer->results[0].shift != 0; /* a result's high half is forwarded late */
}

static void check_wait_states(struct wave *w, const struct instruction *in, int reg,
                              const struct operand *use, bool reads)
{
    const struct history *h = &w->history[reg];
    if (!h->writer || !is_vector_alu(h->writer))
        return;
    uint32_t passed = w->now - h->written_at - 1;
    if (!w->target->rdna && passed < cdna_wait_states(w, h->writer, in, use, reads))
        complain(w, reg, "is used with too few wait states");
    /* RDNA4 needs another vector instruction between, unless the result only accumulates. */
    if (w->target->rdna && reads && has(in, MATRIX) && has(h->writer, MATRIX) &&
        use != &in->sources[3] && h->writer == w->last_vector_alu)
        complain(w, reg, "is used with too few wait states");
}

static bool is_pending(const struct wave *w, const struct history *h)
{
    return h->ticket > w->finished[h->queue];
}

static enum queue queue_of(const struct wave *w, const struct instruction *in)
{
    if (in->opcode->format == VMEM)
        return in->result_count || !w->target->rdna ? LOADS : STORES;
    return in->opcode->format == DS     ? LDS_ACCESSES
           : in->opcode->format == SMEM ? SCALAR_LOADS
                                        : QUEUES;
}

static void check_source(struct wave *w, const struct instruction *in, const struct operand *o)
{
    /* Instructions that pick lanes or sources check those that they pick. */
    bool picks = has(in, ONE_LANE | PERMUTES | SELECTS) || (in->dpp && o == in->sources);
    uint64_t wanted = o->reg < V0 ? 1 : picks ? 0 : w->active;
    for (int reg = o->reg; reg < o->reg + o->count; reg++) {
        const struct history *h = &w->history[reg];
        if (wanted & ~h->defined)
            lacuna_emu_require_lanes(w, o, wanted);
        if (is_pending(w, h))
            complain(w, reg, "is read before the wait for its load");
        if (w->target->rdna ? has(in, MATRIX) : w->now - h->written_at <= LONGEST_HAZARD)
            check_wait_states(w, in, reg, o, true);
    }
}

static void write_result(struct wave *w, const struct instruction *in, const struct operand *o,
                         enum queue queue)
{
    /* Loads of one queue write their registers in order, but for RDNA4's from memory. */
    bool in_order = queue == LDS_ACCESSES || (queue == LOADS && !w->target->rdna);
    for (int reg = o->reg; reg < o->reg + o->count; reg++) {
        struct history *h = &w->history[reg];
        if (is_pending(w, h) && !(in_order && h->queue == queue))
            complain(w, reg, "is overwritten before the wait for its load");
        if (!w->target->rdna && w->now - h->written_at <= LONGEST_HAZARD)
            check_wait_states(w, in, reg, o, false);
        if (w->now < h->stored_until && is_vector_alu(in))
            complain(w, reg, "is overwritten with too few wait states after a wide store");
        h->defined |= reg < V0 || has(in, ONE_LANE) ? UINT64_MAX : w->active;
        h->writer = in;
        h->written_at = w->now;
        h->queue = queue == QUEUES ? LOADS : queue;
        h->ticket = queue == QUEUES ? 0 : w->issued[queue];
    }
}

static unsigned __int128 scalar_set(const struct operand *o)
{
    return o->count && o->reg < TTMP0 ? (((unsigned __int128)1 << o->count) - 1) << o->reg : 0;
}

void lacuna_emu_wait_alu(struct wave *w, uint32_t immediate)
{
    unsigned __int128 vcc = (unsigned __int128)3 << VCC;
    if (!field(immediate, 0, 0))
        w->unsettled.by_scalar = 0;
    if (!field(immediate, 1, 1))
        w->unsettled.by_vector &= ~vcc;
    if (!field(immediate, 11, 9))
        w->unsettled.by_vector &= vcc;
}

/* Once RDNA4's vector unit has read a pair of SGPRs, a reader may miss their next value. */
static void check_settled(struct wave *w, const struct instruction *in)
{
    struct unsettled *u = &w->unsettled;
    if (in->opcode->format == SMEM || (in->opcode->format == VMEM && in->sources[BASE].count == 4))
        u->by_scalar = u->by_vector = 0;
    if (!is_vector_alu(in) && !is_scalar_alu(in))
        return;
    for (const struct operand *o = in->sources; o < in->sources + in->source_count; o++) {
        if (!scalar_set(o))
            continue;
        if (scalar_set(o) & (u->by_scalar | (is_vector_alu(in) ? u->by_vector : 0)))
            complain(w, o->reg, "is read without s_wait_alu, so with too few wait states");
        if (is_vector_alu(in))
            u->read_pairs |= UINT64_C(1) << o->reg / 2;
        else if (u->read_pairs >> o->reg / 2 & 1) /* this one waits for the vector unit */
            lacuna_emu_wait_alu(w, o->reg / 2 == VCC / 2 ? 0xFFFD : 0xF1FF);
    }
    for (const struct operand *o = in->results; o < in->results + in->result_count; o++)
        if (scalar_set(o) && u->read_pairs >> o->reg / 2 & 1) {
            if (o->reg / 2 == VCC / 2) {
                u->by_scalar &= ~scalar_set(o);
                u->by_vector &= ~scalar_set(o);
            }
            *(is_vector_alu(in) ? &u->by_vector : &u->by_scalar) |= scalar_set(o);
        }
}

static void check_cdna(struct wave *w, const struct instruction *in)
{
    const struct history *exec = &w->history[EXEC];
    uint32_t needed = in->dpp ? 5 : has(in, MATRIX | ONE_LANE) ? 4 : 0;
    if (exec->writer && is_vector_alu(exec->writer) && w->now - exec->written_at <= needed)
        complain(w, EXEC, "is used with too few wait states");
    if (in->to_lds && w->now - w->history[M0].written_at <= 1)
        complain(w, M0, "is used with too few wait states");

    /* An offset in an SGPR delays a buffer store enough. */
    const struct operand *data = &in->sources[DATA];
    if (in->opcode->format == VMEM && data->count > 2 && !in->sources[SCALAR_OFFSET].count)
        for (int reg = data->reg; reg < data->reg + data->count; reg++)
            w->history[reg].stored_until = w->now + 3;
}

void lacuna_emu_issue(struct wave *w, const struct instruction *in)
{
    enum queue queue = queue_of(w, in);
    if (queue != QUEUES)
        w->issued[queue]++;
    for (int i = 0; i < in->source_count; i++)
        check_source(w, in, &in->sources[i]);
    if (has(in, SELECTS)) {
        uint64_t mask = value_in(w, &in->sources[2], 0);
        lacuna_emu_require_lanes(w, &in->sources[0], w->active & ~mask);
        lacuna_emu_require_lanes(w, &in->sources[1], w->active & mask);
    }
    if (w->target->rdna)
        check_settled(w, in);
    else
        check_cdna(w, in);
    for (int i = 0; i < in->result_count; i++)
        write_result(w, in, &in->results[i], queue);
    if (is_vector_alu(in))
        w->last_vector_alu = in;
    w->now++;
}

void lacuna_emu_wait(struct wave *w, enum queue queue, uint32_t unfinished)
{
    if (w->issued[queue] - w->finished[queue] > unfinished &&
        (queue != SCALAR_LOADS || !unfinished))
        w->finished[queue] = w->issued[queue] - unfinished;
    lacuna_emu_forget_finished(w);
}
