/* The feeders: warps that bring X through their registers, where tensor copies cannot. They leave
 * it as those would, K-contiguous. Stages come in pieces, which the warps take in turn. */
#include "block.h"

#include "nvidia/gather.h"
#include "nvidia/image.h"

/* A piece is `cols` columns by `depth` bytes of each. A thread takes consecutive lines of it. */
struct feeder {
    const struct block *block;
    int cols, depth;
    struct gather gather;
    ptx_val lane;
    ptx_val col, along; /* of the thread's first word in a piece; `along` counts bytes of k */
};

static struct feeder emit_feeder_state(ptx_builder *b, const struct block *k)
{
    const struct kernel_key *key = k->plan->key;
    int element = bytes_of(key->type);
    struct feeder f = {k, .lane = ptx_rem(b, ptx_special(b, "tid.x"), WARP)};
    f.cols = key->x_n_major ? k->tiling->cols : (int)min64(k->tiling->cols, WARP);
    f.depth = PIECE_BYTES / f.cols;

    int line_bytes = key->x_n_major ? f.cols * element : f.depth;
    int across = (int)min64(line_bytes / WORD, WARP), runs = line_bytes / WORD / across;
    f.gather = (struct gather){
        .passes = PIECE_BYTES / WORD / WARP / runs,
        .pass_lines = 1,
        .runs = runs,
        .run_bytes = WARP * WORD,
        .element = element,
        .lines_are_k = key->x_n_major,
        .is_aligned = key->x_alignment == WORD,
    };
    lacuna_gather_declare(b, &f.gather);

    ptx_val line = ptx_mul(b, ptx_div(b, f.lane, across), f.gather.passes);
    ptx_val byte = ptx_mul(b, ptx_rem(b, f.lane, across), WORD);
    f.col = key->x_n_major ? ptx_div(b, byte, element) : line;
    f.along = key->x_n_major ? ptx_mul(b, line, element) : byte;
    return f;
}

/* `col` and `k` are the thread's first in the matrix, and `end` is where the piece's k ends. */
static void emit_load(ptx_builder *b, const struct feeder *f, ptx_val matrix, ptx_val col,
                      ptx_val k, ptx_val end)
{
    bool lines_are_k = f->gather.lines_are_k;
    ptx_val all_k = ARG(k), ld = ARG(x.ld);
    ptx_val k_left = ptx_sub(b, all_k, k);
    ptx_val cols_left = ptx_sub(b, ptx_as(PTX_S32, ARG(n)), col);
    ptx_val along_line = ptx_min(b, lines_are_k ? cols_left : k_left, PIECE_BYTES);
    struct limits limits = {lines_are_k ? k_left : cols_left,
                            ptx_mul(b, along_line, f->gather.element)};

    ptx_val line = ptx_mad(b, ptx_cvt(b, PTX_S64, lines_are_k ? k : col), ld, matrix);
    ptx_val first = ptx_mad(b, ptx_cvt(b, PTX_S64, lines_are_k ? col : k), f->gather.element, line);
    lacuna_emit_gather(b, &f->gather, first, ld, limits, ptx_sub(b, all_k, end));
}

/* A slot is boxes of all its columns by a swizzle's span. */
static int slot_offset(const struct feeder *f, int col, int along)
{
    return (along / SWIZZLE_SPAN * f->block->tiling->cols + col) * SWIZZLE_SPAN +
           along % SWIZZLE_SPAN;
}

static ptx_val emit_slot_part(ptx_builder *b, const struct feeder *f, const struct image *slot,
                              ptx_val col, ptx_val along)
{
    ptx_val line = ptx_mad(b, ptx_div(b, along, SWIZZLE_SPAN), f->block->tiling->cols, col);
    return emit_thread_part(b, slot,
                            ptx_mad(b, line, SWIZZLE_SPAN, ptx_rem(b, along, SWIZZLE_SPAN)));
}

static void emit_store_columns(ptx_builder *b, const struct feeder *f, const struct image *slot,
                               ptx_val col, ptx_val along)
{
    const struct gather *g = &f->gather;
    ptx_val first = emit_slot_part(b, f, slot, col, along);
    for (int pass = 0; pass < g->passes; pass++) {
        for (int run = 0; run < g->runs; run++) {
            ptx_addr to = emit_at(b, slot, first, slot_offset(f, pass, run * g->run_bytes));
            ptx_st(b, to, lacuna_emit_gathered(b, g, pass, run));
        }
    }
}

/* From a word of each of 2 or 4 lines, a word of each of as many columns. They come in the order
 * of their bytes' places XOR `twist`. */
static void emit_transpose(ptx_builder *b, const struct gather *g, int pass, int run, ptx_val twist,
                           ptx_val columns[WORD])
{
    static const int bytes[] = {0x5140, 0x7362}, halves[] = {0x5410, 0x7632};
    ptx_val lines[WORD], flips = ptx_mul(b, twist, 0x1111);
    for (int i = 0; i < WORD / g->element; i++)
        lines[i] = lacuna_emit_gathered(b, g, pass + i, run);
    for (int i = 0; i < 2; i++) {
        ptx_val selector = ptx_xor(b, flips, g->element == 2 ? halves[i] : bytes[i]);
        ptx_val upper = ptx_prmt(b, lines[0], lines[1], selector);
        if (g->element == 2) {
            columns[i] = upper;
            continue;
        }
        ptx_val lower = ptx_prmt(b, lines[2], lines[3], selector);
        for (int j = 0; j < 2; j++)
            columns[2 * i + j] = ptx_prmt(b, upper, lower, halves[j]);
    }
}

/* Neighbouring lanes store their columns in different orders, and so to different banks. */
static void emit_store_transposed(ptx_builder *b, const struct feeder *f, const struct image *slot,
                                  ptx_val col, ptx_val along)
{
    const struct gather *g = &f->gather;
    int cols = WORD / g->element;
    ptx_val twist = ptx_and(b, ptx_shr(b, f->lane, 1), WORD - g->element);
    ptx_val first =
        emit_slot_part(b, f, slot, ptx_add(b, col, ptx_div(b, twist, g->element)), along);
    for (int run = 0; run < g->runs; run++) {
        for (int pass = 0; pass < g->passes; pass += VECTOR_BYTES / g->element) {
            ptx_vec vectors = ptx_regs(b, PTX_U32, 4 * cols);
            for (int word = 0; word < 4; word++) {
                ptx_val columns[WORD];
                emit_transpose(b, g, pass + word * cols, run, twist, columns);
                for (int i = 0; i < cols; i++)
                    ptx_mov(b, ptx_at(vectors, 4 * i + word), columns[i]);
            }
            int offset = slot_offset(f, run * g->run_bytes / g->element, pass * g->element);
            for (int i = 0; i < cols; i++) {
                ptx_val column = ptx_xor(b, first, i * (SWIZZLE_SPAN | VECTOR_BYTES));
                ptx_st_vec(b, emit_at(b, slot, column, offset), ptx_slice(vectors, 4 * i, 4));
            }
        }
    }
}

/* `lap` counts the stages before this one, modulo two turns of the ring or more. */
static void emit_store(ptx_builder *b, const struct feeder *f, ptx_val lap, ptx_val col,
                       ptx_val along)
{
    const struct hopper_plan *p = f->block->plan;
    ptx_val smem = f->block->smem, stage = ptx_rem(b, lap, p->stages);
    ptx_val phase_before = ptx_and(b, ptx_not(b, ptx_div(b, lap, p->stages)), 1);
    ptx_mbarrier_wait(b, emit_barrier(b, smem, p->empty_barriers, stage), phase_before);

    ptx_val start = ptx_mad(b, stage, slot_bytes(&p->staged[X]), smem);
    struct image slot = {.line_bytes = SWIZZLE_SPAN,
                         .shared = ptx_shared(start, p->staged[X].offset)};
    (f->gather.lines_are_k ? emit_store_transposed : emit_store_columns)(b, f, &slot, col, along);
    ptx_mbarrier_arrive(b, emit_barrier(b, smem, p->full_barriers, stage));
}

static void emit_piece(ptx_builder *b, const struct feeder *f, struct tile_index corner,
                       ptx_val lap, ptx_val piece)
{
    const struct block *k = f->block;
    const struct hopper_plan *p = k->plan;
    int side_by_side = k->tiling->cols / f->cols, element = f->gather.element;
    ptx_val stage = ptx_div(b, piece, p->pieces), part = ptx_rem(b, piece, p->pieces);
    ptx_val col = ptx_mad(b, ptx_rem(b, part, side_by_side), f->cols, f->col);
    ptx_val start = ptx_mul(b, ptx_div(b, part, side_by_side), f->depth);

    ptx_val stage_k = ptx_mul(b, ptx_mad(b, k->first_step, p->stages_per_step, stage), p->stage_k);
    ptx_val piece_k = ptx_as(PTX_S32, ptx_add(b, stage_k, ptx_div(b, start, element)));
    ptx_val batch = ptx_cvt(b, PTX_S64, corner.batch), data = ARG(x.data);
    ptx_val matrix = ptx_mad(b, batch, ARG(x.batch_stride), data);
    ptx_val first_col = ptx_as(PTX_S32, ptx_add(b, corner.col, col));
    ptx_val first_k = ptx_add(b, piece_k, ptx_div(b, f->along, element));
    emit_load(b, f, matrix, first_col, first_k, ptx_add(b, piece_k, f->depth / element));

    lap = ptx_add(b, lap, stage);
    emit_store(b, f, lap, col, ptx_add(b, start, f->along));
}

void lacuna_hopper_emit_feeder(ptx_builder *b, const struct block *k, ptx_val warp)
{
    const struct hopper_plan *p = k->plan;
    ptx_comment(b, "feeders");
    struct feeder f = emit_feeder_state(b, k);
    ptx_val stages = ptx_mul(b, k->steps, p->stages_per_step);
    ptx_val pieces = ptx_mul(b, stages, p->pieces), tiles = ARG(order.tiles);
    ptx_val lap = ptx_var(b, PTX_U32, 0), next = ptx_var(b, PTX_U32, warp);
    PTX_FOR (b, tile, k->first_tile, tiles, k->tile_stride) {
        struct tile_index corner = emit_corner(b, k, tile);
        ptx_griddepcontrol_wait(b);
        PTX_FOR (b, piece, next, pieces, FEEDERS) {
            emit_piece(b, &f, corner, lap, piece);
            ptx_advance(b, next, FEEDERS);
        }
        ptx_mov(b, next, ptx_sub(b, next, pieces));
        ptx_mov(b, lap, ptx_rem(b, ptx_add(b, lap, stages), 2 * p->stages));
    }
}
