#include "gather.h"

void lacuna_gather_declare(ptx_builder *b, struct gather *g)
{
    g->halves = ptx_regs(b, PTX_U32, (g->is_aligned ? 1 : 2) * g->passes * g->runs);
    g->selectors =
        ptx_regs(b, PTX_U32, g->pass_lines % WORD && !g->is_aligned ? WORD / g->element : 1);
}

static ptx_vec halves_of(const struct gather *g, int pass, int run)
{
    int count = g->is_aligned ? 1 : 2;
    return ptx_slice(g->halves, count * (pass * g->runs + run), count);
}

static ptx_val emit_has_line(ptx_builder *b, const struct gather *g, struct limits l, int pass)
{
    return ptx_gt(b, l.lines, pass * g->pass_lines);
}

/* Every load that is skipped is cleared, which tells the assembler that it keeps nothing alive. */
static void emit_clear_run(ptx_builder *b, const struct gather *g, int run)
{
    for (int pass = 0; pass < g->passes; pass++)
        for (int i = 0; i < halves_of(g, pass, run).count; i++)
            ptx_mov(b, ptx_at(halves_of(g, pass, run), i), 0);
}

/* The first of the lines that start alike, for each selector, and the stride between such lines. */
struct starts {
    ptx_val words[WORD], stride;
};

static struct starts emit_starts(ptx_builder *b, const struct gather *g, ptx_val first,
                                 ptx_val stride)
{
    struct starts s = {.stride = stride};
    for (int i = 0; i < g->selectors.count; i++) {
        ptx_val start = ptx_mad(b, stride, i, first);
        ptx_val skew = ptx_and(b, ptx_cvt(b, PTX_S32, start), WORD - 1);
        ptx_mov(b, ptx_at(g->selectors, i), ptx_mad(b, skew, 0x1111, 0x3210));
        s.words[i] = ptx_and(b, start, -WORD);
    }
    /* By doubling: given a product, the assembler would multiply again for every line. */
    for (int lines = 1; lines < g->selectors.count; lines *= 2)
        s.stride = ptx_add(b, s.stride, s.stride);
    return s;
}

/* Without limits, of every line. A warp loads consecutive words, which takes as few cycles of the
 * cache as vectors would. */
static void emit_load_run(ptx_builder *b, const struct gather *g, struct starts s, int run,
                          const struct limits *l)
{
    for (int pass = 0; pass < g->passes; pass++) {
        ptx_val *from = &s.words[pass % g->selectors.count];
        ptx_val exists = l ? emit_has_line(b, g, *l, pass) : (ptx_val){0};
        ptx_vec halves = halves_of(g, pass, run);
        for (int i = 0; i < halves.count; i++) {
            if (l)
                ptx_when(b, exists);
            ptx_ld_bytes(b, WORD, ptx_slice(halves, i, 1),
                         ptx_global(*from, run * g->run_bytes + i * WORD));
        }
        *from = ptx_add(b, *from, s.stride);
    }
}

/* Checking each line takes longer than loading it, so only a thread that lacks some does. */
static void emit_words(ptx_builder *b, const struct gather *g, ptx_val first, ptx_val stride,
                       struct limits l)
{
    bool may_lack_lines = g->is_aligned || !g->lines_are_k; /* else k's end goes by elements */
    struct starts starts = emit_starts(b, g, first, stride);
    ptx_val has_all_lines = emit_has_line(b, g, l, g->passes - 1);
    for (int run = 0; run < g->runs; run++) {
        ptx_label loaded = ptx_new_label(b, "loaded");
        ptx_val has_run = ptx_gt(b, l.bytes, run * g->run_bytes);
        PTX_IF (b, ptx_and(b, has_run, has_all_lines)) {
            emit_load_run(b, g, starts, run, NULL);
            ptx_bra(b, loaded);
        }
        emit_clear_run(b, g, run);
        if (may_lack_lines) {
            PTX_IF (b, has_run)
                emit_load_run(b, g, starts, run, &l);
        }
        ptx_place(b, loaded);
    }
}

/* Two bytes of a line, with zeros for those that do not exist. */
static ptx_val emit_load_half(ptx_builder *b, int element, ptx_val line, ptx_val bytes, int first)
{
    ptx_vec elements = ptx_zeros(b, PTX_U32, 2 / element);
    for (int i = 0; i < elements.count; i++) {
        ptx_when(b, ptx_gt(b, bytes, first + i));
        ptx_ld_bytes(b, element, ptx_slice(elements, i, 1), ptx_global(line, first + i));
    }
    return element == 2 ? ptx_at(elements, 0)
                        : ptx_prmt(b, ptx_at(elements, 0), ptx_at(elements, 1), 0x40);
}

/* For the end of k, where two words may reach past the matrix. */
static void emit_elements(ptx_builder *b, const struct gather *g, ptx_val from, ptx_val stride,
                          struct limits l)
{
    for (int i = 0; i < g->selectors.count; i++)
        ptx_mov(b, ptx_at(g->selectors, i), 0x5410);
    for (int pass = 0; pass < g->passes; pass++) {
        ptx_val bytes = ptx_selp(b, emit_has_line(b, g, l, pass), l.bytes, 0);
        for (int run = 0; run < g->runs; run++)
            for (int i = 0; i < 2; i++)
                ptx_mov(b, ptx_at(halves_of(g, pass, run), i),
                        emit_load_half(b, g->element, from, bytes, run * g->run_bytes + 2 * i));
        from = ptx_add(b, from, stride);
    }
}

void lacuna_emit_gather(ptx_builder *b, const struct gather *g, ptx_val first, ptx_val pass_stride,
                        struct limits limits, ptx_val spare_k)
{
    ptx_label gathered = ptx_new_label(b, "gathered");
    if (!g->is_aligned) {
        PTX_IF (b, ptx_lt(b, spare_k, 2 * WORD)) {
            emit_elements(b, g, first, pass_stride, limits);
            ptx_bra(b, gathered);
        }
    }
    emit_words(b, g, first, pass_stride, limits);
    ptx_place(b, gathered);
}

ptx_val lacuna_emit_gathered(ptx_builder *b, const struct gather *g, int pass, int run)
{
    ptx_vec halves = halves_of(g, pass, run);
    if (g->is_aligned)
        return ptx_at(halves, 0);
    return ptx_prmt(b, ptx_at(halves, 0), ptx_at(halves, 1),
                    ptx_at(g->selectors, pass % g->selectors.count));
}
