/* What only the emulator can show of the AMD matmul kernels: that the known-answer check catches a
 * wrong device, that loads stay inside their matrices, and how the main loop uses LDS. */
#include "counts.h"
#include "packing.h"
#include "support.h"

#include <lacuna/kernel.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int generation_of(const struct rig *rig)
{
    return lacuna_device_describe(rig->device)->generation;
}

struct variant {
    lacuna_type type;
    bool s_columns, x_rows, d_columns;
};

/* Each type has each order of S and X, and the two 8-bit types have opposite orders of D. */
enum { VARIANTS = 12 };

static struct variant nth_variant(const struct rig *rig, size_t n)
{
    const lacuna_type types[] = {LACUNA_F16, LACUNA_I8,
                                 generation_of(rig) == 942 ? LACUNA_E4M3_FNUZ : LACUNA_E4M3};
    return (struct variant){types[n % 3], n & 1, n & 2, (n + n / 2 + n % 3) % 2};
}

/* The last bytes of W and X are the last of their memory, and X starts at an odd element. */
static struct layer bare_layer(struct rig *rig, struct variant v, int64_t f, int64_t n, int64_t k)
{
    lacuna_type d_type = v.type == LACUNA_I8 ? LACUNA_I32 : LACUNA_F32;
    struct random random = random_from((uint64_t)k, 0);
    struct layer layer = {
        .w = input_matrix(rig, (lacuna_matrix){.type = v.type, .rows = f, .cols = k})};
    lacuna_thin_out(&random, &layer.w->before);
    lacuna_matrix d = {.type = d_type, .rows = f, .cols = n};
    d.order = v.d_columns ? LACUNA_COLUMN_MAJOR : LACUNA_ROW_MAJOR;
    layer.d = output_matrix(rig, d);
    layer.args.d = layer.d->device;

    lacuna_matrix x = {.type = v.type, .rows = k, .cols = n};
    x.order = v.x_rows ? LACUNA_ROW_MAJOR : LACUNA_COLUMN_MAJOR;
    lacuna_layout layout = v.s_columns ? LACUNA_LAYOUT_PORTABLE_COLUMNS : LACUNA_LAYOUT_PORTABLE;
    struct buffer *compressed;
    rig->bare_ends = true;
    struct placement odd = {x, (int)lacuna_type_bytes(v.type)};
    assert_ok(lacuna_rig_matrix(rig, "x", odd, &layer.x));
    assert_ok(lacuna_rig_compressed(rig, &layer.w->before, layout, 0, &compressed, &layer.args.w));
    rig->bare_ends = false;

    lacuna_fill_random(&random, &layer.x->before, FLAVOUR_EXACT, 3);
    assert_ok(lacuna_rig_upload(rig, layer.x));
    layer.args.x = layer.x->device;
    return layer;
}

/* Returns false if the device has no room for the tiling. */
static bool run_tiling(struct rig *rig, struct layer *layer, const char *tiling)
{
    char name[64];
    snprintf(name, sizeof name, "%s-%s", generation_of(rig) < 1200 ? "cdna" : "rdna", tiling);
    lacuna_matmul_args args = layer->args;
    args.kernel = name;
    if (lacuna_matmul_workspace(rig->device, &args, &args.workspace_bytes) != LACUNA_OK) {
        assert_non_null(strstr(lacuna_last_error(), "it needs more"));
        return false;
    }
    struct buffer *workspace;
    assert_ok(lacuna_rig_bytes(rig, "the workspace", args.workspace_bytes, 0, NULL, &workspace));
    args.workspace = workspace->device.data;
    assert_ok(lacuna_matmul(rig->device, &args, rig->stream));
    assert_layer_is_right(rig, layer);
    return true;
}

/* The known-answer check */

static lacuna_status open_current(void *device, lacuna_stream stream)
{
    (void)stream;
    return lacuna_device_current(LACUNA_HIP, device);
}

static void assert_refused(lacuna_status status, lacuna_device *const *device, const char *type)
{
    assert_int_equal(status, LACUNA_DEVICE_ERROR);
    assert_null(*device);
    assert_non_null(strstr(lacuna_last_error(), "known-answer"));
    assert_non_null(strstr(lacuna_last_error(), type));
}

/* It must come first: main has opened the device with the checks waived. */
static void a_wrong_device_is_refused(void **state)
{
    static const char *const defects[][2] = {{"16", "in f16"}, {"8", "in e4m3"}};
    struct rig *rig = open_rig(state);
    lacuna_device *device;
    lacuna_device_waive_checks(false);
    for (size_t i = 0; i < LENGTH(defects); i++) {
        setenv("LACUNA_EMULATOR_DEFECT", defects[i][0], 1);
        assert_refused(lacuna_device_open("hip:0", &device), &device, defects[i][1]);
        assert_refused(lacuna_device_open("auto", &device), &device, defects[i][1]);
        assert_refused(open_current(&device, NULL), &device, defects[i][1]);
        assert_int_equal(lacuna_device_list(&device, 1), 1);
        assert_int_equal(lacuna_device_describe(device)->kind, LACUNA_CPU);
    }

    /* One that was opened without the check cannot multiply. */
    struct layer layer = bare_layer(rig, nth_variant(rig, 0), 20, 9, 40);
    assert_int_equal(lacuna_matmul(rig->device, &layer.args, rig->stream), LACUNA_DEVICE_ERROR);

    /* A right one passes, even while a stream is captured, and is not asked again. */
    lacuna_graph *graph;
    unsetenv("LACUNA_EMULATOR_DEFECT");
    assert_ok(lacuna_graph_record(rig->device, rig->stream, open_current, &device, &graph));
    lacuna_graph_destroy(graph);
    setenv("LACUNA_EMULATOR_DEFECT", "16", 1);
    assert_ok(lacuna_device_open("hip:0", &device));
    unsetenv("LACUNA_EMULATOR_DEFECT");
}

/* Tilings at the corners of what a name can ask for. The counts below share no factor, so every
 * combination comes in time. */
static void any_tiling_takes_any_operands(void **state)
{
    static const char *const tilings[] = {
        "16x16x1024-g4-s4-m1x1-k1",  "16x16x256-g1-s1-m1x1-k3",   "16x256x128-g2-s3-m1x1-k1",
        "256x16x128-g1-s2-m1x1-k1",  "32x16x512-g2-s2-m1x1-k9",   "32x64x256-g4-s3-m1x1-k1",
        "64x32x128-g1-s4-m1x1-k2",   "128x128x128-g4-s1-m1x1-k1", "256x256x128-g4-s2-m1x1-k1",
        "128x32x64-g2-s3-m1x1-k1",   "64x128x128-g2-s2-m1x1-k64", "256x256x128-g2-s1-m1x1-k1",
        "128x256x128-g2-s3-m1x1-k2",
    };
    static const int64_t depths[] = {1, 67, 256, 1024, 1025, 1036, 1403};
    static const int64_t sides[][2] = {{139, 83}, {1, 3}, {3, 1}, {32, 16}, {17, 263}};
    struct rig *rig = open_rig(state);
    size_t first = (size_t)setting("SEED", 0), ran = 0;
    size_t cases = (size_t)case_count("TILING_CASES", 60);
    for (size_t i = first; i < first + cases; i++) {
        const int64_t *side = sides[i % LENGTH(sides)];
        if (setting("VERBOSE", 0))
            print_message("case %zu\n", i);
        struct layer layer =
            bare_layer(rig, nth_variant(rig, i), side[0], side[1], depths[i % LENGTH(depths)]);
        ran += run_tiling(rig, &layer, tilings[i % LENGTH(tilings)]);
        lacuna_rig_free(rig, NULL);
    }
    assert_true(ran > cases / 3);
}

/* Grids */

static bool skips_large_grids;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
lacuna_status __real_lacuna_launch(const lacuna_kernel *, lacuna_grid, const void *, size_t,
                                   lacuna_stream);

lacuna_status __wrap_lacuna_launch(const lacuna_kernel *kernel, lacuna_grid grid, const void *args,
                                   size_t bytes, lacuna_stream stream)
{
    if (skips_large_grids && grid.x > 1000)
        return LACUNA_OK;
    return __real_lacuna_launch(kernel, grid, args, bytes, stream);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* D = 3 X, with more than 2^31 columns or batches. Only the last grid runs, which is small. */
static void assert_last_grid_is_right(struct rig *rig, bool batched)
{
    const int64_t length = (INT64_C(1) << 31) + 3;
    const int8_t tail[] = {2, -3, 4}, wanted[] = {6, -9, 12},
                 compressed[] = {3, 0, 0, 0, (int8_t)0xEC};
    struct buffer *w;
    void *memory;
    assert_ok(lacuna_rig_bytes(rig, "w", sizeof compressed, 0, compressed, &w));
    assert_ok(lacuna_alloc(rig->device, 2 * (size_t)length, &memory));
    lacuna_matrix x = {.data = memory,
                       .type = LACUNA_I8,
                       .rows = 1,
                       .cols = batched ? 1 : length,
                       .batches = batched ? length : 1,
                       .batch_stride = batched};
    lacuna_matmul_args args = {.w = {.data = w->device.data,
                                     .bytes = sizeof compressed,
                                     .type = LACUNA_I8,
                                     .layout = LACUNA_LAYOUT_PORTABLE,
                                     .rows = 1,
                                     .cols = 1},
                               .x = x,
                               .d = x};
    char *x_end = args.d.data = (char *)memory + length, got[sizeof wanted];
    assert_ok(lacuna_upload(rig->device, x_end - sizeof tail, tail, sizeof tail, rig->stream));
    skips_large_grids = true;
    assert_ok(lacuna_matmul(rig->device, &args, rig->stream));
    skips_large_grids = false;
    assert_ok(
        lacuna_download(rig->device, got, x_end + length - sizeof got, sizeof got, rig->stream));
    assert_ok(lacuna_free(rig->device, memory));
    assert_memory_equal(got, wanted, sizeof got);
}

static void grids_reach_beyond_31_bits(void **state)
{
    struct rig *rig = open_rig(state);
    assert_last_grid_is_right(rig, false);
    assert_last_grid_is_right(rig, true);
}

/* The listed tilings */

/* Enough stages for a whole round of the longest loop. */
static struct counts count_main_loop(struct rig *rig, struct variant v, const char *tiling,
                                     long depth)
{
    struct layer layer = bare_layer(rig, v, 32, 32, 4 * depth / (int64_t)lacuna_type_bytes(v.type));
    assert_true(run_tiling(rig, &layer, tiling));
    struct counts counts = lacuna_emu_main_loop();
    if (setting("VERBOSE", 0))
        print_message("%s, %s, S along %c, X along %c: %.1f bytes a clock\n", tiling,
                      lacuna_type_name(v.type), v.s_columns ? 'f' : 'k', v.x_rows ? 'n' : 'k',
                      counts.lds_bytes_a_clock);
    assert_true(counts.lds_bytes_a_clock > 0);
    return counts;
}

/* Every wave has sums to store, the last ones at an edge, after plain stages and a ragged one. */
static void assert_tile_is_right(struct rig *rig, struct variant v, const char *tiling, long rows,
                                 long cols, long depth)
{
    int64_t k = (3 * depth + 22) / (int64_t)lacuna_type_bytes(v.type);
    struct layer layer = bare_layer(rig, v, rows - 3, cols - 5, k);
    assert_true(run_tiling(rig, &layer, tiling));
}

/* All that the library would choose among. The large ones must also leave the LDS room, and have
 * ways of their own through the main loop and the epilogue. */
static void tilings_spare_the_lds(void **state)
{
    struct rig *rig = open_rig(state);
    for (size_t i = 0; i < VARIANTS; i++) {
        struct variant v = nth_variant(rig, i);
        struct layer layer = bare_layer(rig, v, 256, 256, 256);
        lacuna_choice choices[32];
        size_t count, large = 0;
        assert_ok(
            lacuna_matmul_choices(rig->device, &layer.args, choices, LENGTH(choices), &count));
        for (const lacuna_choice *c = choices; c < choices + count; c++) {
            char *tiling = strchr(c->name, '-') + 1, *rest;
            long rows = strtol(tiling, &rest, 10), cols = strtol(rest + 1, &rest, 10);
            long depth = strtol(rest + 1, NULL, 10);
            struct counts counts = count_main_loop(rig, v, tiling, depth);
            assert_int_equal(counts.bank_conflicts, 0);
            if (rows * cols < 256L * 128)
                continue;
            assert_true(counts.lds_bytes_a_clock < 96);
            assert_tile_is_right(rig, v, tiling, rows, cols, depth);
            large++;
        }
        assert_int_equal(large, generation_of(rig) < 1200 ? 2 : 1);
        lacuna_rig_free(rig, NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(a_wrong_device_is_refused),
        DEVICE_TEST(any_tiling_takes_any_operands),
        DEVICE_TEST(grids_reach_beyond_31_bits),
        DEVICE_TEST(tilings_spare_the_lds),
    };
    lacuna_device_waive_checks(true);
    return run_on_devices(tests, LENGTH(tests));
}
