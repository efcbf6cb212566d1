/* Each way of loading X, under NVIDIA tilings at the corners of what a name can ask for. Most are
 * not among a family's choices, so the properties never run them. LACUNA_TEST_TILING_CASES=7590
 * runs every combination. */
#include "support.h"

#include <stdio.h>
#include <string.h>

static const char *const tilings[] = {
    "general-64x16x128-g1-s2-m1x1-k1",   "hopper-64x16x512-g1-s4-m1x1-k1",
    "general-64x16x1024-g4-s3-m1x1-k1",  "hopper-64x16x256-g1-s7-m1x1-k1",
    "general-64x32x512-g4-s2-m1x1-k3",   "hopper-128x32x256-g2-s4-m1x1-k2",
    "general-64x64x128-g1-s7-m1x1-k1",   "hopper-64x32x128-g1-s9-m1x1-k1",
    "general-64x128x256-g4-s2-m1x1-k1",  "hopper-128x32x512-g1-s2-m1x1-k1",
    "general-64x256x128-g4-s3-m1x1-k2",  "hopper-64x64x256-g1-s3-m1x1-k4",
    "general-128x16x256-g2-s5-m1x1-k16", "hopper-64x64x128-g2-s5-m1x1-k1-t2",
    "general-128x128x128-g2-s3-m1x1-k1", "hopper-256x128x128-g2-s5-m1x1-k1",
    "general-128x256x128-g2-s2-m1x1-k1", "hopper-64x128x512-g1-s2-m1x1-k1",
    "general-256x32x256-g2-s2-m1x1-k1",  "hopper-128x128x128-g2-s3-m1x1-k1-t2",
    "general-256x128x128-g2-s4-m1x1-k1", "hopper-64x32x256-g2-s4-m1x1-k1-t2",
    "hopper-128x64x128-g2-s4-m1x1-k1",
};

static const lacuna_type types[] = {LACUNA_F16, LACUNA_I8, LACUNA_E4M3};

/* No size is a whole tile, and X's last byte is at the end of its memory. */
static struct layer ragged_layer(struct rig *rig, lacuna_type type, lacuna_order order,
                                 int alignment, int64_t k)
{
    lacuna_type d_type = type == LACUNA_I8 ? LACUNA_I32 : LACUNA_F32;
    struct layer layer = make_layer(rig, (struct layer_shape){type, d_type, 139, 83, k, 1});
    int element = (int)lacuna_type_bytes(type), offset = alignment < element ? element : alignment;
    lacuna_matrix x = {.type = type, .order = order, .rows = k, .cols = 83};
    int64_t line_bytes = (order == LACUNA_ROW_MAJOR ? x.cols : x.rows) * element;
    x.ld = ((line_bytes + 31) / 32 * 32 + offset) / element;

    struct random random = random_from((uint64_t)k, 0);
    rig->bare_ends = true;
    assert_ok(lacuna_rig_matrix(rig, "x", (struct placement){x, offset}, &layer.x));
    rig->bare_ends = false;
    lacuna_fill_random(&random, &layer.x->before, FLAVOUR_EXACT, 3);
    assert_ok(lacuna_rig_upload(rig, layer.x));
    layer.args.x = layer.x->device;
    return layer;
}

/* Returns false if the device lacks the family or the room, or k is too short. */
static bool multiply(struct rig *rig, lacuna_matmul_args *args, const char *tiling)
{
    args->kernel = tiling;
    size_t bytes;
    if (lacuna_matmul_workspace(rig->device, args, &bytes) != LACUNA_OK) {
        const char *why = lacuna_last_error();
        if (!strstr(why, "it needs more") && !strstr(why, "sm_90 alone") &&
            !strstr(why, "k is too short"))
            fail_msg("%s", why);
        return false;
    }
    if (bytes) {
        struct buffer *workspace;
        assert_ok(lacuna_rig_bytes(rig, "the workspace", bytes, 0, NULL, &workspace));
        args->workspace = workspace->device.data;
        args->workspace_bytes = bytes;
    }
    if (setting("VERBOSE", 0))
        printf("%s\n", tiling);
    assert_ok(lacuna_matmul(rig->device, args, rig->stream));
    return true;
}

/* Other chips lack the Hopper family, and some also fp8 or the room for large tiles. */
static size_t least_runs(const struct rig *rig, size_t cases)
{
    return lacuna_device_describe(rig->device)->generation == 90 ? cases * 2 / 3 : cases / 6;
}

static bool run_case(struct rig *rig, size_t index)
{
    static const int alignments[] = {16, 8, 4, 2, 1};
    static const int64_t depths[] = {1, 67, 300, 450, 896, 1024, 1025, 1026, 1027, 1400, 2203};
    lacuna_type type = types[index % LENGTH(types)];
    if (type == LACUNA_E4M3 && lacuna_device_describe(rig->device)->generation < 89)
        return false;

    /* These lengths share no factor, so every combination comes in time. */
    struct layer layer =
        ragged_layer(rig, type, index % 2 ? LACUNA_ROW_MAJOR : LACUNA_COLUMN_MAJOR,
                     alignments[index % LENGTH(alignments)], depths[index % LENGTH(depths)]);
    if (!multiply(rig, &layer.args, tilings[index % LENGTH(tilings)]))
        return false;
    assert_layer_is_right(rig, &layer);
    return true;
}

static void any_tiling_takes_any_x(void **state)
{
    struct rig *rig = open_rig(state);
    if (!is_nvidia(rig))
        skip();
    size_t first = (size_t)setting("SEED", 0), cases = (size_t)case_count("TILING_CASES", 120),
           ran = 0;
    for (size_t index = first; index < first + cases; index++) {
        ran += run_case(rig, index);
        lacuna_rig_free(rig, NULL);
    }
    assert_true(ran > least_runs(rig, cases));
}

/* The bias passes through the room of D's chunk, which is then at its least, while C's is in use.
 */
static void a_bias_spares_a_wider_c(void **state)
{
    struct rig *rig = open_rig(state);
    if (!is_nvidia(rig))
        skip();
    static const float beta = 1;
    size_t ran = 0;
    for (size_t i = 0; i < LENGTH(tilings); i++) {
        struct layer layer =
            make_layer(rig, (struct layer_shape){LACUNA_I8, LACUNA_I8, 272, 16, 16, 1});
        struct buffer *c =
            input_matrix(rig, (lacuna_matrix){.type = LACUNA_I32, .rows = 272, .cols = 16});
        struct buffer *bias =
            input_matrix(rig, (lacuna_matrix){.type = LACUNA_F32, .rows = 1, .cols = 272});
        lacuna_matmul_args args = layer.args;
        args.beta = &beta;
        args.c = c->device;
        args.bias = (lacuna_vector){.data = bias->device.data, .type = LACUNA_F32};
        if (multiply(rig, &args, tilings[i])) {
            assert_ok(lacuna_rig_fetch_output(rig, layer.d));
            args.x = layer.x->before;
            args.c = c->before;
            args.bias.data = bias->before.data;
            args.d = layer.d->after;
            assert_matches_reference(rig, &args, &layer.w->before);
            ran++;
        }
        lacuna_rig_free(rig, NULL);
    }
    assert_true(ran > least_runs(rig, LENGTH(tilings)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {DEVICE_TEST(any_tiling_takes_any_x),
                                       DEVICE_TEST(a_bias_spares_a_wider_c)};
    return run_on_devices(tests, LENGTH(tests));
}
