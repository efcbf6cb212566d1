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

/* The passes from `first` on whose lines start alike. A warp loads consecutive words, which takes
 * as few cycles of the cache as vectors would. */
static void emit_like_lines(ptx_builder *b, const struct gather *g, int first, ptx_val start,
                            ptx_val stride, struct limits l, bool has_all_lines)
{
    ptx_val skew = ptx_and(b, ptx_cvt(b, PTX_S32, start), WORD - 1);
    ptx_mov(b, ptx_at(g->selectors, first), ptx_mad(b, skew, 0x1111, 0x3210));
    for (int run = 0; run < g->runs; run++) {
        ptx_val has_run = ptx_gt(b, l.bytes, run * g->run_bytes), from = ptx_and(b, start, -WORD);
        for (int pass = first; pass < g->passes; pass += g->selectors.count) {
            ptx_val exists =
                has_all_lines ? has_run : ptx_and(b, has_run, emit_has_line(b, g, l, pass));
            ptx_vec halves = halves_of(g, pass, run);
            for (int i = 0; i < halves.count; i++) {
                ptx_when(b, exists);
                ptx_ld_bytes(b, WORD, ptx_slice(halves, i, 1),
                             ptx_global(from, run * g->run_bytes + i * WORD));
            }
            from = ptx_add(b, from, stride);
        }
    }
}

static void emit_lines(ptx_builder *b, const struct gather *g, ptx_val first, ptx_val stride,
                       struct limits l, bool has_all_lines)
{
    /* By doubling: given a product, the assembler would multiply again for every line. */
    ptx_val like_stride = stride;
    for (int lines = 1; lines < g->selectors.count; lines *= 2)
        like_stride = ptx_add(b, like_stride, like_stride);
    for (int pass = 0; pass < g->selectors.count; pass++)
        emit_like_lines(b, g, pass, ptx_mad(b, stride, pass, first), like_stride, l, has_all_lines);
}

/* Checking each line takes longer than loading it, so only a thread that lacks some does. */
static void emit_words(ptx_builder *b, const struct gather *g, ptx_val first, ptx_val stride,
                       struct limits l)
{
    ptx_val has_all = emit_has_line(b, g, l, g->passes - 1);
    PTX_IF (b, has_all)
        emit_lines(b, g, first, stride, l, true);
    if (g->lines_are_k && !g->is_aligned) /* the end of k goes element by element */
        return;
    PTX_UNLESS (b, has_all)
        emit_lines(b, g, first, stride, l, false);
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
    /* This also tells the assembler that a load which is skipped keeps nothing alive. */
    for (int i = 0; i < g->halves.count; i++)
        ptx_mov(b, ptx_at(g->halves, i), 0);
    if (g->is_aligned) {
        emit_words(b, g, first, pass_stride, limits);
        return;
    }
    ptx_val near_end = ptx_lt(b, spare_k, 2 * WORD);
    PTX_UNLESS (b, near_end)
        emit_words(b, g, first, pass_stride, limits);
    PTX_IF (b, near_end)
        emit_elements(b, g, first, pass_stride, limits);
}

ptx_val lacuna_emit_gathered(ptx_builder *b, const struct gather *g, int pass, int run)
{
    ptx_vec halves = halves_of(g, pass, run);
    if (g->is_aligned)
        return ptx_at(halves, 0);
    return ptx_prmt(b, ptx_at(halves, 0), ptx_at(halves, 1),
                    ptx_at(g->selectors, pass % g->selectors.count));
}
