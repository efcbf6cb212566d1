/* Runs a grid: block after block, and within each one wave at a time as far as its next barrier.
 * Blocks and waves take their turns in a seeded order. */
#include "machine.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_WAIT_STATES = 1 << 28 }; /* a wave that runs longer is taken to hang */

const char *lacuna_emu_register_name(int reg, char name[16])
{
    const char *special = reg / 2 == VCC / 2    ? "vcc"
                          : reg / 2 == EXEC / 2 ? "exec"
                          : reg == M0           ? "m0"
                          : reg == SCC          ? "scc"
                                                : NULL;
    if (special)
        return special;
    if (reg >= V0)
        snprintf(name, 16, "%c%d", reg >= A0 ? 'a' : 'v', reg % V0);
    else
        snprintf(name, 16, reg >= TTMP0 ? "ttmp%d" : "s%d", reg % TTMP0);
    return name;
}

void lacuna_emu_fault(struct wave *w, enum result result, const char *format, ...)
{
    struct machine *m = w->machine;
    char lane[24] = "";
    if (w->lane >= 0)
        snprintf(lane, sizeof lane, ", lane %d", w->lane);
    int used = snprintf(m->message, MESSAGE_BYTES,
                        "%s+%#x (%s), block %u %u %u, wave %d%s: ", m->launch->program->name,
                        w->in->position, w->in->opcode->name, m->block[0], m->block[1], m->block[2],
                        w->index, lane);
    va_list args;
    va_start(args, format);
    vsnprintf(m->message + used, MESSAGE_BYTES - used, format, args);
    va_end(args);
    m->result = result;
    longjmp(m->escape, 1);
}

static void preset(struct wave *w, int reg, uint32_t value)
{
    w->s[reg] = value;
    w->history[reg].defined = UINT64_MAX;
}

static void start_wave(struct machine *m, struct wave *w)
{
    const struct program *p = m->launch->program;
    memset(w->history, 0, sizeof w->history);
    memset(w->issued, 0, sizeof w->issued);
    memset(w->finished, 0, sizeof w->finished);
    w->unsettled = (struct unsettled){0};
    w->next = w->unfenced_count = 0;
    w->now = 1;
    w->last_vector_alu = NULL;
    w->signalled = false;
    w->state = RUNNING;

    uint32_t first = w->index * p->target->lanes, left = m->launch->threads - first;
    uint64_t live = left < (uint32_t)p->target->lanes ? (UINT64_C(1) << left) - 1 : all_lanes(w);
    preset(w, EXEC, (uint32_t)live);
    preset(w, EXEC + 1, live >> 32);
    for (int lane = 0; lane < LANES; lane++)
        vector(w, V0)[lane] = first + lane;
    w->history[V0].defined = live;

    if (p->has_args) {
        preset(w, 0, ARGS_ADDRESS);
        preset(w, 1, 0);
    }
    if (p->target->rdna) {
        if (p->has_block_id[0])
            preset(w, TTMP0 + 9, m->block[0]);
        /* The half of an id that is not asked for holds anything. */
        if (p->has_block_id[1] || p->has_block_id[2])
            preset(w, TTMP0 + 7,
                   (p->has_block_id[1] ? m->block[1] : JUNK >> 16) |
                       (p->has_block_id[2] ? m->block[2] << 16 : 0));
        preset(w, TTMP0 + 8, (uint32_t)w->index << 25);
        return;
    }
    for (int i = 0, reg = p->user_sgprs; i < 3; i++)
        if (p->has_block_id[i])
            preset(w, reg++, m->block[i]);
}

static void run_wave(struct wave *w)
{
    const struct program *p = w->machine->launch->program;
    while (w->state == RUNNING) {
        REQUIRE(w, w->next < p->length, ILLEGAL_INSTRUCTION, "it runs off the end of the code");
        const struct instruction *in = w->in = &p->code[w->next++];
        w->lane = -1;
        w->active = (w->s[EXEC] | (uint64_t)w->s[EXEC + 1] << 32) & all_lanes(w);
        REQUIRE(w, w->now < MAX_WAIT_STATES, LAUNCH_TIMEOUT, "it does not end");
        lacuna_emu_issue(w, in);
        in->opcode->run(w, in);
        if (counts_of(w))
            counts_of(w)->instructions++;
    }
}

/* As on the hardware, a barrier does not wait for waves that have ended. */
static void run_block(struct machine *m)
{
    memset(m->lds, JUNK_BYTE, m->launch->lds_bytes);
    for (int i = 0; i < m->wave_count; i++)
        start_wave(m, &m->waves[i]);
    for (bool live = true; live;) {
        lacuna_emu_pass_barrier(m);
        live = false;
        int first = (int)lacuna_emu_random(&m->random, m->wave_count);
        for (int i = 0; i < m->wave_count; i++) {
            struct wave *w = &m->waves[(first + i) % m->wave_count];
            if (w->state == AT_BARRIER)
                w->state = RUNNING;
            run_wave(w);
            live |= w->state != ENDED;
        }
    }
}

static void run_grid(struct machine *m, struct counts *counts)
{
    const uint32_t *grid = m->launch->grid;
    uint64_t blocks = (uint64_t)grid[0] * grid[1] * grid[2];
    uint64_t first = lacuna_emu_random(&m->random, UINT32_MAX) % blocks;
    bool backwards = lacuna_emu_random(&m->random, 2);
    for (uint64_t i = 0; i < blocks; i++) {
        uint64_t block = (first + (backwards ? blocks - i : i)) % blocks;
        m->block[0] = block % grid[0];
        m->block[1] = block / grid[0] % grid[1];
        m->block[2] = block / grid[0] / grid[1];
        m->counts = block ? NULL : counts;
        run_block(m);
    }
    lacuna_emu_summarise(m->launch->program, counts);
}

static void run_until_fault(struct machine *m, struct counts *counts)
{
    if (!setjmp(m->escape))
        run_grid(m, counts);
}

enum result lacuna_emu_run(const struct launch *launch, char message[MESSAGE_BYTES])
{
    const struct program *p = launch->program;
    int wave_count = ((int)launch->threads - 1) / p->target->lanes + 1;
    const char *defect = getenv("LACUNA_EMULATOR_DEFECT");
    struct machine m = {
        .launch = launch,
        .waves = aligned_alloc(_Alignof(struct wave), wave_count * sizeof *m.waves),
        .wave_count = wave_count,
        .lds = lacuna_emu_resize(NULL, launch->lds_bytes),
        .lds_readers = lacuna_emu_resize(NULL, launch->lds_bytes),
        .lds_writers = lacuna_emu_resize(NULL, launch->lds_bytes),
        .random = lacuna_emu_next_seed(),
        .defective_bits = defect ? (int)strtol(defect, NULL, 10) : 0,
        .message = message,
    };
    struct counts *counts = calloc(p->length, sizeof *counts);
    if (!m.waves || !counts)
        abort();
    for (int i = 0; i < wave_count; i++) {
        struct wave *w = &m.waves[i];
        memset(w->v, JUNK_BYTE, p->vgprs * sizeof *w->v);
        w->machine = &m;
        w->target = p->target;
        w->index = i;
        w->unfenced = NULL;
    }

    lacuna_emu_hold_allocations();
    run_until_fault(&m, counts);
    lacuna_emu_release_allocations();

    for (int i = 0; i < wave_count; i++)
        free(m.waves[i].unfenced);
    free(m.waves);
    free(m.lds);
    free(m.lds_readers);
    free(m.lds_writers);
    free(counts);
    return m.result;
}
