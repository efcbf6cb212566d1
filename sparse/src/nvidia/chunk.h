/* Moves 64 rows by a few columns between a group's registers and a matrix, through shared memory.
 * There the chunk has the matrix's type and order, so that global accesses are whole lines. */
#ifndef LACUNA_NVIDIA_CHUNK_H
#define LACUNA_NVIDIA_CHUNK_H

#include "emit.h"
#include "gpu/epilogue.h"

enum { BLOCK_ROWS = 64 };

/* A matrix as a group sees it, from the corner of its share. */
struct window {
    struct chunk_format format;
    int generation;
    ptx_val corner, ld;
    ptx_val rows, cols; /* s32: how many the matrix has from there on, up to those of the share */
    ptx_val is_aligned; /* lines start on multiples of 16 bytes */
    ptx_val thread;
    int ring_cols;  /* for a ragged store: chunks are written round lines of this length */
    bool saturates; /* what is written stays finite */
};

struct chunk {
    ptx_val row, col; /* s32, in the window */
    int cols;         /* 16, 32 or 64 */
    ptx_addr shared;
};

/* Of a thread's first sum in a block. */
static inline ptx_val emit_first_row(ptx_builder *b, ptx_val thread)
{
    ptx_val quad = ptx_div(b, ptx_rem(b, thread, WARP), 4);
    return ptx_mad(b, ptx_div(b, thread, WARP), 16, quad);
}

static inline ptx_val emit_first_col(ptx_builder *b, ptx_val thread)
{
    return ptx_mul(b, ptx_rem(b, thread, 4), 2);
}

/* Conversions to f64 share the slow special-function unit, so an integer goes another way: into the
 * low bits of 2^52. */
static inline ptx_val emit_real(ptx_builder *b, ptx_type real, ptx_val x)
{
    if (x.type != PTX_S32 || real != PTX_F64)
        return ptx_cvt(b, real, x);
    ptx_val raised = ptx_xor(b, ptx_as(PTX_U32, x), 0x80000000u);
    ptx_val bits = ptx_join_u64(b, raised, ptx_int(0x43300000));
    return ptx_sub(b, ptx_as(PTX_F64, bits), 0x1p52 + 0x1p31);
}

/* The address of an element, given as s64 or s32. */
ptx_val lacuna_emit_element_address(ptx_builder *b, const struct window *w, ptx_val row,
                                    ptx_val col);

/* Global to shared memory, by cp.async where it can; the caller commits and waits. */
void lacuna_emit_chunk_fetch(ptx_builder *b, const struct window *w, struct chunk c);

/* Shared memory to registers of type `real`, laid out as `struct share` says. */
ptx_vec lacuna_emit_chunk_read(ptx_builder *b, const struct window *w, struct chunk c,
                               ptx_type real);

/* Rounds such registers, which may lack the last columns, and writes them to shared memory. */
void lacuna_emit_chunk_write(ptx_builder *b, const struct window *w, struct chunk c,
                             ptx_vec values);

/* Shared to global memory. */
void lacuna_emit_chunk_store(ptx_builder *b, const struct window *w, struct chunk c);

/* The window from the thread's first element on. */
struct window lacuna_emit_thread_window(ptx_builder *b, const struct window *w);

/* Rounds registers and stores them one by one, in such a window. */
void lacuna_emit_direct_store(ptx_builder *b, const struct window *mine, struct chunk c,
                              ptx_vec values);

/* Shared to global memory, for row-major lines at any alignment, of 2- or 4-byte elements. A
 * block's chunks must come in order. */
void lacuna_emit_ragged_store(ptx_builder *b, const struct window *w, struct chunk c);

#endif
