/* The scales and vectors of an epilogue, from memory to the threads that apply them. */
#include "epilogue.h"

#define ARG(field) ptx_arg(b, struct epilogue_args, field)
#define ARG_OFFSET(field) offsetof(struct epilogue_args, field)

#define VECTOR_ARG(which, field)                                                                  \
    ptx_arg_at(b, ARG_OFFSET(vectors) + (which) * sizeof(struct vector_args), struct vector_args, \
               field)

static ptx_val emit_has_vector(ptx_builder *b, int which)
{
    return ptx_ne(b, VECTOR_ARG(which, data), 0);
}

/* Element `thread` of the share's part of a vector, and each 128th after it, still unconverted. */
static ptx_vec emit_load_vector(ptx_builder *b, const struct finisher *x, int which)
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
static ptx_val emit_load_words(ptx_builder *b, const struct finisher *x)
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

struct epilogue_loads lacuna_emit_factor_loads(ptx_builder *b, const struct finisher *x)
{
    struct epilogue_loads loads = {.words = emit_load_words(b, x)};
    for (int which = 0; which < x->staging.vector_count; which++)
        loads.vectors[which] = emit_load_vector(b, x, which);
    return loads;
}

static ptx_addr emit_vector_element(ptx_builder *b, const struct finisher *x, int which, ptx_val i)
{
    return ptx_shared(ptx_mad(b, i, 4, x->share->shared),
                      x->staging.vectors + which * x->staging.vector_length * 4);
}

/* Converts the vectors, and leaves them in shared memory for the threads that need them. */
static void emit_publish_vectors(ptx_builder *b, const struct finisher *x, const ptx_vec *raw)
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
static ptx_addr emit_thread_elements(ptx_builder *b, const struct finisher *x, int which, bool n)
{
    ptx_val thread = x->share->thread;
    return emit_vector_element(b, x, which, (n ? emit_first_col : emit_first_row)(b, thread));
}

static ptx_val emit_read_element(ptx_builder *b, const struct finisher *x, ptx_addr first, int i)
{
    return ptx_cvt(b, x->real, ptx_ld(b, PTX_F32, ptx_offset(first, 4 * i)));
}

/* A code's positions ascend, so those of ours, being complemented, descend. */
static ptx_val emit_has_our_codes(ptx_builder *b, const struct epilogue_loads *loads)
{
    ptx_val codes = ptx_shfl(b, "idx", ptx_as(PTX_U32, loads->words), FIRST_CODES);
    ptx_val first = ptx_and(b, codes, 3);
    ptx_val descend = ptx_gt(b, first, ptx_and(b, ptx_shr(b, codes, 2), 3));
    return ptx_or(b, descend, ptx_eq(b, ARG(words[FIRST_CODES]), 0));
}

static ptx_val emit_times_scale(ptx_builder *b, const struct finisher *x, ptx_val value,
                                const struct epilogue_loads *loads, int scale)
{
    ptx_val factor = ptx_cvt(b, x->real, ptx_shfl(b, "idx", loads->words, scale));
    return ptx_mul(b, ptx_cvt(b, x->real, value), factor);
}

struct factors lacuna_emit_factors(ptx_builder *b, const struct finisher *x,
                                   const struct epilogue_loads *loads)
{
    struct factors f = {.has_our_codes = emit_has_our_codes(b, loads)};
    if (only_copies(x->key))
        return f;
    int rows = 2 * x->share->blocks;
    f.row_scale = ptx_regs(b, x->real, rows);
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

void lacuna_emit_apply_vector(ptx_builder *b, const struct finisher *x, int which, struct chunk c,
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
