#include "epilogue.h"

#include "activation.h"

#define ARG(field) ptx_arg(b, struct epilogue_args, field)
#define ARG_OFFSET(field) offsetof(struct epilogue_args, field)

enum { CHUNKS_AHEAD = 2 };

static struct staging staging_of(const struct epilogue_key *key, int blocks, int cols)
{
    int d = bytes_of(key->d.type), inputs[] = {bytes_of(key->c.type), bytes_of(key->gate.type)};
    struct staging s = {.chunk_cols =
                            d == 4 || inputs[INPUT_C] == 4 || inputs[INPUT_GATE] == 4 ? 32 : 64};
    s.chunk_cols >>= key->narrow;
    while (s.chunk_cols > cols)
        s.chunk_cols /= 2;

    bool lasting = has_chunk_vectors(key);
    s.vector_count = only_copies(key)                  ? 0
                     : key->chunk_vectors[BETA_VECTOR] ? VECTOR_COUNT
                                                       : BETA_VECTOR;
    s.vector_length = (int)round_up(max64(BLOCK_ROWS * blocks, lasting ? cols : 0), GROUP);

    /* Vectors that are done with before the first chunk of D share its room. */
    int d_bytes = key->direct ? 0 : BLOCK_ROWS * s.chunk_cols * d * (key->ragged ? 2 : 1);
    s.vectors = lasting ? d_bytes : 0;
    s.bytes = (int)max64(d_bytes, s.vectors + s.vector_count * s.vector_length * 4);
    for (int i = 0; i < INPUT_COUNT; i++) {
        s.input[i] = s.bytes;
        s.input_bytes[i] = BLOCK_ROWS * s.chunk_cols * inputs[i];
        s.bytes += CHUNKS_AHEAD * s.input_bytes[i];
    }
    return s;
}

int lacuna_epilogue_shared_bytes(const struct epilogue_key *key, int blocks, int cols)
{
    return staging_of(key, blocks, cols).bytes;
}

int lacuna_epilogue_chunks(const struct epilogue_key *key, int blocks, int cols)
{
    return blocks * (int)ceil_div(cols, staging_of(key, blocks, cols).chunk_cols);
}

static ptx_val emit_extent(ptx_builder *b, ptx_val size, ptx_val corner, int most)
{
    ptx_val left = ptx_sub(b, size, corner);
    return ptx_cvt(b, PTX_S32, ptx_max(b, ptx_min(b, left, most), 0));
}

static struct window emit_window(ptx_builder *b, const struct share *share,
                                 struct chunk_format format, size_t args)
{
    struct window w = {.format = format, .generation = share->generation, .thread = share->thread};
    if (!format.type)
        return w;
    ptx_val f_end = share->f_end.type ? ptx_min(b, ARG(f), share->f_end) : ARG(f);
    w.rows = emit_extent(b, f_end, share->f, BLOCK_ROWS * share->blocks);
    w.cols = emit_extent(b, ARG(n), share->n, share->cols);
    w.is_aligned = ptx_ne(b, ptx_arg_at(b, args, struct matrix_args, aligned_lines), 0);
    w.ld = ptx_arg_at(b, args, struct matrix_args, ld);
    ptx_val data = ptx_arg_at(b, args, struct matrix_args, data);
    w.corner =
        ptx_mad(b, ptx_arg_at(b, args, struct matrix_args, batch_stride), share->batch, data);
    w.corner = lacuna_emit_element_address(b, &w, share->f, share->n);
    return w;
}

struct finisher lacuna_emit_finisher(ptx_builder *b, const struct epilogue_key *key,
                                     const struct share *share)
{
    /* f64 keeps every i32 exact. */
    struct finisher x = {key, share, staging_of(key, share->blocks, share->cols),
                         .real = key->d.type == LACUNA_I32 ? PTX_F64 : PTX_F32};
    x.d = emit_window(b, share, key->d, ARG_OFFSET(d));
    x.d.saturates = key->saturates;
    x.d.ring_cols = key->ragged ? 2 * x.staging.chunk_cols : 0;
    if (key->direct)
        x.thread_d = lacuna_emit_thread_window(b, &x.d);
    x.inputs[INPUT_C] = emit_window(b, share, key->c, ARG_OFFSET(c));
    x.inputs[INPUT_GATE] = emit_window(b, share, key->gate, ARG_OFFSET(gate));
    return x;
}

/* Chunks run along each block in turn, and a block's last may reach past the share. */
static int chunks_per_block(const struct finisher *x)
{
    return (int)ceil_div(x->share->cols, x->staging.chunk_cols);
}

static int chunk_count(const struct finisher *x)
{
    return lacuna_epilogue_chunks(x->key, x->share->blocks, x->share->cols);
}

static struct chunk emit_nth_chunk(ptx_builder *b, const struct finisher *x, ptx_val index)
{
    struct chunk c = {.cols = x->staging.chunk_cols, .shared = ptx_shared(x->share->shared, 0)};
    c.row = ptx_var(b, PTX_S32, 0);
    c.col = ptx_as(PTX_S32, ptx_mul(b, index, c.cols));
    for (int block = 1; block < x->share->blocks; block++) {
        ptx_val is_reached = ptx_ge(b, index, block * chunks_per_block(x));
        c.row = ptx_selp(b, is_reached, block * BLOCK_ROWS, c.row);
        c.col = ptx_selp(b, is_reached, ptx_sub(b, c.col, chunks_per_block(x) * c.cols), c.col);
    }
    return c;
}

static struct chunk emit_input_chunk(ptx_builder *b, const struct finisher *x, int input,
                                     ptx_val index)
{
    struct chunk c = emit_nth_chunk(b, x, index);
    ptx_val slot =
        ptx_mad(b, ptx_rem(b, index, CHUNKS_AHEAD), x->staging.input_bytes[input], c.shared.base);
    c.shared = ptx_shared(slot, x->staging.input[input]);
    return c;
}

/* Chunks past the last lie outside the window, so they fetch nothing. */
static void emit_fetch_inputs(ptx_builder *b, const struct finisher *x, ptx_val index)
{
    for (int i = 0; i < INPUT_COUNT; i++)
        if (x->inputs[i].format.type)
            lacuna_emit_chunk_fetch(b, &x->inputs[i], emit_input_chunk(b, x, i, index));
    if (has_inputs(x->key))
        ptx_cp_async_commit_group(b);
}

struct epilogue_loads lacuna_emit_epilogue_loads(ptx_builder *b, const struct finisher *x)
{
    ptx_comment(b, "start the epilogue's loads");
    struct epilogue_loads loads = lacuna_emit_factor_loads(b, x);
    if (has_inputs(x->key)) {
        PTX_FOR (b, index, ptx_var(b, PTX_U32, 0), CHUNKS_AHEAD, 1)
            emit_fetch_inputs(b, x, index);
    }
    return loads;
}

static ptx_vec emit_converted(ptx_builder *b, ptx_type type, ptx_vec values)
{
    ptx_vec converted = ptx_regs(b, type, values.count);
    for (int i = 0; i < values.count; i++)
        ptx_mov(b, ptx_at(converted, i), emit_real(b, type, ptx_at(values, i)));
    return converted;
}

static ptx_vec emit_scale_sums(ptx_builder *b, const struct finisher *x, const struct factors *f,
                               struct chunk c, int block, ptx_vec sums)
{
    ptx_vec t = emit_converted(b, x->real, sums);
    lacuna_emit_apply_vector(b, x, ALPHA_VECTOR, c, t);
    for (int i = 0; i < t.count; i++) {
        int r = block * 2 + i / 2 % 2;
        ptx_val scale = ptx_at(f->row_scale, r), bias = ptx_at(f->row_bias, r);
        ptx_mov(b, ptx_at(t, i), ptx_mad(b, ptx_at(t, i), scale, bias));
    }
    return t;
}

/* It is the costly step, so it skips the columns past the share. */
static void emit_activation(ptx_builder *b, const struct finisher *x, struct chunk c, ptx_vec t)
{
    ptx_addr args = ptx_param(ARG_OFFSET(activation));
    int always = ((x->share->cols - 1) % c.cols + 1) / 2;
    lacuna_emit_activation(b, x->key->activation, args, ptx_slice(t, 0, always));
    if (always < t.count) {
        PTX_IF (b, ptx_le(b, c.col, x->share->cols - c.cols))
            lacuna_emit_activation(b, x->key->activation, args,
                                   ptx_slice(t, always, t.count - always));
    }
}

/* What one chunk's turn in the loop works on. */
struct turn {
    ptx_val index;
    struct chunk chunk;
    ptx_vec all_sums, values;
};

static ptx_vec emit_general_terms(ptx_builder *b, const struct finisher *x, const struct factors *f,
                                  const struct turn *turn)
{
    struct chunk c = turn->chunk;
    ptx_val index = turn->index;
    ptx_vec t = turn->values;
    lacuna_emit_apply_vector(b, x, BIAS_VECTOR, c, t);
    if (x->key->c.type) {
        ptx_vec in = lacuna_emit_chunk_read(b, &x->inputs[INPUT_C],
                                            emit_input_chunk(b, x, INPUT_C, index), x->real);
        lacuna_emit_apply_vector(b, x, BETA_VECTOR, c, in);
        for (int i = 0; i < t.count; i++)
            ptx_mov(b, ptx_at(t, i), ptx_mad(b, ptx_at(in, i), f->beta, ptx_at(t, i)));
    }
    if (is_smooth(x->key->activation))
        t = emit_converted(b, PTX_F32, t);
    emit_activation(b, x, c, t);
    if (x->key->gate.type || x->key->scales_d)
        t = emit_converted(b, x->real, t);
    if (x->key->gate.type) {
        ptx_vec g = lacuna_emit_chunk_read(b, &x->inputs[INPUT_GATE],
                                           emit_input_chunk(b, x, INPUT_GATE, index), x->real);
        for (int i = 0; i < t.count; i++)
            ptx_mov(b, ptx_at(t, i), ptx_mad(b, ptx_at(g, i), ptx_at(t, i), ptx_at(g, i)));
    }
    for (int i = 0; x->key->scales_d && i < t.count; i++)
        ptx_mov(b, ptx_at(t, i), ptx_mul(b, ptx_at(t, i), f->scale_d));
    return t;
}

static ptx_vec emit_chunk_sums(ptx_builder *b, const struct finisher *x, const struct factors *f,
                               const struct turn *t, int index)
{
    int block = index / chunks_per_block(x), col = index % chunks_per_block(x) * t->chunk.cols;
    int cols = (int)min64(t->chunk.cols, x->share->cols - col);
    ptx_vec sums = ptx_slice(t->all_sums, (block * x->share->cols + col) / 2, cols / 2);
    return only_copies(x->key) ? sums : emit_scale_sums(b, x, f, t->chunk, block, sums);
}

/* A plain epilogue writes the scaled sums at once. A general one leaves them in `values`. */
static void emit_take_sums(ptx_builder *b, const struct finisher *x, const struct factors *f,
                           const struct turn *t, int index)
{
    ptx_vec sums = emit_chunk_sums(b, x, f, t, index);
    if (!x->key->general)
        lacuna_emit_chunk_write(b, &x->d, t->chunk, sums);
    for (int i = 0; x->key->general && i < t->values.count; i++)
        ptx_mov(b, ptx_at(t->values, i), i < sums.count ? ptx_at(sums, i) : ptx_int(0));
}

/* Registers have no index, so this branches to the code for one of the chunks `first` to `end`. */
static void emit_pick_sums(ptx_builder *b, const struct finisher *x, const struct factors *f,
                           const struct turn *t, int first, int end)
{
    if (end - first == 1) {
        emit_take_sums(b, x, f, t, first);
        return;
    }
    int middle = (first + end) / 2;
    ptx_label picked = ptx_new_label(b, "picked");
    PTX_IF (b, ptx_lt(b, t->index, middle)) {
        emit_pick_sums(b, x, f, t, first, middle);
        ptx_bra(b, picked);
    }
    emit_pick_sums(b, x, f, t, middle, end);
    ptx_place(b, picked);
}

/* The body of a loop: unrolled, an epilogue can outgrow the instruction cache. */
static void emit_chunk(ptx_builder *b, const struct finisher *x, const struct factors *f,
                       ptx_val index, ptx_vec all_sums)
{
    struct chunk c = emit_nth_chunk(b, x, index);
    struct turn turn = {index, c, all_sums, ptx_regs(b, x->real, c.cols / 2)};

    /* After the first barrier the inputs have arrived, and the last chunk of D has left. */
    bool computes_first = x->key->general && !has_inputs(x->key);
    if (has_inputs(x->key))
        ptx_cp_async_wait_group(b, CHUNKS_AHEAD - 1);
    if (!computes_first)
        emit_group_sync(b, x);
    emit_pick_sums(b, x, f, &turn, 0, chunk_count(x));
    if (x->key->general) {
        ptx_vec results = emit_general_terms(b, x, f, &turn);
        if (computes_first)
            emit_group_sync(b, x);
        lacuna_emit_chunk_write(b, &x->d, c, results);
    }
    emit_group_sync(b, x);
    emit_fetch_inputs(b, x, ptx_add(b, index, CHUNKS_AHEAD));
    (x->key->ragged ? lacuna_emit_ragged_store : lacuna_emit_chunk_store)(b, &x->d, c);
}

static void emit_direct_chunk(ptx_builder *b, const struct finisher *x, const struct factors *f,
                              int index, ptx_vec all_sums)
{
    struct turn turn = {.index = ptx_var(b, PTX_U32, index), .all_sums = all_sums};
    turn.chunk = emit_nth_chunk(b, x, turn.index);
    turn.values = emit_chunk_sums(b, x, f, &turn, index);
    if (has_inputs(x->key)) {
        ptx_cp_async_wait_group(b, CHUNKS_AHEAD - 1);
        emit_group_sync(b, x);
    }
    ptx_vec results = x->key->general ? emit_general_terms(b, x, f, &turn) : turn.values;
    lacuna_emit_direct_store(b, &x->thread_d, turn.chunk, results);
    if (has_inputs(x->key)) {
        emit_group_sync(b, x);
        emit_fetch_inputs(b, x, ptx_add(b, turn.index, CHUNKS_AHEAD));
    }
}

static void emit_poison(ptx_builder *b, const struct finisher *x)
{
    int bytes = bytes_of(x->key->d.type);
    bool integer = x->key->d.type == LACUNA_I8 || x->key->d.type == LACUNA_I32;
    int64_t sign = INT64_C(1) << (8 * bytes - 1);
    ptx_val poison = ptx_var(b, PTX_U32, integer ? sign : sign - 1);
    ptx_st(b, ptx_global(ARG(foreign_codes), 0), poison);
    PTX_FOR (b, row, ptx_as(PTX_S32, x->share->thread), x->d.rows, GROUP) {
        PTX_FOR (b, col, 0, x->d.cols, 1) {
            ptx_val element = lacuna_emit_element_address(b, &x->d, row, col);
            ptx_st_bytes(b, bytes, ptx_global(element, 0), ptx_only(poison));
        }
    }
    if (has_inputs(x->key))
        ptx_cp_async_wait_group(b, 0);
}

void lacuna_emit_epilogue(ptx_builder *b, const struct finisher *x, const struct factors *f,
                          ptx_vec sums)
{
    ptx_comment(b, "epilogue");
    int chunks = chunk_count(x);
    PTX_IF (b, f->has_our_codes) {
        if (x->key->direct) {
            for (int index = 0; index < chunks; index++)
                emit_direct_chunk(b, x, f, index, sums);
        } else {
            PTX_FOR (b, index, ptx_var(b, PTX_U32, 0), chunks, 1)
                emit_chunk(b, x, f, index, sums);
        }
    }
    PTX_UNLESS (b, f->has_our_codes)
        emit_poison(b, x);
}
