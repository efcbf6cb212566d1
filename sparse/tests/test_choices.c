/* Choosing a kernel: the list, names, and the search. */
#include "layout.h"
#include "support.h"

#include <math.h>
#include <string.h>

static struct layer usual_layer(struct rig *rig, lacuna_type type, lacuna_type d_type)
{
    return make_layer(rig, (struct layer_shape){type, d_type, affordable(192), affordable(40),
                                                affordable(512), 1});
}

struct choices {
    lacuna_choice list[256];
    size_t count;
};

static void list_choices(struct rig *rig, const lacuna_matmul_args *args, struct choices *c)
{
    assert_ok(lacuna_matmul_choices(rig->device, args, c->list, LENGTH(c->list), &c->count));
    assert_true(c->count > 0);
}

static void queries_need_no_memory(void **state)
{
    struct rig *rig = open_rig(state);
    struct layer layer = usual_layer(rig, LACUNA_F16, LACUNA_F16);
    lacuna_matmul_args bare = layer.args;
    bare.w.data = bare.x.data = bare.d.data = NULL;
    bare.w.bytes = 0;
    bare.w.layout = LACUNA_LAYOUT_FASTEST;

    struct choices real, asked;
    list_choices(rig, &layer.args, &real);
    list_choices(rig, &bare, &asked);
    assert_int_equal(asked.count, real.count);
    for (size_t i = 0; i < real.count; i++) {
        assert_string_equal(asked.list[i].name, real.list[i].name);
        assert_int_equal(real.list[i].workspace_bytes, 0);
    }

    size_t bytes, count = 1;
    assert_ok(lacuna_matmul_workspace(rig->device, &bare, &bytes));
    bare.workspace_bytes = SIZE_MAX;
    list_choices(rig, &bare, &asked);
    assert_int_equal(asked.list[0].workspace_bytes, bytes);
    assert_ok(lacuna_matmul_choices(rig->device, &bare, NULL, 0, &count));
    assert_int_equal(count, 0);
}

/* Shapes with no memory: 4096 rows of f16 weights. */
static lacuna_choice first_choice(struct rig *rig, int64_t k, int64_t n)
{
    lacuna_matmul_args args = {
        .w = {.type = LACUNA_F16, .rows = 4096, .cols = k},
        .x = {.type = LACUNA_F16, .order = LACUNA_COLUMN_MAJOR, .rows = k, .cols = n, .ld = 4096},
        .d = {.type = LACUNA_F16, .rows = 4096, .cols = n},
    };
    struct choices c;
    list_choices(rig, &args, &c);
    return c.list[0];
}

static void the_model_holds_at_a_padded_and_at_a_short_k(void **state)
{
    struct rig *rig = open_rig(state);
    if (!is_nvidia(rig) || lacuna_device_describe(rig->device)->generation != 90)
        skip();
    double whole = first_choice(rig, 4096, 4096).seconds;
    assert_true(fabs(first_choice(rig, 4095, 4096).seconds / whole - 1) < 0.02);

    /* Each tile has a cost of its own, so a wide D is not cut into the narrowest. */
    assert_null(strstr(first_choice(rig, 16, 4096).name, "x16x"));
}

static void a_name_stands_for_one_choice(void **state)
{
    struct rig *rig = open_rig(state);
    struct layer layer = usual_layer(rig, LACUNA_F16, LACUNA_F16);
    struct choices all, named;
    list_choices(rig, &layer.args, &all);
    for (size_t i = 0; i < all.count; i++) {
        for (size_t j = 0; j < i; j++)
            assert_string_not_equal(all.list[i].name, all.list[j].name);
        layer.args.kernel = all.list[i].name;
        list_choices(rig, &layer.args, &named);
        assert_int_equal(named.count, 1);
        assert_string_equal(named.list[0].name, all.list[i].name);
    }
    layer.args.kernel = "no-such-kernel";
    assert_int_not_equal(lacuna_matmul(rig->device, &layer.args, rig->stream), LACUNA_OK);
    assert_non_null(strstr(lacuna_last_error(), "no-such-kernel"));
    assert_ok(lacuna_rig_check_input(rig, layer.d));
}

static void the_search_applies_an_update_once(void **state)
{
    struct rig *rig = open_rig(state);
    struct layer layer = usual_layer(rig, LACUNA_F16, LACUNA_F32);
    layer.d = input_matrix(rig, layer.d->device);
    layer.args.c = layer.args.d = layer.d->device;
    struct choices all;
    list_choices(rig, &layer.args, &all);
    if (setting("MAX_SIZE", 0))
        layer.args.kernel = all.list[0].name;

    lacuna_choice best;
    assert_ok(lacuna_matmul_search(rig->device, &layer.args, &best, NULL));
    assert_layer_is_right(rig, &layer);
    assert_true(best.seconds > 0 && isfinite(best.seconds));
    size_t listed = 0;
    for (size_t i = 0; i < all.count; i++)
        listed += strcmp(all.list[i].name, best.name) == 0;
    assert_int_equal(listed, 1);

    layer.args.kernel = best.name;
    assert_ok(lacuna_rig_upload(rig, layer.d));
    assert_ok(lacuna_matmul(rig->device, &layer.args, rig->stream));
    assert_layer_is_right(rig, &layer);
}

static void an_empty_matmul_has_one_choice(void **state)
{
    struct rig *rig = open_rig(state);
    struct layer layer = make_layer(rig, (struct layer_shape){LACUNA_F16, LACUNA_F16, 8, 0, 8, 1});
    lacuna_choice best;
    assert_ok(lacuna_matmul_search(rig->device, &layer.args, &best, rig->stream));
    assert_string_equal(best.name, "empty");
}

static void complement_codes(struct rig *rig, const lacuna_sparse *w)
{
    struct compressed s = {w->data, w->type, w->layout, {w->rows, w->cols, 1}};
    uint8_t *bytes = test_malloc(w->bytes);
    assert_ok(lacuna_download(rig->device, bytes, w->data, w->bytes, rig->stream));
    for (size_t i = (size_t)nvidia_geometry(&s).codes_offset; i < w->bytes; i++)
        bytes[i] ^= 0xFF;
    assert_ok(lacuna_upload(rig->device, w->data, bytes, w->bytes, rig->stream));
    test_free(bytes);
}

static void assert_poisons_and_tells(struct rig *rig, const struct layer *layer, double poison)
{
    const lacuna_matrix *d = &layer->d->after;
    complement_codes(rig, &layer->args.w);
    assert_ok(lacuna_fill(rig->device, layer->args.d.data, 0, layer->d->bytes, rig->stream));
    assert_ok(lacuna_matmul(rig->device, &layer->args, rig->stream));
    assert_ok(lacuna_rig_fetch_output(rig, layer->d));
    FOR_BLOCKS (at, d, 1, 1)
        assert_true(isnan(poison) ? isnan(value_at(d, at)) : value_at(d, at) == poison);

    complement_codes(rig, &layer->args.w);
    assert_int_equal(lacuna_matmul(rig->device, &layer->args, rig->stream), LACUNA_BAD_DATA);
    assert_ok(lacuna_matmul(rig->device, &layer->args, rig->stream));
    assert_layer_is_right(rig, layer);
}

/* ReLU would turn a NaN sum into a plausible 0. */
static void every_family_refuses_another_librarys_codes(void **state)
{
    static const struct {
        lacuna_type type, d_type;
        lacuna_activation activation;
        double poison;
    } kinds[] = {{LACUNA_F16, LACUNA_F16, LACUNA_IDENTITY, NAN},
                 {LACUNA_BF16, LACUNA_F32, LACUNA_RELU, NAN},
                 {LACUNA_I8, LACUNA_I32, LACUNA_IDENTITY, INT32_MIN},
                 {LACUNA_I8, LACUNA_I8, LACUNA_RELU, INT8_MIN}};
    struct rig *rig = open_rig(state);
    if (!is_nvidia(rig))
        skip();
    for (size_t kind = 0; kind < LENGTH(kinds); kind++) {
        struct layer layer = usual_layer(rig, kinds[kind].type, kinds[kind].d_type);
        struct choices all;
        layer.args.activation = kinds[kind].activation;
        list_choices(rig, &layer.args, &all);
        for (size_t i = 0; i < all.count; i++) {
            size_t first = 0, family = strcspn(all.list[i].name, "-");
            while (strncmp(all.list[first].name, all.list[i].name, family) != 0)
                first++;
            layer.args.kernel = all.list[i].name;
            if (first == i)
                assert_poisons_and_tells(rig, &layer, kinds[kind].poison);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(queries_need_no_memory),
        DEVICE_TEST(the_model_holds_at_a_padded_and_at_a_short_k),
        DEVICE_TEST(a_name_stands_for_one_choice),
        DEVICE_TEST(the_search_applies_an_update_once),
        DEVICE_TEST(an_empty_matmul_has_one_choice),
        DEVICE_TEST(every_family_refuses_another_librarys_codes),
    };
    return run_on_devices(tests, LENGTH(tests));
}
