/* These kernels are proven on emulators alone, so a device must first get a known answer right with
 * each shape of matrix instruction: that of the 16-bit types, and that of the 8-bit ones. */
#include "family.h"
#include "layout.h"

#include <stdlib.h>
#include <string.h>

/* Several tiles each way, with edges, and stages both plain and ragged. */
enum { ROWS = 72, COLS = 40, DEPTH = 296, GROUPS = DEPTH / 4 };
static const struct tiling tiling = {64, 32, 128, 2, 2, 1, 1, 1, 1};

struct exam {
    uint8_t s[ROWS * DEPTH * 9 / 8], x[DEPTH * COLS * 2];
    float d[COLS][ROWS];
};

struct format {
    lacuna_type type;
    int fraction_bits, bias;
};

static uint32_t draw(uint32_t *state)
{
    *state = *state * 1664525 + 1013904223;
    return *state >> 16;
}

/* Stores a small power of two with either sign, and returns it. */
static int8_t draw_element(uint32_t *state, struct format format, uint8_t *elements, int index)
{
    int bytes = bytes_of(format.type);
    uint32_t exponent = draw(state) % 3, negative = draw(state) % 2;
    uint32_t bits = negative << (8 * bytes - 1) | (format.bias + exponent) << format.fraction_bits;
    memcpy(elements + (ptrdiff_t)index * bytes, &bits, (size_t)bytes);
    return (int8_t)((negative ? -1 : 1) * (1 << exponent));
}

/* Fills in the operands, and the answer. */
static void set_exam(struct exam *e, struct format format, int64_t codes_offset)
{
    static const uint8_t codes[] = {0x4, 0x8, 0xC, 0x9, 0xD, 0xE};
    uint32_t state = 1;
    int8_t x[COLS][DEPTH];
    memset(e, 0, sizeof *e);
    for (int i = 0; i < COLS * DEPTH; i++)
        x[i / DEPTH][i % DEPTH] = draw_element(&state, format, e->x, i);
    for (int group = 0; group < ROWS * GROUPS; group++) {
        int code = codes[draw(&state) % COUNT_OF(codes)];
        e->s[codes_offset + group / 2] |= code << group % 2 * 4;
        for (int kept = 0; kept < 2; kept++) {
            int8_t value = draw_element(&state, format, e->s, 2 * group + kept);
            int k = group % GROUPS * 4 + (code >> 2 * kept & 3);
            for (int col = 0; col < COLS; col++)
                e->d[col][group / GROUPS] += (float)(value * x[col][k]);
        }
    }
}

struct sitting {
    lacuna_device *device;
    struct exam given, got, *on_device;
};

static lacuna_status multiply(struct queue queue, const struct problem *p)
{
    const lacuna_device_info *info = lacuna_device_describe(queue.device);
    struct plan plan = {
        .family = family_for(info->generation),
        .key = {.generation = info->generation,
                .shared_limit = (int)info->shared_bytes,
                .type = p->s.type,
                .x_alignment = 1,
                .epilogue = lacuna_epilogue_key(p),
                .tiling = tiling},
    };
    lacuna_kernel_spec specs[2];
    plan.family->describe(&plan.key, specs);
    LACUNA_TRY(lacuna_kernel_get(queue.device, &specs[0], &plan.kernels[0]));
    return plan.family->launch(queue, &plan, p);
}

static lacuna_status sit(struct sitting *s, struct format format, lacuna_stream stream)
{
    struct exam *there = s->on_device, *given = &s->given, *got = &s->got;
    struct problem p = {
        .f = ROWS,
        .n = COLS,
        .k = DEPTH,
        .batches = 1,
        .s = {(char *)there->s, format.type, LACUNA_LAYOUT_PORTABLE, {ROWS, DEPTH, 1}},
        .x = {(char *)there->x, format.type, true, DEPTH, 0},
        .d = {(char *)there->d, LACUNA_F32, true, ROWS, 0},
        .epilogue.alpha = 1,
    };
    set_exam(given, format, portable_geometry(&p.s).codes_offset);
    LACUNA_TRY(lacuna_upload(s->device, there, given, offsetof(struct exam, d), stream));
    LACUNA_TRY(lacuna_fill(s->device, there->d, 0xFF, sizeof there->d, stream));
    LACUNA_TRY(multiply((struct queue){s->device, stream}, &p));
    LACUNA_TRY(lacuna_download(s->device, got->d, there->d, sizeof got->d, stream));

    const lacuna_device_info *info = lacuna_device_describe(s->device);
    for (int i = 0; i < COLS * ROWS; i++) {
        int row = i % ROWS, col = i / ROWS;
        if (got->d[col][row] != given->d[col][row])
            return lacuna_fail(
                LACUNA_DEVICE_ERROR,
                "%s (%s) failed its known-answer check: a matmul in %s gave %g for %g "
                "at row %d, column %d. Please report what `lacuna selftest` prints",
                info->product, info->arch, lacuna_type_name(format.type), got->d[col][row],
                given->d[col][row], row, col);
    }
    return LACUNA_OK;
}

static lacuna_status sit_both(void *context, lacuna_stream stream)
{
    struct sitting *s = context;
    bool fnuz = lacuna_device_describe(s->device)->generation == 942;
    const struct format f16 = {LACUNA_F16, 10, 15};
    const struct format e4m3 = {fnuz ? LACUNA_E4M3_FNUZ : LACUNA_E4M3, 3, fnuz ? 8 : 7};
    LACUNA_TRY(lacuna_alloc(s->device, sizeof *s->on_device, (void **)&s->on_device));
    LACUNA_TRY(sit(s, f16, stream));
    return sit(s, e4m3, stream);
}

static lacuna_status free_exam(void *context, lacuna_stream stream)
{
    (void)stream;
    struct sitting *s = context;
    return lacuna_free(s->device, s->on_device);
}

lacuna_status lacuna_amd_check_known_answers(lacuna_device *device)
{
    struct sitting *s = calloc(1, sizeof *s);
    if (!s)
        return lacuna_fail(LACUNA_OUT_OF_MEMORY, "no host memory for the known-answer check");
    s->device = device;
    lacuna_status status = lacuna_run_aside(device, sit_both, s);

    /* Freeing waits for the whole device, so it is done only where the check may be repeated. */
    if (status != LACUNA_OK && s->on_device)
        lacuna_run_aside(device, free_exam, s);
    free(s);
    return status;
}
