/* What follows from a kernel's key: who holds which sums, and where everything lies in LDS.
 *
 * A block's waves form a grid over its tile of D, and take turns in fragments of 16 rows or
 * columns. Any waves that are left over divide each stage's k into slices. A stage goes from memory
 * to registers, then to LDS, then to the fragments of the matrix instructions.
 *
 * Where that would crowd the LDS, the waves stand side by side and tiles become direct: a wave
 * loads its own fragments just as the matrix instructions take them. No other wave needs its X,
 * which thus stays out of LDS. Of S it needs everything, so it writes its own values there, and
 * reads the others'. */
#ifndef LACUNA_AMD_SHAPE_H
#define LACUNA_AMD_SHAPE_H

#include "amd/family.h"
#include "bit_map.h"

enum { VALUES, CODES, X, OPERAND_COUNT };
enum { F, N, AXIS_COUNT };
enum { FRAGMENT = 16, VECTOR = 16, BANK_ROW = 128, SIMDS = 4 };
enum { MAX_STAGES = 4, MAX_PRODUCTS = 256, MAX_RUNS = 4 };

/* In a tile. X's rows are the columns of D, and bytes count along k. */
struct place {
    int row, byte;
};

/* Along a side of the tile, `owners` waves own `share` fragments each. A wave counts fragments from
 * its own, and those beyond its share are other waves'.
 *
 * A transposed load gives a lane neighbouring rows. If it is direct they go to different fragments,
 * so the tile's rows are the matrix's, interleaved. */
struct side {
    int owners, share;
    bool interleaved;
};

/* Accesses to a tile in LDS, each at the thread's own address xor a constant. Bits in which the two
 * never meet go in the instruction's offset; each combination of the others needs a register. */
struct lds_pattern {
    struct bit_map of_thread;
    uint32_t meeting_bits;
};

/* One stage of an operand. */
struct tile {
    int axis, rows, bytes;
    int element;
    bool transposed; /* in memory its lines run across the rows, not along k */
    bool direct;
    int sets; /* of registers that loads fill, each with a stage: the shape's `stages`, or 1 */

    /* A thread moves whole pieces: one unit of one row, or of a few rows if it is transposed. */
    int unit, pieces, piece_rows;
    int piece_loads, load_bytes;

    /* LDS has every row's first unit, then the second, and so on. Spare threads move padding. */
    int padded_rows, lds, lds_bytes;

    /* In one step a lane reads `reads` times `read_bytes`, for each of its wave's fragments. */
    int reads, read_bytes;
    bool reads_pairs; /* of fragments, in one instruction */
    struct lds_pattern writing, reading;
};

/* How threads share the epilogue. Each takes runs of neighbouring elements in D's lines. */
struct finish_shape {
    struct epilogue_key key;
    bool integer_sums;
    int size[AXIS_COUNT], threads;
    int along, across; /* the axes along and across D's lines */
    int run, sweep;    /* the elements of a run, and the lines in which the block takes one each */
    int runs;          /* that a thread works on at once */
    int vectors, vector_bytes; /* in LDS: where they start, and the size of each */
    int lds_bytes;
};

struct shape {
    const struct kernel_key *key;
    int lanes, threads, stage_k;
    int waves[AXIS_COUNT], slices;
    struct side sides[AXIS_COUNT];
    int fragments[AXIS_COUNT], steps; /* of one wave in one stage */
    int halves;                       /* the matrix instructions for a step of two fragments */
    int fragment_sums;                /* registers */
    int stages;                       /* the most in flight from memory, and the loop's length */
    struct tile tiles[OPERAND_COUNT];

    /* The sums take the tiles' place in LDS, a few lines of D at a time. */
    int pass_lines;
    struct finish_shape finish;
    int registers; /* an estimate, sums included */
};

/* Returns why there is no such kernel, or NULL. */
const char *lacuna_amd_shape(const struct kernel_key *key, struct shape *s);

/* Of the kernel that finishes a split. */
struct finish_shape lacuna_amd_sum_shape(const struct kernel_key *key);

/* What a block writes to LDS and reads from it, in a stage of the main loop. */
int lacuna_amd_lds_traffic(const struct shape *s);

/* From the start of the tile's LDS. */
int lacuna_amd_lds_offset(const struct tile *t, struct place at);

struct place lacuna_amd_piece_place(const struct shape *s, const struct tile *t, int thread,
                                    int piece);

/* Where thread 0 reads. */
struct place lacuna_amd_read_place(const struct shape *s, const struct tile *t, int step,
                                   int fragment, int read);

struct lds_pattern lacuna_amd_writing_pattern(const struct shape *s, const struct tile *t);
struct lds_pattern lacuna_amd_reading_pattern(const struct shape *s, const struct tile *t);

/* A fragment starts at the xor of these two rows of the tile. */
static inline int wave_row(const struct shape *s, int axis, int thread)
{
    return thread / s->lanes / (axis == N ? s->waves[F] : 1) % s->sides[axis].owners * FRAGMENT;
}

static inline int fragment_row(const struct side *side, int fragment)
{
    return (fragment % side->share * side->owners + fragment / side->share) * FRAGMENT;
}

/* From a row of the tile to that of the matrix, counted from the tile's corner, and back. */
static inline int matrix_row(const struct side *side, int row)
{
    int round = side->owners * FRAGMENT;
    return side->interleaved ? row % round * side->share + row / round : row;
}

static inline int tile_row(const struct side *side, int row)
{
    int round = side->owners * FRAGMENT;
    return side->interleaved ? row % side->share * round + row / side->share : row;
}

/* The first half of a wave's fragments: see pacer.h. */
static inline int early_fragments(const struct shape *s, int axis)
{
    return (s->fragments[axis] + 1) / 2;
}

/* The first few of a wave's fragments, which the main loop never reads from LDS. */
static inline int direct_fragments(const struct shape *s, const struct tile *t)
{
    return t->direct ? s->sides[t->axis].share : 0;
}

/* Only the stages that need care put a direct X in LDS. If that is full, it takes S's place. */
static inline bool x_displaces_s(const struct shape *s)
{
    return s->tiles[X].lds == 0;
}

static inline int slice_of(const struct shape *s, int thread)
{
    return thread / s->lanes / (s->waves[F] * s->waves[N]);
}

static inline int words_of(int bytes)
{
    return (bytes + 3) / 4;
}

static inline int piece_words(const struct tile *t)
{
    return t->piece_loads * words_of(t->load_bytes);
}

static inline int fragment_words(const struct tile *t)
{
    return t->reads * words_of(t->read_bytes);
}

static inline int address_registers(const struct lds_pattern *p)
{
    return 1 << __builtin_popcount(p->meeting_bits);
}

static inline int count_sums(const struct shape *s)
{
    return s->fragments[F] * s->fragments[N] * s->fragment_sums;
}

/* The matrix instructions of one wave in one stage. */
static inline int count_products(const struct shape *s)
{
    return s->fragments[F] * s->fragments[N] * s->steps * s->halves;
}

/* What a stage's products take of a matrix unit, if the block has four of them to itself. */
static inline double matrix_clocks(const struct shape *s)
{
    int product = is_rdna(s->key->generation) ? 8 * bytes_of(s->key->type) : 16;
    return (double)s->threads / s->lanes / SIMDS * count_products(s) * product;
}

#endif
