/* The line between the scalar code, which plans and divides work, and the vector code, which does
 * it. vector/ is compiled once for each width, and each build fills one `struct routines`. */
#ifndef LACUNA_CPU_LEVEL_H
#define LACUNA_CPU_LEVEL_H

#include "place.h"

/* Each level has the instructions of those before it. */
enum level { PORTABLE, AVX2, AVX512, AVX512_VNNI, AVX512_BF16, LEVELS };

/* One call of a kernel: sums += panels times packed X. */
struct product {
    lacuna_type type;
    const char *panels;
    int64_t panel_stride;
    int64_t rows, columns, blocks;
    const char *x;
    int64_t x_pitch;
    struct words sums;
    bool likes_few_streams;
    bool first;                  /* the sums start at 0, whatever the memory holds */
    struct lookahead *lookahead; /* used up meanwhile; may be NULL */
};

enum method {
    SHUFFLE, /* lanes are rows of S; X is packed column by column */
    INDEXED, /* lanes are columns of X, which is packed in strips */
};

/* Kernels may write sums beyond `rows`, to the end of the panel, and beyond `columns`, to the end
 * of the tile. A constant pitch leaves the indexed kernel its scalar registers. */
enum { MAX_COLUMNS = 128, INDEXED_SUMS_PITCH = MAX_COLUMNS + MAX_LANES };

struct kernel {
    enum method method;
    lacuna_type type; /* of the panels; LACUNA_E4M3 stands for any fp8 */
    enum level level;
    int tile_columns;
    int x_bytes; /* of a packed element */
    /* `x` has k as lanes; it is padded with zeros to whole blocks. */
    void (*pack_x)(char *packed, int64_t pitch, struct window x);
    void (*multiply)(const struct product *);
};

struct routines {
    const char *name;
    const struct kernel *kernels; /* the higher levels first */
    size_t kernel_count;

    /* Converts, transposes or both. */
    void (*copy)(struct window to, struct window from);

    /* Windows have rows as lanes. */
    void (*prune)(struct window out, struct window in, lacuna_pruning);
    bool (*is_sparse)(struct window);

    /* False if a dense group has too many nonzeros, or a compressed one an impossible code. */
    bool (*recode)(const struct recoding *);

    void (*stage)(const struct staging *);             /* from a portable layout */
    void (*widen)(const struct staging *, enum level); /* from fp8 panels to bf16 */

    /* Applies the epilogue to the sums of a region, whose k is D's column, and stores them in D.
     * It `is_contended` if other threads are storing its neighbours at about the same time. */
    void (*finish)(const struct problem *, struct region, struct words sums, bool lanes_are_n,
                   bool is_contended);
};

extern const struct routines lacuna_cpu_routines_portable, lacuna_cpu_routines_avx2,
    lacuna_cpu_routines_avx512;

struct processor {
    enum level level;
    const struct routines *routines;
    int64_t l1_bytes;
    bool likes_few_streams; /* reads memory faster in one or two streams than in four */
};

/* What this machine has, within LACUNA_CPU_LEVEL. Fails if that names no level. */
lacuna_status lacuna_cpu_processor(const struct processor **);

#endif
