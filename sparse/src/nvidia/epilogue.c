#include "epilogue.h"

#include "layout.h"

#define ARG(field) ptx_arg(b, struct epilogue_args, field)
#define ARG_OFFSET(field) offsetof(struct epilogue_args, field)

/* Planning */

enum { C, GATE, INPUT_COUNT }; /* matrices that the epilogue reads */
enum { CHUNKS_AHEAD = 2 };

/* A group's shared memory: a chunk of D, the vectors as f32, and CHUNKS_AHEAD of each input. */
struct staging {
    int chunk_cols;
    int input[INPUT_COUNT], input_bytes[INPUT_COUNT];
    int vector_count, vector_length, vectors;
    int bytes;
};

static bool only_copies(const struct epilogue_key *key)
{
    return key->d.type == LACUNA_I32 && !key->general;
}

static struct staging staging_of(const struct epilogue_key *key, int blocks, int cols)
{
    int d = bytes_of(key->d.type), inputs[] = {bytes_of(key->c.type), bytes_of(key->gate.type)};
    struct staging s = {.chunk_cols = d == 4 || inputs[C] == 4 || inputs[GATE] == 4 ? 32 : 64};
    s.chunk_cols >>= key->narrow;
    while (s.chunk_cols > cols)
        s.chunk_cols /= 2;

    bool lasting = has_chunk_vectors(key);
    s.vector_count = only_copies(key)                  ? 0
                     : key->chunk_vectors[BETA_VECTOR] ? VECTOR_COUNT
                                                       : BETA_VECTOR;
    s.vector_length = (int)round_up(max64(BLOCK_ROWS * blocks, lasting ? cols : 0), GROUP);

    /* Vectors that are done with before the first chunk of D share its room. */
    int d_bytes = BLOCK_ROWS * s.chunk_cols * d * (key->ragged ? 2 : 1);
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

/* Emission */

struct context {
    const struct epilogue_key *key;
    const struct share *share;
    struct staging staging;
    ptx_type real;
    struct window d, inputs[INPUT_COUNT];
};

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

static struct context emit_context(ptx_builder *b, const struct epilogue_key *key,
                                   const struct share *share)
{
    /* f64 keeps every i32 exact. */
    struct context x = {key, share, staging_of(key, share->blocks, share->cols),
                        .real = key->d.type == LACUNA_I32 ? PTX_F64 : PTX_F32};
    x.d = emit_window(b, share, key->d, ARG_OFFSET(d));
    x.d.saturates = key->saturates;
    x.d.ring_cols = key->ragged ? 2 * x.staging.chunk_cols : 0;
    x.inputs[C] = emit_window(b, share, key->c, ARG_OFFSET(c));
    x.inputs[GATE] = emit_window(b, share, key->gate, ARG_OFFSET(gate));
    return x;
}

/* Chunks run along each block in turn, and a block's last may reach past the share. */
static int chunks_per_block(const struct context *x)
{
    return (int)ceil_div(x->share->cols, x->staging.chunk_cols);
}

static struct chunk emit_nth_chunk(ptx_builder *b, const struct context *x, ptx_val index)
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

static struct chunk emit_input_chunk(ptx_builder *b, const struct context *x, int input,
                                     ptx_val index)
{
    struct chunk c = emit_nth_chunk(b, x, index);
    ptx_val slot =
        ptx_mad(b, ptx_rem(b, index, CHUNKS_AHEAD), x->staging.input_bytes[input], c.shared.base);
    c.shared = ptx_shared(slot, x->staging.input[input]);
    return c;
}

/* Chunks past the last lie outside the window, so they fetch nothing. */
static void emit_fetch_inputs(ptx_builder *b, const struct context *x, ptx_val index)
{
    for (int i = 0; i < INPUT_COUNT; i++)
        if (x->inputs[i].format.type)
            lacuna_emit_chunk_fetch(b, &x->inputs[i], emit_input_chunk(b, x, i, index));
    if (has_inputs(x->key))
        ptx_cp_async_commit_group(b);
}

#define VECTOR_ARG(which, field)                                                                  \
    ptx_arg_at(b, ARG_OFFSET(vectors) + (which) * sizeof(struct vector_args), struct vector_args, \
               field)

static ptx_val emit_has_vector(ptx_builder *b, int which)
{
    return ptx_ne(b, VECTOR_ARG(which, data), 0);
}

/* Element `thread` of the share's part of a vector, and each 128th after it, still unconverted. */
static ptx_vec emit_load_vector(ptx_builder *b, const struct context *x, int which)
{
    ptx_vec raw = ptx_zeros(b, PTX_U32, x->staging.vector_length / GROUP);
    PTX_IF (b, emit_has_vector(b, which)) {
        ptx_val along_n = ptx_ne(b, VECTOR_ARG(which, along_n), 0);
        ptx_val left = ptx_sub(b, ptx_selp(b, along_n, x->d.cols, x->d.rows), x->share->thread);
        ptx_val corner = ptx_selp(b, along_n, x->share->n, x->share->f);
        ptx_val first = ptx_add(b, corner, ptx_cvt(b, PTX_S64, x->share->thread));
        ptx_val data = VECTOR_ARG(which, data);
        ptx_val vector = ptx_mad(b, VECTOR_ARG(which, batch_stride), x->share->batch, data);
        ptx_val is_f32 = ptx_eq(b, VECTOR_ARG(which, type), LACUNA_F32);
        for (int bytes = 2; bytes <= 4; bytes += 2) {
            ptx_val mine = ptx_mad(b, first, bytes, vector);
            ptx_val is_this_size = bytes == 4 ? is_f32 : ptx_not(b, is_f32);
            for (int i = 0; i < raw.count; i++) {
                ptx_when(b, ptx_and(b, is_this_size, ptx_gt(b, left, i * GROUP)));
                ptx_ld_bytes(b, bytes, ptx_slice(raw, i, 1), ptx_global(mine, i * GROUP * bytes));
            }
        }
    }
    return raw;
}

/* Lane i loads word i, or keeps 1.0 if there is none. Were the load the same in every lane, the
 * assembler would move it to a uniform register, and wait for it at once. */
static ptx_val emit_load_words(ptx_builder *b, const struct context *x)
{
    ptx_val lane = ptx_rem(b, x->share->thread, WARP), pointer = ptx_var(b, PTX_U64, 0);
    for (int i = 0; i < (x->key->general ? WORD_COUNT : SCALE_C); i++) {
        ptx_val word = ptx_ld(b, PTX_U64, ptx_param(ARG_OFFSET(words) + i * sizeof(void *)));
        pointer = ptx_selp(b, ptx_eq(b, lane, i), word, pointer);
    }
    ptx_val word = ptx_var(b, PTX_F32, 1);
    ptx_when(b, ptx_ne(b, pointer, 0));
    ptx_ld_bytes(b, 4, ptx_only(word), ptx_global(pointer, 0));
    return word;
}

struct epilogue_loads lacuna_emit_epilogue_loads(ptx_builder *b, const struct epilogue_key *key,
                                                 const struct share *share)
{
    ptx_comment(b, "start the epilogue's loads");
    struct context x = emit_context(b, key, share);
    struct epilogue_loads loads = {.words = emit_load_words(b, &x)};
    for (int which = 0; which < x.staging.vector_count; which++)
        loads.vectors[which] = emit_load_vector(b, &x, which);

    if (has_inputs(key)) {
        PTX_FOR (b, index, ptx_var(b, PTX_U32, 0), CHUNKS_AHEAD, 1)
            emit_fetch_inputs(b, &x, index);
    }
    return loads;
}

static void emit_group_sync(ptx_builder *b, const struct context *x)
{
    ptx_bar_sync(b, x->share->barrier, GROUP);
}

static ptx_addr emit_vector_element(ptx_builder *b, const struct context *x, int which, ptx_val i)
{
    return ptx_shared(ptx_mad(b, i, 4, x->share->shared),
                      x->staging.vectors + which * x->staging.vector_length * 4);
}

/* Converts the vectors, and leaves them in shared memory for the threads that need them. */
static void emit_publish_vectors(ptx_builder *b, const struct context *x, const ptx_vec *raw)
{
    emit_group_sync(b, x);
    for (int which = 0; which < x->staging.vector_count; which++) {
        ptx_val type = VECTOR_ARG(which, type);
        ptx_addr mine = emit_vector_element(b, x, which, x->share->thread);
        for (int i = 0; i < raw[which].count; i++) {
            ptx_val bits = ptx_at(raw[which], i), value = ptx_as(PTX_F32, bits);
            for (lacuna_type half = LACUNA_F16; half <= LACUNA_BF16; half++) {
                ptx_val widened = ptx_cvt_unpack(b, format_of(half), bits, 0);
                value = ptx_selp(b, ptx_eq(b, type, half), widened, value);
            }
            ptx_st(b, ptx_offset(mine, i * GROUP * 4), value);
        }
    }
    emit_group_sync(b, x);
}

/* A vector's element for one of the thread's rows or columns, counted from the thread's first. */
static ptx_addr emit_thread_elements(ptx_builder *b, const struct context *x, int which, bool n)
{
    ptx_val thread = x->share->thread;
    if (n)
        return emit_vector_element(b, x, which, ptx_mul(b, ptx_rem(b, thread, 4), 2));
    ptx_val quad = ptx_div(b, ptx_rem(b, thread, WARP), 4);
    return emit_vector_element(b, x, which, ptx_mad(b, ptx_div(b, thread, WARP), 16, quad));
}

static ptx_val emit_read_element(ptx_builder *b, const struct context *x, ptx_addr first, int i)
{
    return ptx_cvt(b, x->real, ptx_ld(b, PTX_F32, ptx_offset(first, 4 * i)));
}

/* What is constant along a row: t = sum scale + bias, for two rows of each block. */
struct factors {
    ptx_vec row_scale, row_bias;
    ptx_val beta, scale_d;
};

static ptx_val emit_times_scale(ptx_builder *b, const struct context *x, ptx_val value,
                                const struct epilogue_loads *loads, int scale)
{
    ptx_val factor = ptx_cvt(b, x->real, ptx_shfl(b, "idx", loads->words, scale));
    return ptx_mul(b, ptx_cvt(b, x->real, value), factor);
}

static struct factors emit_factors(ptx_builder *b, const struct context *x,
                                   const struct epilogue_loads *loads)
{
    int rows = 2 * x->share->blocks;
    struct factors f = {.row_scale = ptx_regs(b, x->real, rows)};
    f.row_bias = ptx_regs(b, x->real, rows);
    ptx_val alpha = emit_times_scale(b, x, ARG(alpha), loads, SCALE_S);
    alpha = emit_times_scale(b, x, alpha, loads, SCALE_X);
    if (x->key->general) {
        f.beta = emit_times_scale(b, x, ARG(beta), loads, SCALE_C);
        f.scale_d = ptx_cvt(b, x->real, ptx_shfl(b, "idx", loads->words, SCALE_D));
    }
    for (int r = 0; r < rows; r++) {
        ptx_mov(b, ptx_at(f.row_scale, r), alpha);
        ptx_mov(b, ptx_at(f.row_bias, r), -0.0); /* keeps the sign of a zero */
    }

    ptx_val any_vector = emit_has_vector(b, 0);
    for (int which = 1; which < x->staging.vector_count; which++)
        any_vector = ptx_or(b, any_vector, emit_has_vector(b, which));
    PTX_IF (b, any_vector) {
        emit_publish_vectors(b, x, loads->vectors);
        for (int which = ALPHA_VECTOR; which <= BIAS_VECTOR; which++) {
            if (x->key->chunk_vectors[which])
                continue;
            PTX_IF (b, emit_has_vector(b, which)) {
                ptx_addr first = emit_thread_elements(b, x, which, false);
                for (int r = 0; r < rows; r++) {
                    ptx_val v = emit_read_element(b, x, first, r / 2 * BLOCK_ROWS + r % 2 * 8);
                    if (which == ALPHA_VECTOR)
                        ptx_mov(b, ptx_at(f.row_scale, r), ptx_mul(b, v, alpha));
                    else
                        ptx_mov(b, ptx_at(f.row_bias, r), v);
                }
            }
        }
    }
    return f;
}

/* Applies a vector to a chunk in place, if the key asks for that. */
static void emit_apply_vector(ptx_builder *b, const struct context *x, int which, struct chunk c,
                              ptx_vec values)
{
    if (!x->key->chunk_vectors[which])
        return;
    bool n = x->key->chunk_vectors[which] == ALONG_N;
    ptx_addr first = emit_thread_elements(b, x, which, n);
    first.base = ptx_mad(b, n ? c.col : c.row, 4, first.base);
    for (int i = 0; i < values.count; i++) {
        int index = n ? i / 4 * 8 + i % 2 : i / 2 % 2 * 8;
        ptx_val v = emit_read_element(b, x, first, index), value = ptx_at(values, i);
        ptx_val result = which == BIAS_VECTOR ? ptx_add(b, value, v) : ptx_mul(b, value, v);
        if (which == BETA_VECTOR)
            result = ptx_selp(b, ptx_ne(b, v, 0), result, 0);
        ptx_mov(b, value, result);
    }
}

static ptx_vec emit_converted(ptx_builder *b, ptx_type type, ptx_vec values)
{
    ptx_vec converted = ptx_regs(b, type, values.count);
    for (int i = 0; i < values.count; i++)
        ptx_mov(b, ptx_at(converted, i), ptx_cvt(b, type, ptx_at(values, i)));
    return converted;
}

static ptx_vec emit_scale_sums(ptx_builder *b, const struct context *x, const struct factors *f,
                               struct chunk c, int block, ptx_vec sums)
{
    ptx_vec t = emit_converted(b, x->real, sums);
    emit_apply_vector(b, x, ALPHA_VECTOR, c, t);
    for (int i = 0; i < t.count; i++) {
        int r = block * 2 + i / 2 % 2;
        ptx_val scale = ptx_at(f->row_scale, r), bias = ptx_at(f->row_bias, r);
        ptx_mov(b, ptx_at(t, i), ptx_mad(b, ptx_at(t, i), scale, bias));
    }
    return t;
}

/* It is the costly step, so it skips the columns past the share. */
static void emit_activation(ptx_builder *b, const struct context *x, struct chunk c, ptx_vec t)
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

static ptx_vec emit_general_terms(ptx_builder *b, const struct context *x, const struct factors *f,
                                  const struct turn *turn)
{
    struct chunk c = turn->chunk;
    ptx_val index = turn->index;
    ptx_vec t = turn->values;
    emit_apply_vector(b, x, BIAS_VECTOR, c, t);
    if (x->key->c.type) {
        ptx_vec in =
            lacuna_emit_chunk_read(b, &x->inputs[C], emit_input_chunk(b, x, C, index), x->real);
        emit_apply_vector(b, x, BETA_VECTOR, c, in);
        for (int i = 0; i < t.count; i++)
            ptx_mov(b, ptx_at(t, i), ptx_mad(b, ptx_at(in, i), f->beta, ptx_at(t, i)));
    }
    if (is_smooth(x->key->activation))
        t = emit_converted(b, PTX_F32, t);
    emit_activation(b, x, c, t);
    if (x->key->gate.type || x->key->scales_d)
        t = emit_converted(b, x->real, t);
    if (x->key->gate.type) {
        ptx_vec g = lacuna_emit_chunk_read(b, &x->inputs[GATE], emit_input_chunk(b, x, GATE, index),
                                           x->real);
        for (int i = 0; i < t.count; i++)
            ptx_mov(b, ptx_at(t, i), ptx_mad(b, ptx_at(g, i), ptx_at(t, i), ptx_at(g, i)));
    }
    for (int i = 0; x->key->scales_d && i < t.count; i++)
        ptx_mov(b, ptx_at(t, i), ptx_mul(b, ptx_at(t, i), f->scale_d));
    return t;
}

/* A plain epilogue writes the scaled sums at once. A general one leaves them in `values`. */
static void emit_take_sums(ptx_builder *b, const struct context *x, const struct factors *f,
                           const struct turn *t, int index)
{
    int block = index / chunks_per_block(x), col = index % chunks_per_block(x) * t->chunk.cols;
    int cols = (int)min64(t->chunk.cols, x->share->cols - col);
    ptx_vec sums = ptx_slice(t->all_sums, (block * x->share->cols + col) / 2, cols / 2);
    if (!only_copies(x->key))
        sums = emit_scale_sums(b, x, f, t->chunk, block, sums);
    if (!x->key->general)
        lacuna_emit_chunk_write(b, &x->d, t->chunk, sums);
    for (int i = 0; x->key->general && i < t->values.count; i++)
        ptx_mov(b, ptx_at(t->values, i), i < sums.count ? ptx_at(sums, i) : ptx_int(0));
}

/* Registers have no index, so this branches to the code for one of the chunks `first` to `end`. */
static void emit_pick_sums(ptx_builder *b, const struct context *x, const struct factors *f,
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
static void emit_chunk(ptx_builder *b, const struct context *x, const struct factors *f,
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
    emit_pick_sums(b, x, f, &turn, 0, x->share->blocks * chunks_per_block(x));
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

static void emit_poison(ptx_builder *b, const struct context *x)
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

void lacuna_emit_epilogue(ptx_builder *b, const struct epilogue_key *key, const struct share *share,
                          const struct epilogue_loads *loads, ptx_vec sums)
{
    ptx_comment(b, "epilogue");
    struct context x = emit_context(b, key, share);

    /* A code's positions ascend, so those of ours, being complemented, descend. */
    ptx_val codes = ptx_shfl(b, "idx", ptx_as(PTX_U32, loads->words), FIRST_CODES);
    ptx_val first = ptx_and(b, codes, 3);
    ptx_val descend = ptx_gt(b, first, ptx_and(b, ptx_shr(b, codes, 2), 3));
    ptx_val ours = ptx_or(b, descend, ptx_eq(b, ARG(words[FIRST_CODES]), 0));
    PTX_UNLESS (b, ours)
        emit_poison(b, &x);
    PTX_IF (b, ours) {
        struct factors factors = {0};
        if (!only_copies(key))
            factors = emit_factors(b, &x, loads);
        int chunks = share->blocks * chunks_per_block(&x);
        PTX_FOR (b, index, ptx_var(b, PTX_U32, 0), chunks, 1)
            emit_chunk(b, &x, &factors, index, sums);
    }
}
