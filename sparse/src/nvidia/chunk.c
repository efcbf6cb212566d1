#include "image.h"

enum { ELEMENTS_IN_FLIGHT = 8 };

ptx_val lacuna_emit_element_address(ptx_builder *b, const struct window *w, ptx_val row,
                                    ptx_val col)
{
    bool columns = w->format.column_major;
    ptx_val line = ptx_cvt(b, PTX_S64, columns ? col : row);
    ptx_val position = ptx_cvt(b, PTX_S64, columns ? row : col);
    ptx_val start = ptx_mad(b, line, w->ld, w->corner);
    return ptx_mad(b, position, bytes_of(w->format.type), start);
}

static ptx_val emit_thread_element(ptx_builder *b, const struct image *im, ptx_val row, ptx_val col)
{
    ptx_val offset = ptx_mad(b, row, im->row_stride, ptx_mul(b, col, im->col_stride));
    return emit_thread_part(b, im, offset);
}

/* Between global and shared memory */

/* The group walks down the lines, each thread moving `bytes` at the same place in each. */
struct walk {
    int bytes, lines_per_pass;
    ptx_val line, line_limit; /* s32 */
    ptx_val position;         /* in bytes */
    ptx_val global;           /* of this thread's next piece */
};

static struct walk emit_walk(ptx_builder *b, const struct window *w, struct chunk c, int bytes)
{
    struct image im = image_of(w, c);
    bool columns = w->format.column_major;
    int threads_per_line = im.line_bytes / bytes;
    struct walk walk = {.bytes = bytes, .lines_per_pass = GROUP / threads_per_line};
    walk.line = ptx_as(PTX_S32, ptx_div(b, w->thread, threads_per_line));
    walk.position = ptx_mul(b, ptx_rem(b, w->thread, threads_per_line), bytes);

    ptx_val element = ptx_as(PTX_S32, ptx_div(b, walk.position, im.element));
    ptx_val row = ptx_add(b, columns ? element : walk.line, c.row);
    ptx_val col = ptx_add(b, columns ? walk.line : element, c.col);
    walk.global = lacuna_emit_element_address(b, w, row, col);

    ptx_val lines = columns ? ptx_sub(b, w->cols, c.col) : ptx_sub(b, w->rows, c.row);
    ptx_val inside = columns ? ptx_lt(b, row, w->rows) : ptx_lt(b, col, w->cols);
    walk.line_limit = ptx_selp(b, inside, ptx_min(b, lines, im.lines), 0);
    return walk;
}

/* A few passes from `line` on, with all their loads before the first store. */
static void emit_passes(ptx_builder *b, const struct window *w, const struct image *im,
                        const struct walk *walk, ptx_val line, int passes, bool fetch)
{
    ptx_val offset = ptx_mad(b, ptx_as(PTX_U32, line), im->line_bytes, walk->position);
    ptx_val thread_part = emit_thread_part(b, im, offset);
    ptx_val lines_left = ptx_sub(b, walk->line_limit, line);
    ptx_val stride = ptx_mul(b, w->ld, walk->lines_per_pass);

    ptx_val inside[ELEMENTS_IN_FLIGHT];
    ptx_addr to[ELEMENTS_IN_FLIGHT];
    ptx_vec data[ELEMENTS_IN_FLIGHT];
    bool asynchronous = fetch && walk->bytes == VECTOR_BYTES;
    for (int i = 0; i < passes; i++) {
        ptx_addr shared = emit_at(b, im, thread_part, i * GROUP * walk->bytes);
        ptx_addr global = ptx_global(ptx_var(b, PTX_S64, walk->global), 0);
        ptx_advance(b, walk->global, stride);
        inside[i] = ptx_gt(b, lines_left, i * walk->lines_per_pass);
        to[i] = fetch ? shared : global;
        data[i] = ptx_zeros(b, PTX_U32, (walk->bytes + 3) / 4);
        if (fetch || i * walk->lines_per_pass + walk->lines_per_pass > im->lines)
            ptx_when(b, inside[i]);
        if (asynchronous)
            ptx_cp_async(b, VECTOR_BYTES, shared, global, ptx_int(VECTOR_BYTES));
        else
            ptx_ld_bytes(b, walk->bytes, data[i], fetch ? global : shared);
    }
    for (int i = 0; i < passes && !asynchronous; i++) {
        ptx_when(b, inside[i]);
        ptx_st_bytes(b, walk->bytes, to[i], data[i]);
    }
}

static void emit_move(ptx_builder *b, const struct window *w, struct chunk c, bool fetch)
{
    struct image im = image_of(w, c);
    ptx_val odd =
        ptx_and(b, w->format.column_major ? w->rows : w->cols, VECTOR_BYTES / im.element - 1);
    ptx_val whole_vectors = ptx_and(b, w->is_aligned, ptx_eq(b, odd, 0));
    PTX_IF (b, whole_vectors) {
        struct walk walk = emit_walk(b, w, c, VECTOR_BYTES);
        emit_passes(b, w, &im, &walk, walk.line, (int)ceil_div(im.lines, walk.lines_per_pass),
                    fetch);
    }
    PTX_UNLESS (b, whole_vectors) {
        struct walk walk = emit_walk(b, w, c, im.element);
        int passes = ELEMENTS_IN_FLIGHT;
        PTX_FOR (b, line, walk.line, walk.line_limit, passes * walk.lines_per_pass)
            emit_passes(b, w, &im, &walk, line, passes, fetch);
    }
}

void lacuna_emit_chunk_fetch(ptx_builder *b, const struct window *w, struct chunk c)
{
    emit_move(b, w, c, true);
}

void lacuna_emit_chunk_store(ptx_builder *b, const struct window *w, struct chunk c)
{
    emit_move(b, w, c, false);
}

/* Between shared memory and registers. A thread holds pairs of neighbours in a row: pair 2 j + h
 * lies 8 h rows and 8 j columns from its first. */

static ptx_val emit_first_pair(ptx_builder *b, const struct image *im, ptx_val thread,
                               ptx_val start)
{
    ptx_val row = emit_first_row(b, thread);
    return emit_thread_element(b, im, row, ptx_add(b, emit_first_col(b, thread), start));
}

/* ldmatrix and stmatrix move four pairs at once; this is the line that the thread addresses. */
static ptx_val emit_matrix_line(ptx_builder *b, const struct image *im, const struct window *w,
                                ptx_val start)
{
    ptx_val line = ptx_rem(b, w->thread, 8), lower = ptx_and(b, w->thread, 8);
    ptx_val row = ptx_mad(b, ptx_div(b, w->thread, WARP), 16, lower);
    ptx_val col = ptx_add(b, ptx_shr(b, ptx_and(b, w->thread, 16), 1), start);
    if (w->format.column_major)
        return emit_thread_element(b, im, row, ptx_add(b, col, line));
    return emit_thread_element(b, im, ptx_add(b, row, line), col);
}

static ptx_val emit_first_access(ptx_builder *b, const struct window *w, struct chunk c,
                                 bool as_matrices)
{
    struct image im = image_of(w, c);
    ptx_val start = w->ring_cols ? ptx_rem(b, ptx_as(PTX_U32, c.col), w->ring_cols) : ptx_int(0);
    return as_matrices ? emit_matrix_line(b, &im, w, start)
                       : emit_first_pair(b, &im, w->thread, start);
}

static ptx_val emit_widen(ptx_builder *b, lacuna_type type, ptx_vec words, int i, ptx_type real)
{
    int per_word = 4 / bytes_of(type);
    ptx_val word = ptx_at(words, i / per_word);
    if (per_word > 1)
        return ptx_cvt(b, real, ptx_cvt_unpack(b, format_of(type), word, i % per_word));
    return emit_real(b, real, ptx_as(type == LACUNA_I32 ? PTX_S32 : PTX_F32, word));
}

/* How many neighbours in a row one access reaches. */
static int elements_per_access(const struct window *w, bool as_matrices)
{
    return as_matrices ? 8 : w->format.column_major ? 1 : 2;
}

static ptx_addr emit_element_at(ptx_builder *b, const struct window *w, struct chunk c,
                                ptx_val first, int i)
{
    struct image im = image_of(w, c);
    int row = i / 2 % 2 * 8, col = i / 4 * 8 + i % 2;
    return emit_at(b, &im, first, row * im.row_stride + col * im.col_stride);
}

ptx_vec lacuna_emit_chunk_read(ptx_builder *b, const struct window *w, struct chunk c,
                               ptx_type real)
{
    struct image im = image_of(w, c);
    bool as_matrices = im.element == 2;
    int count = elements_per_access(w, as_matrices), bytes = count * im.element;
    ptx_val first = emit_first_access(b, w, c, as_matrices);
    ptx_vec values = ptx_regs(b, real, c.cols / 2);
    for (int i = 0; i < values.count; i += count) {
        ptx_vec words = ptx_regs(b, PTX_U32, (bytes + 3) / 4);
        ptx_addr from = emit_element_at(b, w, c, first, i);
        if (as_matrices)
            ptx_ldmatrix(b, words, from, w->format.column_major);
        else
            ptx_ld_bytes(b, bytes, words, from);
        for (int j = 0; j < count; j++)
            ptx_mov(b, ptx_at(values, i + j), emit_widen(b, w->format.type, words, j, real));
    }
    return values;
}

static ptx_val emit_round_to_word(ptx_builder *b, lacuna_type type, ptx_val value)
{
    ptx_val word = ptx_cvt(b, type == LACUNA_I32 ? PTX_S32 : PTX_F32, value);
    /* From f64 alone, cvt takes NaN to the least integer. */
    return value.type == PTX_F64 ? ptx_selp(b, ptx_eq(b, value, value), word, 0) : word;
}

static ptx_val emit_round_pair(ptx_builder *b, const struct window *w, ptx_vec pair)
{
    return (w->saturates ? ptx_cvt_pack_satfinite : ptx_cvt_pack)(b, format_of(w->format.type),
                                                                  ptx_at(pair, 0), ptx_at(pair, 1));
}

/* A word for each pair, or for each 4-byte element. */
static ptx_vec emit_round(ptx_builder *b, const struct window *w, ptx_vec values)
{
    lacuna_type type = w->format.type;
    ptx_vec words = ptx_regs(b, PTX_U32, bytes_of(type) == 4 ? values.count : values.count / 2);
    for (int i = 0; i < words.count; i++) {
        ptx_val word = bytes_of(type) == 4 ? emit_round_to_word(b, type, ptx_at(values, i))
                                           : emit_round_pair(b, w, ptx_slice(values, 2 * i, 2));
        ptx_mov(b, ptx_at(words, i), ptx_as(PTX_U32, word));
    }
    return words;
}

void lacuna_emit_chunk_write(ptx_builder *b, const struct window *w, struct chunk c, ptx_vec values)
{
    ptx_vec words = emit_round(b, w, values);
    struct image im = image_of(w, c);
    bool as_matrices = im.element == 2 && w->generation >= 90;
    int count = elements_per_access(w, as_matrices), per_word = values.count / words.count;
    ptx_val first = emit_first_access(b, w, c, as_matrices);
    for (int i = 0; i < values.count; i += count) {
        ptx_vec from = ptx_slice(words, i / per_word, (int)ceil_div(count, per_word));
        if (i % per_word)
            from = ptx_only(ptx_shr(b, ptx_at(from, 0), 8 * im.element));
        ptx_addr to = emit_element_at(b, w, c, first, i);
        if (as_matrices)
            ptx_stmatrix(b, to, from, w->format.column_major);
        else
            ptx_st_bytes(b, count * im.element, to, from);
    }
}

/* From registers to global memory */

struct window lacuna_emit_thread_window(ptx_builder *b, const struct window *w)
{
    ptx_val row = ptx_as(PTX_S32, emit_first_row(b, w->thread));
    ptx_val col = ptx_as(PTX_S32, emit_first_col(b, w->thread));
    struct window mine = *w;
    mine.corner = lacuna_emit_element_address(b, w, row, col);
    mine.rows = ptx_sub(b, w->rows, row);
    mine.cols = ptx_sub(b, w->cols, col);
    return mine;
}

void lacuna_emit_direct_store(ptx_builder *b, const struct window *mine, struct chunk c,
                              ptx_vec values)
{
    ptx_vec words = emit_round(b, mine, values);
    int element = bytes_of(mine->format.type), per_word = values.count / words.count;
    for (int i = 0; i < values.count; i++) {
        ptx_val row = ptx_add(b, c.row, i / 2 % 2 * 8), col = ptx_add(b, c.col, i / 4 * 8 + i % 2);
        ptx_addr to = ptx_global(lacuna_emit_element_address(b, mine, row, col), 0);
        ptx_val bits = ptx_shr(b, ptx_at(words, i / per_word), i % per_word * 8 * element);
        ptx_val has_row = ptx_lt(b, row, mine->rows);
        ptx_when(b, ptx_and(b, has_row, ptx_lt(b, col, mine->cols)));
        ptx_st_bytes(b, element, to, ptx_only(bits));
    }
}
