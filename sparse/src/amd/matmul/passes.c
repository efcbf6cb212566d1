/* From the waves' sums to runs along D's lines. They go through LDS, a few lines in each pass. */
#include "finish.h"

/* Lines start in different banks, if neighbouring lanes write them. */
static int lines_a_lane(const struct shape *s)
{
    const struct side *side = &s->sides[s->finish.across];
    return side->interleaved ? side->share : 1;
}

static int line_offset(const struct shape *s, int line)
{
    return line * 4 * s->finish.size[s->finish.along] + line / lines_a_lane(s) * VECTOR;
}

/* The same in a VGPR, in place. */
static void emit_line_offset(amd_builder *b, const struct shape *s, amd_val line)
{
    amd_val pads = amd_vgpr(b, "pads");
    amd(b, v_lshrrev_b32, pads, log2_of(lines_a_lane(s)), line);
    amd(b, v_lshlrev_b32, line, log2_of(4 * s->finish.size[s->finish.along]), line);
    amd(b, v_lshl_add_u32, line, pads, log2_of(VECTOR), line);
    amd_release(b, pads);
}

/* A sum's row or column of D is the xor of a part for its thread, and one for its register. */
static int thread_part(const struct shape *s, int axis, int thread)
{
    int lane = thread % s->lanes;
    int within = axis == N ? lane % FRAGMENT : lane / FRAGMENT * s->fragment_sums;
    return matrix_row(&s->sides[axis], wave_row(s, axis, thread) + within);
}

struct sum {
    int fragment[AXIS_COUNT], reg;
};

static int register_part(const struct shape *s, int axis, struct sum at)
{
    const struct side *side = &s->sides[axis];
    return matrix_row(side, fragment_row(side, at.fragment[axis]) + (axis == F ? at.reg : 0));
}

/* The sums of a thread that are neighbours in a line, from `at` on, in consecutive registers. */
static amd_val emit_neighbours(amd_builder *b, const struct shape *s, amd_val sums, struct sum at)
{
    int along = s->finish.along;
    if (!s->sides[along].interleaved)
        return amd_slice(sums_of(s, sums, at.fragment[F], at.fragment[N]), at.reg,
                         along == F ? 4 : 1);
    amd_val gathered = amd_vgprs(b, s->sides[along].share, "neighbours");
    for (int i = 0; i < gathered.count; i++, at.fragment[along]++)
        amd_copy(b, amd_at(gathered, i),
                 amd_at(sums_of(s, sums, at.fragment[F], at.fragment[N]), at.reg));
    return gathered;
}

/* Writes one share of fragments along the lines. `address` is that of the first sum. */
static void emit_write_share(amd_builder *b, const struct shape *s, amd_val sums, struct sum first,
                             amd_val address)
{
    int along = s->finish.along, across = s->finish.across;
    bool gathers = s->sides[along].interleaved;
    for (int i = 0; i < (gathers ? 1 : s->sides[along].share); i++) {
        struct sum at = first;
        at.fragment[along] += i;
        for (; at.reg < s->fragment_sums; at.reg += along == F && !gathers ? 4 : 1) {
            int line = register_part(s, across, at) ^ register_part(s, across, first);
            int element = register_part(s, along, at) ^ register_part(s, along, first);
            AMD_SCOPE (b) {
                amd_val words = emit_neighbours(b, s, sums, at);
                int each = (int)min64(words.count, 4);
                for (int word = 0; word < words.count; word += each)
                    amd_emit(b, amd_ds_write_op(4 * each), address, amd_slice(words, word, each),
                             amd_offset(line_offset(s, line) + 4 * (element + word)));
            }
        }
    }
}

/* In VGPRs. Each slice has lines of its own in LDS. */
struct writer {
    amd_val part[AXIS_COUNT], slice_lines;
};

static struct writer emit_writer(amd_builder *b, const struct shape *s)
{
    struct writer w;
    struct bit_map map;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        MAP_BITS_OF(map, thread, s->threads, thread_part(s, axis, thread));
        w.part[axis] = lacuna_amd_emit_map(b, &map, amd_thread_id(), "first sum");
    }
    MAP_BITS_OF(map, thread, s->threads, slice_of(s, thread) * s->pass_lines);
    w.slice_lines = lacuna_amd_emit_map(b, &map, amd_thread_id(), "lines of earlier slices");
    return w;
}

/* Writes the sums of the pass that starts at the line in an SGPR. */
static void emit_write_pass(amd_builder *b, const struct shape *s, const struct writer *w,
                            amd_val sums, amd_val first_line)
{
    int along = s->finish.along, across = s->finish.across;
    amd_val line = amd_vgpr(b, "line"), address = amd_vgpr(b, "address");
    for (struct sum at = {0}; at.fragment[across] < s->fragments[across]; at.fragment[across]++) {
        amd(b, v_xor_b32, line, register_part(s, across, at), w->part[across]);
        amd(b, v_subrev_u32, line, first_line, line);
        amd(b, v_cmp_gt_u32, amd_vcc(b), s->pass_lines, line);
        AMD_WHERE (b, amd_vcc(b)) {
            amd(b, v_add_u32, line, line, w->slice_lines);
            emit_line_offset(b, s, line);
            for (struct sum first = at; first.fragment[along] < s->fragments[along];
                 first.fragment[along] += s->sides[along].share) {
                amd(b, v_xor_b32, address, register_part(s, along, first), w->part[along]);
                amd(b, v_lshl_add_u32, address, address, 2, line);
                emit_write_share(b, s, sums, first, address);
            }
        }
    }
    amd_release(b, address);
    amd_release(b, line);
}

static amd_val emit_read_run(amd_builder *b, const struct shape *s, const struct finish *f,
                             const struct run *run)
{
    amd_val sums = amd_vgprs(b, f->shape->run, "run of sums");
    AMD_SCOPE (b) {
        amd_val address = amd_vgpr(b, "address");
        amd(b, v_and_b32, address, s->pass_lines - 1, run->line);
        emit_line_offset(b, s, address);
        amd(b, v_lshl_add_u32, address, f->start.along, 2, address);
        amd_val more = s->slices > 1 ? amd_vgprs(b, sums.count, "slice") : sums;
        for (int slice = 0; slice < s->slices; slice++) {
            for (int i = 0; i < sums.count; i += 4)
                amd(b, ds_read_b128, amd_slice(slice ? more : sums, i, 4), address,
                    amd_offset(line_offset(s, slice * s->pass_lines) + 4 * i));
            if (slice)
                emit_add_sums(b, f->shape, sums, more);
        }
    }
    return sums;
}

static void emit_finish_runs(amd_builder *b, const struct shape *s, const struct finish *f)
{
    struct run runs[MAX_RUNS];
    amd_val sums[MAX_RUNS];
    for (int i = 0; i < f->shape->runs; i++) {
        runs[i] = lacuna_amd_emit_begin_run(b, f);
        sums[i] = emit_read_run(b, s, f, &runs[i]);
    }
    for (int i = 0; i < f->shape->runs; i++)
        lacuna_amd_emit_end_run(b, f, &runs[i], sums[i]);
}

void lacuna_amd_emit_passes(amd_builder *b, const struct shape *s, const struct finish *f,
                            amd_val sums)
{
    struct writer writer = emit_writer(b, s);
    amd_val first = amd_sgpr(b, "first line of the pass");
    amd_val line = amd_sgpr(b, "line"), end = amd_sgpr(b, "end of the pass");
    AMD_FOR (b, first, 0, f->lines, s->pass_lines) {
        emit_write_pass(b, s, &writer, sums, first);
        amd_barrier(b);
        amd(b, s_add_u32, end, first, s->pass_lines);
        amd(b, s_min_u32, end, end, f->lines);
        AMD_FOR (b, line, first, end, f->shape->runs * f->shape->sweep)
            emit_finish_runs(b, s, f);
        amd_barrier(b);
    }
}
