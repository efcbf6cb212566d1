/* Between windows, in either orientation, and words. */
#ifndef LACUNA_CPU_MOVES_H
#define LACUNA_CPU_MOVES_H

#include "numbers.h"
#include "transpose.h"

/* Hides the sum from the compiler, which would otherwise keep an offset for each run of an unrolled
 * loop, far more than it has registers for. */
INLINE char *next_run(const char *at, int64_t pitch)
{
    at += pitch;
    __asm__ volatile("" : "+r"(at));
    return (char *)at;
}

/* One vector, from this byte on, of each of `count` runs of a window's memory. What lies outside
 * the window reads as 0, and is not written. */

INLINE void load_runs(vword v[], int count, struct window from, int64_t run, int64_t byte)
{
    const char *at = from.data + run * from.pitch + byte;
    int64_t runs = run_count(from) - run, bytes = run_bytes(from) - byte;
    if (__builtin_expect(runs >= count && bytes >= VECTOR_BYTES, 1)) {
        FOR_UNROLLED (int i = 0; i < count; i++, at = next_run(at, from.pitch)) {
            __builtin_prefetch(at + from.ahead);
            v[i] = load(at);
        }
        return;
    }
    FOR_UNROLLED (int i = 0; i < count; i++, at = next_run(at, from.pitch)) {
        __builtin_prefetch(at + from.ahead);
        v[i] = i < runs ? load_bytes(at, bytes) : splat(0);
    }
}

INLINE void store_runs(struct window to, int64_t run, int64_t byte, const vword v[], int count)
{
    char *at = to.data + run * to.pitch + byte;
    int64_t runs = run_count(to) - run, bytes = run_bytes(to) - byte;
    bool is_whole = runs >= count && bytes >= VECTOR_BYTES;
    if (is_whole && to.streams) {
        FOR_UNROLLED (int i = 0; i < count; i++, at = next_run(at, to.pitch))
            write_bytes(at, VECTOR_BYTES, v[i], true);
    } else if (is_whole) {
        FOR_UNROLLED (int i = 0; i < count; i++, at = next_run(at, to.pitch)) {
            __builtin_prefetch(at + to.ahead);
            store(at, v[i]);
        }
    } else {
        FOR_UNROLLED (int i = 0; i < count; i++, at = next_run(at, to.pitch))
            if (i < runs) {
                if (!to.streams)
                    __builtin_prefetch(at + to.ahead);
                write_bytes(at, bytes, v[i], to.streams);
            }
    }
}

/* gather and scatter move bits: a word packs as many elements along the depth as fit. */

/* The words that LANES lanes of a transposed window have in one vector's bytes; `element`
 * is that of transpose. */

INLINE void load_transposed(int element, vword v[LANES], struct window from, int64_t lane,
                            int64_t byte)
{
    load_runs(v, LANES, from, lane, byte);
    transpose(element, v);
}

INLINE void store_transposed(struct window to, int64_t lane, int64_t byte, vword v[LANES])
{
    transpose(4, v);
    store_runs(to, lane, byte, v, LANES);
}

INLINE void gather_transposed(struct words to, int64_t lanes, int64_t depth, struct window from)
{
    for (int64_t lane = 0; lane < lanes; lane += LANES)
        for (int64_t byte = 0; byte < 4 * depth; byte += VECTOR_BYTES) {
            vword v[LANES];
            load_transposed(4, v, from, lane, byte);
            char *at = (char *)words_at(to, lane, byte / 4).data;
            FOR_UNROLLED (int i = 0; i < LANES; i++, at = next_run(at, 4 * to.pitch))
                store(at, v[i]);
        }
}

INLINE void scatter_transposed(struct window to, struct words from)
{
    for (int64_t lane = 0; lane < to.lanes; lane += LANES)
        for (int64_t byte = 0; byte < to.depth * element_bytes(to.type); byte += VECTOR_BYTES) {
            vword v[LANES];
            const char *at = (char *)words_at(from, lane, byte / 4).data;
            FOR_UNROLLED (int i = 0; i < LANES; i++, at = next_run(at, 4 * from.pitch))
                v[i] = load(at);
            store_transposed(to, lane, byte, v);
        }
}

/* Vectors of as many lines of a straight window as a word has elements, and the words of their
 * first `lanes`. */

INLINE void store_zipped(int element, struct words to, int64_t lanes, vword lines[])
{
    const int per_word = 4 / element;
    zip(element, lines);
    FOR_UNROLLED (int i = 0; i < per_word; i++)
        if (i == 0 || i * LANES < lanes)
            store(to.data + i * LANES, lines[i]);
}

INLINE void load_unzipped(int element, vword lines[], struct words from, int64_t lanes)
{
    const int per_word = 4 / element;
    FOR_UNROLLED (int i = 0; i < per_word; i++)
        lines[i] = i == 0 || i * LANES < lanes ? load(from.data + i * LANES) : splat(0);
    unzip(element, lines);
}

INLINE void gather_straight(int element, struct words to, int64_t lanes, int64_t depth,
                            struct window from)
{
    const int per_word = 4 / element;
    for (int64_t lane = 0; lane < lanes; lane += per_word * LANES)
        for (int64_t word = 0; word < depth; word++) {
            vword lines[4];
            load_runs(lines, per_word, from, word * per_word, lane * element);
            store_zipped(element, words_at(to, lane, word), lanes - lane, lines);
        }
}

INLINE void scatter_straight(int element, struct window to, struct words from)
{
    const int per_word = 4 / element;
    for (int64_t word = 0; word * per_word < to.depth; word++)
        for (int64_t lane = 0; lane < to.lanes; lane += per_word * LANES) {
            vword lines[4];
            load_unzipped(element, lines, words_at(from, lane, word), to.lanes - lane);
            store_runs(to, word * per_word, lane * element, lines, per_word);
        }
}

/* Fills at least `depth` words for each of `lanes`, with zeros where the window ends. */
INLINE void gather_padded(struct words to, int64_t lanes, int64_t depth, struct window from)
{
    if (from.transposed)
        gather_transposed(to, lanes, depth, from);
    else
        FOR_ELEMENT(from.type, gather_straight, to, lanes, depth, from);
}

INLINE void scatter_words(struct window to, struct words from)
{
    if (to.transposed)
        scatter_transposed(to, from);
    else
        FOR_ELEMENT(to.type, scatter_straight, to, from);
}

/* The same for callers that have no constants to offer. */

static void gather(struct words to, struct window from)
{
    gather_padded(to, from.lanes, ceil_div(from.depth * element_bytes(from.type), 4), from);
}

static void scatter(struct window to, struct words from)
{
    scatter_words(to, from);
}

/* read_numbers and write_numbers move values: a word is one f32, or one i32 of an i32 window. */

INLINE void widen_as(struct number number, struct words to, struct window from)
{
    int element = element_bytes(number.kind);
    for (int64_t depth = 0; depth < from.depth; depth++) {
        const char *in = from.data + depth * from.pitch;
        uint32_t *out = words_at(to, 0, depth).data;
        int64_t lane = 0;
        for (; lane + LANES <= from.lanes; lane += LANES)
            store(out + lane, (vword)load_numbers(number, in + lane * element));
        if (lane < from.lanes) {
            vword edge = load_edge(in + lane * element, (from.lanes - lane) * element);
            store(out + lane, (vword)load_numbers(number, &edge));
        }
    }
}

INLINE void narrow_as(struct number number, struct window to, struct words from)
{
    int element = element_bytes(number.kind);
    for (int64_t depth = 0; depth < to.depth; depth++) {
        const uint32_t *in = words_at(from, 0, depth).data;
        char *out = to.data + depth * to.pitch;
        int64_t lane = 0;
        for (; lane + LANES <= to.lanes; lane += LANES)
            store_numbers(number, out + lane * element, (vfloat)load(in + lane));
        if (lane < to.lanes) {
            vword edge = {0};
            store_numbers(number, &edge, (vfloat)load(in + lane));
            store_edge(out + lane * element, (to.lanes - lane) * element, edge);
        }
    }
}

static void widen(struct words to, struct window from)
{
    FOR_NUMBER(from.type, widen_as, to, from);
}

static void narrow(struct window to, struct words from)
{
    FOR_NUMBER(to.type, narrow_as, to, from);
}

/* Two-step moves go through a tile on the stack. */
enum { TILE_SIDE = 64, TILE_WORDS = TILE_SIDE * TILE_SIDE };

struct tile {
    _Alignas(CACHE_LINE) uint32_t data[TILE_WORDS];
};

/* Equal types, opposite orientations. */
static void transpose_elements(struct window to, struct window from)
{
    if (from.transposed) {
        to = flipped(to);
        from = flipped(from);
    }
    struct tile tile;
    struct words words = {tile.data, TILE_SIDE};
    int64_t depths = TILE_SIDE * 4 / element_bytes(to.type);
    for (int64_t lane = 0; lane < to.lanes; lane += TILE_SIDE)
        for (int64_t depth = 0; depth < to.depth; depth += depths) {
            gather(words, part_of(from, lane, depth, TILE_SIDE, depths));
            scatter(part_of(to, lane, depth, TILE_SIDE, depths), words);
        }
}

/* From gathered words to one number each. */
INLINE void unpack_as(struct number number, struct words to, struct words from, struct window shape)
{
    const int element = element_bytes(number.kind), per_word = 4 / element;
    for (int64_t depth = 0; depth < shape.depth; depth++)
        for (int64_t lane = 0; lane < shape.lanes; lane += LANES) {
            vword bits =
                load(words_at(from, lane, depth / per_word).data) >> depth % per_word * 8 * element;
            vword packed = {0}; /* for the processor's own conversion */
            store_lanes(&packed, element, bits);
            vfloat x =
                number.kind == LACUNA_F16 ? load_numbers(number, &packed) : decode(number, bits);
            store(words_at(to, lane, depth).data, (vword)x);
        }
}

static void read_numbers(struct words to, struct window from)
{
    if (!from.transposed) {
        widen(to, from);
        return;
    }
    if (element_bytes(from.type) == 4) {
        gather(to, from);
        return;
    }
    struct tile tile;
    struct words words = {tile.data, TILE_SIDE};
    int64_t depths = TILE_SIDE * 4 / element_bytes(from.type);
    for (int64_t lane = 0; lane < from.lanes; lane += TILE_SIDE)
        for (int64_t depth = 0; depth < from.depth; depth += depths) {
            struct window piece = part_of(from, lane, depth, TILE_SIDE, depths);
            gather(words, piece);
            FOR_NUMBER(from.type, unpack_as, words_at(to, lane, depth), words, piece);
        }
}

/* Results are transposed once they are narrow, in pieces of this many by TILE_SIDE. */
enum { PIECE_LANES = 2 * TILE_SIDE };

static struct window straight_copy_in(struct tile *tile, struct window like)
{
    int64_t pitch = PIECE_LANES * element_bytes(like.type);
    return (struct window){(char *)tile->data, like.type,  false, pitch,
                           like.lanes,         like.depth, false, 0};
}

static void write_numbers(struct window to, struct words from)
{
    if (!to.transposed) {
        narrow(to, from);
        return;
    }
    if (element_bytes(to.type) == 4) {
        scatter(to, from);
        return;
    }
    struct tile tile;
    for (int64_t lane = 0; lane < to.lanes; lane += PIECE_LANES)
        for (int64_t depth = 0; depth < to.depth; depth += TILE_SIDE) {
            struct window piece = part_of(to, lane, depth, PIECE_LANES, TILE_SIDE);
            narrow(straight_copy_in(&tile, piece), words_at(from, lane, depth));
            transpose_elements(piece, straight_copy_in(&tile, piece));
        }
}

/* Turns words of `from` into words of `to`, where just one of them is i32. */
static void convert_words(struct words words, struct window to, lacuna_type from)
{
    for (int64_t depth = 0; depth < to.depth; depth++)
        for (int64_t lane = 0; lane < to.lanes; lane += LANES) {
            uint32_t *at = words_at(words, lane, depth).data;
            vword v = load(at);
            /* Rounding a long integer to odd first makes the two roundings act as one. */
            if (to.type == LACUNA_BF16)
                v = choose((vint)((v + (1 << 24)) >> 25) == 0, v,
                           (v | ((v & 0xFF) + 0xFF)) & ~0xFFU);
            store(at, from == LACUNA_I32 ? (vword)to_float(v) : encode_i32((vfloat)v));
        }
}

static void convert_elements(struct window to, struct window from)
{
    struct tile tile;
    struct words words = {tile.data, from.transposed ? TILE_SIDE : 256};
    int64_t lanes = words.pitch, depths = TILE_WORDS / lanes;
    for (int64_t depth = 0; depth < to.depth; depth += depths)
        for (int64_t lane = 0; lane < to.lanes; lane += lanes) {
            struct window out = part_of(to, lane, depth, lanes, depths);
            read_numbers(words, part_of(from, lane, depth, lanes, depths));
            if (to.type == LACUNA_I32 || from.type == LACUNA_I32)
                convert_words(words, out, from.type);
            narrow(out, words);
        }
}

/* `to` is not transposed. */
static void copy_window(struct window to, struct window from)
{
    if (to.type != from.type) {
        convert_elements(to, from);
    } else if (from.transposed) {
        transpose_elements(to, from);
    } else {
        for (int64_t depth = 0; depth < to.depth; depth++)
            memmove(to.data + depth * to.pitch, from.data + depth * from.pitch,
                    (size_t)to.lanes * element_bytes(to.type));
    }
}

#endif
