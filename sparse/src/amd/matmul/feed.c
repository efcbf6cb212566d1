/* From loaded pieces to fragments, through LDS or directly. */
#include "feed.h"

/* LDS */

/* Spreads the low bits of `index` over the set bits of `mask`. */
static uint32_t spread(int index, uint32_t mask)
{
    uint32_t bits = 0;
    for (; mask; mask &= mask - 1, index /= 2)
        bits |= index % 2 ? mask & -mask : 0;
    return bits;
}

static struct lds_cursor emit_cursor(amd_builder *b, const struct lds_pattern *p)
{
    struct lds_cursor c = {amd_vgprs(b, address_registers(p), "LDS addresses"), p->meeting_bits};
    amd_val own = lacuna_amd_emit_map(b, &p->of_thread, amd_thread_id(), "LDS address");
    for (int i = 0; i < c.addresses.count; i++)
        amd(b, v_xor_b32, amd_at(c.addresses, i), spread(i, c.meeting_bits), own);
    amd_release(b, own);
    return c;
}

struct lds_operands {
    amd_val address;
    int offset;
};

static struct lds_operands lds_operands(const struct tile *t, const struct lds_cursor *c,
                                        struct place at)
{
    uint32_t constant = (uint32_t)lacuna_amd_lds_offset(t, at);
    int i = 0;
    while (spread(i, c->meeting_bits) != (constant & c->meeting_bits))
        i++;
    return (struct lds_operands){amd_at(c->addresses, i),
                                 t->lds + (int)(constant & ~c->meeting_bits)};
}

static struct lds_operands read_operands(const struct feed *f, int step, int fragment, int read)
{
    struct place at = lacuna_amd_read_place(f->s, f->tile, step, fragment, read);
    return lds_operands(f->tile, &f->reader, at);
}

/* Two fragments of a word each. They have the same owner, so only their offsets differ. */
static void emit_read_pair(amd_builder *b, const struct feed *f, int step, int fragment,
                           struct pacer *pacer)
{
    enum { OFFSET_UNIT = 256 };
    struct lds_operands first = read_operands(f, step, fragment, 0);
    struct lds_operands second = read_operands(f, step, fragment + 1, 0);
    amd_val both = amd_slice(pacer->fragments[f->operand], step * f->s->fragments[F] + fragment, 2);
    amd(b, ds_read2st64_b32, both, first.address,
        amd_offsets(first.offset / OFFSET_UNIT, second.offset / OFFSET_UNIT));
    pace(pacer);
}

void lacuna_amd_emit_read(amd_builder *b, const struct feed *f, int step, int fragment,
                          struct pacer *pacer)
{
    const struct tile *t = f->tile;
    if (t->reads_pairs) {
        if (fragment % 2 == 0)
            emit_read_pair(b, f, step, fragment, pacer);
        return;
    }
    for (int read = 0; read < t->reads; read++) {
        struct lds_operands from = read_operands(f, step, fragment, read);
        amd_emit(b, amd_ds_read_op(t->read_bytes),
                 fragment_part(pacer, f->operand, step, fragment, read), from.address,
                 amd_offset(from.offset));
        pace(pacer);
    }
}

static void emit_write(amd_builder *b, const struct feed *f, struct place at, amd_val unit,
                       struct pacer *pacer)
{
    struct lds_operands to = lds_operands(f->tile, &f->writer, at);
    amd_emit(b, amd_ds_write_op(f->tile->unit), to.address, unit, amd_offset(to.offset));
    pace(pacer);
}

/* Transposing */

static void emit_permute(amd_builder *b, amd_val to, amd_val low, amd_val high, amd_val selector,
                         struct pacer *pacer)
{
    amd(b, v_perm_b32, to, high, low, selector);
    pace(pacer);
}

/* Makes the units of two neighbouring rows of a piece, of which `row` is the first. */
static void emit_transpose(amd_builder *b, const struct feed *f, amd_val piece, int row,
                           const amd_val units[2], struct pacer *pacer)
{
    int element = f->tile->element, words = words_of(f->tile->load_bytes);
    amd_val pairs = amd_vgprs(b, 2, "pairs of bytes");
    for (int word = 0; word < 4; word++) {
        int first = word * (4 / element) * words + row * element / 4;
        amd_val halves[] = {amd_at(piece, first), amd_at(piece, first + words)};
        for (int i = 0; element == 1 && i < 2; i++) {
            halves[i] = amd_at(pairs, i);
            emit_permute(b, halves[i], amd_at(piece, first + 2 * i * words),
                         amd_at(piece, first + (2 * i + 1) * words),
                         amd_at(f->selectors, 2 + row / 2 % 2), pacer);
        }
        for (int i = 0; i < 2; i++)
            emit_permute(b, amd_at(units[i], word), halves[0], halves[1], amd_at(f->selectors, i),
                         pacer);
    }
    amd_release(b, pairs);
}

static void emit_stash_transposed(amd_builder *b, const struct feed *f, amd_val piece,
                                  struct place at, struct pacer *pacer)
{
    amd_val both = amd_vgprs(b, 8, "transposed");
    const amd_val units[] = {amd_slice(both, 0, 4), amd_slice(both, 4, 4)};
    for (int row = 0; row < f->tile->piece_rows; row += 2) {
        emit_transpose(b, f, piece, row, units, pacer);
        for (int i = 0; i < 2; i++, at.row++)
            emit_write(b, f, at, units[i], pacer);
    }
    amd_release(b, both);
}

/* Direct tiles */

/* The fragment in which a row of a piece belongs, and its registers there. */
static int own_fragment(const struct feed *f, int piece, int row)
{
    return piece / f->tile->reads / f->s->steps + row;
}

static amd_val own_unit(const struct feed *f, int piece, int row, const struct pacer *pacer)
{
    int reads = f->tile->reads;
    return fragment_part(pacer, f->operand, piece / reads % f->s->steps,
                         own_fragment(f, piece, row), piece % reads);
}

/* Copying frees the set for a later stage's loads, in time that the products leave idle. */
static void emit_copy_piece(amd_builder *b, const struct feed *f, int set, int piece,
                            struct pacer *pacer)
{
    for (int word = 0; word < piece_words(f->tile); word += 2) {
        amd(b, v_mov_b64, amd_slice(own_unit(f, piece, 0, pacer), word, 2),
            amd_slice(staged_piece(f, set, piece), word, 2));
        pace(pacer);
    }
}

static void emit_take_two_rows(amd_builder *b, const struct feed *f, int set, int piece, int row,
                               struct pacer *pacer)
{
    const amd_val units[] = {own_unit(f, piece, row, pacer), own_unit(f, piece, row + 1, pacer)};
    emit_transpose(b, f, staged_piece(f, set, piece), row, units, pacer);
}

/* A half has half of the pieces or, if they are transposed, half of the rows of each. */
void lacuna_amd_emit_take(amd_builder *b, const struct feed *f, int set, enum half half,
                          struct pacer *pacer)
{
    const struct tile *t = f->tile;
    int pieces = t->transposed ? t->pieces : t->pieces / 2, rows = t->piece_rows / 2;
    int first = t->transposed ? 0 : (int)half * pieces;
    amd_wait(b, amd_slice(staged_set(f, set), first * piece_words(t), pieces * piece_words(t)));
    pace(pacer);
    for (int piece = first; piece < first + pieces; piece++) {
        if (!t->transposed)
            emit_copy_piece(b, f, set, piece, pacer);
        for (int row = 0; row < rows; row += 2)
            emit_take_two_rows(b, f, set, piece, (int)half * rows + row, pacer);
    }
}

static void emit_stash_direct(amd_builder *b, const struct feed *f, int set, int piece,
                              struct place at, struct pacer *pacer)
{
    const struct tile *t = f->tile;
    for (int row = 0; row < t->piece_rows; row++) {
        if (t->axis == F)
            lacuna_amd_retire_row(pacer, own_fragment(f, piece, t->transposed ? row | 1 : row));
        if (!t->transposed)
            emit_copy_piece(b, f, set, piece, pacer);
        else if (row % 2 == 0)
            emit_take_two_rows(b, f, set, piece, row, pacer);
        struct place to = {at.row + fragment_row(&f->s->sides[t->axis], row), at.byte};
        emit_write(b, f, to, own_unit(f, piece, row, pacer), pacer);
    }
}

/* Any tile */

void lacuna_amd_emit_stash(amd_builder *b, const struct feed *f, int set, int piece,
                           struct pacer *pacer)
{
    struct place at = lacuna_amd_piece_place(f->s, f->tile, 0, piece);
    amd_val loaded = staged_piece(f, set, piece);
    amd_wait(b, loaded);
    pace(pacer);
    if (f->tile->direct)
        emit_stash_direct(b, f, set, piece, at, pacer);
    else if (f->tile->transposed)
        emit_stash_transposed(b, f, loaded, at, pacer);
    else
        emit_write(b, f, at, loaded, pacer);
}

/* The permutations or copies for a piece. */
static int count_moves(const struct tile *t)
{
    return t->transposed ? t->piece_rows * 8 / t->element : t->direct ? 2 : 0;
}

int lacuna_amd_stash_beats(const struct tile *t)
{
    return 1 + count_moves(t) + t->piece_rows;
}

int lacuna_amd_take_beats(const struct tile *t)
{
    return 1 + t->pieces * count_moves(t) / 2;
}

static void emit_transposing_constants(amd_builder *b, struct feed *f)
{
    static const uint32_t selectors[] = {LOW_HALVES, HIGH_HALVES, LOW_BYTES_PAIRED,
                                         HIGH_BYTES_PAIRED};
    f->selectors = amd_sgprs(b, 4 / f->tile->element, "selectors");
    for (int i = 0; i < f->selectors.count; i++)
        amd_copy(b, amd_at(f->selectors, i), selectors[i]);
    f->line_offsets = amd_sgprs(b, f->tile->piece_loads - 1, "line offsets");
    for (int i = 0; i < f->line_offsets.count; i++)
        amd(b, s_mul_i32, amd_at(f->line_offsets, i), amd_at(f->ld, 0), i + 1);
}

struct feed lacuna_amd_emit_feed(amd_builder *b, const struct shape *s, int operand,
                                 const struct corner *corner)
{
    const struct tile *t = &s->tiles[operand];
    struct feed f = {.s = s, .tile = t, .operand = operand, .rows = corner->extent[t->axis]};
    f.corner = ARG_OF(operands, operand, .data);
    f.ld = ARG_OF(operands, operand, .ld);
    f.stage_stride = ARG_OF(operands, operand, .stage_stride);
    f.last_bytes = ARG_OF(operands, operand, .last_bytes);
    f.buffer = amd_sgprs(b, 4, "buffer");
    f.pointer = amd_slice(f.buffer, 0, 2);
    f.offsets = amd_vgprs(b, t->pieces, "offsets");
    AMD_SCOPE (b) {
        amd_val batch_stride = ARG_OF(operands, operand, .batch_stride);
        amd_val tile_stride = ARG_OF(operands, operand, .tile_stride);
        emit_add_product(b, f.corner, corner->batch, batch_stride);
        amd_mad_u64(b, f.corner, corner->tile[t->axis], tile_stride, f.corner);
        lacuna_amd_emit_offsets(b, &f);
    }
    f.reader = emit_cursor(b, &t->reading);
    f.writer = t->direct ? f.reader : emit_cursor(b, &t->writing);
    for (int set = 0; set < t->sets; set++)
        f.staged[set] = amd_vgprs(b, t->pieces * piece_words(t), "staged");
    amd_describe_buffer(b, f.buffer, f.corner, -1);
    if (t->transposed)
        emit_transposing_constants(b, &f);
    return f;
}
