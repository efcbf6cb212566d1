/* Moves sheets between memory and registers. A line is one access at any alignment, which ROCm
 * sets the hardware up to allow. Only a line that the matrix's edge cuts goes by elements. */
#include "sheet.h"

static int line_count(const struct sheet *s)
{
    return s->by_columns ? s->cols : s->rows;
}

static int line_bytes(const struct sheet *s)
{
    return (s->by_columns ? s->rows : s->cols) * s->bits / 8;
}

static int line_words(const struct sheet *s)
{
    return (int)ceil_div(line_bytes(s), 4);
}

/* Divides the length of every line of the plane. */
static int unit_bytes(const struct sheet *s)
{
    return (int)ceil_div(s->bits, 8);
}

static amd_val line_of(const struct sheet *s, int line)
{
    return amd_slice(s->words, line * line_words(s), line_words(s));
}

void lacuna_amd_open_sheet(amd_builder *b, struct sheet *s, const char *name)
{
    s->words = amd_vgprs(b, line_count(s) * line_words(s), name);
}

static amd_val word_of(const struct sheet *s, int row, int col, int *shift)
{
    int bit = (s->by_columns ? row : col) * s->bits;
    *shift = bit % 32;
    return amd_at(line_of(s, s->by_columns ? col : row), bit / 32);
}

amd_val lacuna_amd_get_element(amd_builder *b, const struct sheet *s, int row, int col)
{
    int shift;
    amd_val word = word_of(s, row, col, &shift), value = amd_vgpr(b, "element");
    amd(b, v_bfe_u32, value, word, shift, s->bits);
    return value;
}

void lacuna_amd_put_element(amd_builder *b, const struct sheet *s, int row, int col, amd_val value)
{
    int shift;
    amd_val word = word_of(s, row, col, &shift);
    if (shift)
        amd(b, v_lshl_or_b32, word, value, shift, word);
    else
        amd(b, v_mov_b32, word, value);
}

/* A thread's way through a plane. */
struct walk {
    amd_val ld, first;    /* the address of its first line */
    amd_val lines, bytes; /* that the matrix has from there on; may be negative */
};

/* Along one way, on which a thread takes `share` of the plane's `total` steps of `stride` bytes:
 * moves `corner` to the tile, and gives the thread's start in it and the steps left from there. */
static void emit_way(amd_builder *b, const struct place *at, enum way way, int share, amd_val total,
                     amd_val stride, amd_val corner, amd_val start, amd_val left)
{
    int tile = share * at->threads[way];
    AMD_SCOPE (b) {
        amd_val before = amd_sgprs(b, 2, "before the tile");
        amd_val low = amd_at(total, 0), high = amd_at(total, 1);
        amd(b, s_lshl_b64, before, at->tile[way], __builtin_ctz((unsigned)tile));
        emit_add_product(b, corner, before, stride);

        amd(b, s_sub_u32, low, low, amd_at(before, 0));
        amd(b, s_subb_u32, high, high, amd_at(before, 1));
        amd(b, s_min_u32, low, low, tile);
        amd(b, s_cmp_eq_u32, high, 0);
        amd(b, s_cselect_b32, low, low, tile);
        amd(b, v_mul_u32_u24, start, share, at->thread[way]);
        amd(b, v_sub_u32, left, low, start);
    }
}

static struct walk emit_walk(amd_builder *b, const struct place *at, const struct sheet *s,
                             size_t args)
{
#define FIELD(name) amd_load_args(b, args + offsetof(struct plane_args, name), 8, #name)
    struct walk w;
    w.ld = FIELD(ld);
    w.first = amd_vgprs(b, 2, "first line");
    w.lines = amd_vgpr(b, "lines left");
    w.bytes = amd_vgpr(b, "bytes left");
    AMD_SCOPE (b) {
        amd_val corner = FIELD(data), batch_stride = FIELD(batch_stride);
        amd_val lines = FIELD(lines), bytes = FIELD(bytes);
        amd_val line = amd_vgpr(b, "line"), byte = amd_vgpr(b, "byte");
        emit_add_product(b, corner, at->batch, batch_stride);
        emit_way(b, at, s->by_columns ? ACROSS : DOWN, line_count(s), lines, w.ld, corner, line,
                 w.lines);
        emit_way(b, at, s->by_columns ? DOWN : ACROSS, line_bytes(s), bytes, amd_int(1), corner,
                 byte, w.bytes);
        amd_add_u64(b, w.first, corner, byte);
        amd_mad_u64(b, w.first, line, w.ld, w.first);
    }
    return w;
#undef FIELD
}

enum direction { LOAD, STORE };

/* Moves `bytes` at `first` in each line that exists, to or from every `pitch`-th register. */
static void emit_lines(amd_builder *b, const struct walk *w, enum direction direction,
                       amd_val first, int bytes, amd_val registers, int pitch)
{
    AMD_SCOPE (b) {
        amd_val address = amd_vgprs(b, 2, "address"), exists = amd_mask(b, "exists");
        amd_copy(b, address, first);
        for (int line = 0; line < registers.count / pitch; line++) {
            amd_val data = amd_slice(registers, line * pitch, (int)ceil_div(bytes, 4));
            amd(b, v_cmp_gt_i32, exists, w->lines, line);
            if (line)
                amd_add_u64(b, address, address, w->ld);
            AMD_WHERE (b, exists) {
                if (direction == LOAD)
                    amd_emit(b, amd_global_load_op(bytes), data, address, amd_off());
                else
                    amd_emit(b, amd_global_store_op(bytes), address, data, amd_off());
            }
        }
    }
}

/* Loads one more element into the low end of each line, and moves the others up. */
static void emit_push(amd_builder *b, const struct sheet *s, const struct walk *w, amd_val first)
{
    int bits = 8 * unit_bytes(s);
    amd_val loaded = amd_vgprs(b, line_count(s), "cut lines");
    amd_copy(b, loaded, 0);
    emit_lines(b, w, LOAD, first, unit_bytes(s), loaded, 1);
    for (int line = 0; line < line_count(s); line++) {
        amd_val words = line_of(s, line);
        for (int i = words.count - 1; i > 0; i--)
            amd(b, v_alignbit_b32, amd_at(words, i), amd_at(words, i), amd_at(words, i - 1),
                32 - bits);
        amd(b, v_lshl_or_b32, amd_at(words, 0), amd_at(words, 0), bits, amd_at(loaded, line));
    }
}

/* Stores the element at the low end of each line, and moves the others down. */
static void emit_pop(amd_builder *b, const struct sheet *s, const struct walk *w, amd_val first)
{
    emit_lines(b, w, STORE, first, unit_bytes(s), s->words, line_words(s));
    for (int line = 0; line < line_count(s); line++) {
        amd_val words = line_of(s, line);
        for (int i = 0; i < words.count; i++)
            amd(b, v_alignbit_b32, amd_at(words, i),
                i + 1 < words.count ? amd_at(words, i + 1) : amd_int(0), amd_at(words, i),
                8 * unit_bytes(s));
    }
}

/* Registers cannot be indexed, so a loop shifts the elements through the lines' low ends: last
 * first for a load, first first for a store. */
static void emit_cut_lines(amd_builder *b, const struct sheet *s, const struct walk *w,
                           enum direction direction)
{
    int unit = unit_bytes(s), longest = line_bytes(s) - unit;
    amd_val round = amd_sgpr(b, "round"), byte = amd_sgpr(b, "byte");
    amd_val inside = amd_mask(b, "inside"), first = amd_vgprs(b, 2, "element's address");
    AMD_FOR (b, round, 0, longest, unit) {
        if (direction == LOAD)
            amd(b, s_sub_u32, byte, longest - unit, round);
        else
            amd(b, s_mov_b32, byte, round);
        amd(b, v_cmp_lt_i32, inside, byte, w->bytes);
        AMD_WHERE (b, inside) {
            amd_add_u64(b, first, w->first, byte);
            (direction == LOAD ? emit_push : emit_pop)(b, s, w, first);
        }
    }
}

static void emit_transfer(amd_builder *b, const struct place *at, const struct sheet *s,
                          size_t args, enum direction direction)
{
    AMD_SCOPE (b) {
        struct walk w = emit_walk(b, at, s, args);
        amd_val lanes = amd_mask(b, "lanes");
        if (line_bytes(s) > unit_bytes(s)) {
            amd_val before_last = amd_vgpr(b, "bytes left, less 1");
            amd(b, v_add_u32, before_last, -1, w.bytes);
            amd(b, v_cmp_lt_u32, lanes, before_last, line_bytes(s) - 1);
            AMD_WHERE (b, lanes)
                emit_cut_lines(b, s, &w, direction);
        }
        amd(b, v_cmp_ge_i32, lanes, w.bytes, line_bytes(s));
        AMD_WHERE (b, lanes)
            emit_lines(b, &w, direction, w.first, line_bytes(s), s->words, line_words(s));
    }
}

void lacuna_amd_load_sheet(amd_builder *b, const struct place *at, const struct sheet *s,
                           size_t args)
{
    amd_copy(b, s->words, 0);
    emit_transfer(b, at, s, args, LOAD);
}

void lacuna_amd_store_sheet(amd_builder *b, const struct place *at, const struct sheet *s,
                            size_t args)
{
    emit_transfer(b, at, s, args, STORE);
}
