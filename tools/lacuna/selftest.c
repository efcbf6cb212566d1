/* `lacuna selftest`: the property tests, for a machine that has no build tree. */
#include "command.h"
#include "verify.h"

#include <lacuna/kernel.h>
#include <lacuna/version.h>

#include <inttypes.h>
#include <stdlib.h>

struct selftest_settings {
    const char *device, *kernel;
    struct list ops, types;
    int64_t seed, cases, seconds, max_size, threads;
    bool verbose;
};

static const char *const names[] = {"prune",      "check",  "compress", "convert",
                                    "decompress", "matmul", NULL};
static const struct property *const properties[] = {
    &lacuna_prune_property,   &lacuna_check_property,      &lacuna_compress_property,
    &lacuna_convert_property, &lacuna_decompress_property, &lacuna_matmul_property,
};

#define SETTINGS struct selftest_settings

/* clang-format off */
static const struct option_spec options[] = {
    {"device", "D", "cpu, cuda:N, hip:N or auto (default: $LACUNA_DEVICE, else all)", SETS(TEXT, device)},
    {"op", "OP,...", "What to test (default: all)", WORD(ops, names), .is_list = true},
    {"type", "T,...", "Draw only weights of these types (default: all)", SETS(TYPE, types), .is_list = true},
    {"cases", "C", "How many cases for each op (default: 200)", NUMBER(cases, 1, INT32_MAX)},
    {"seed", "S", "The first case's seed (default: 0)", NUMBER(seed, 0, INT64_MAX / 2)},
    {"seconds", "T", "Start no case of an op after T seconds", NUMBER(seconds, 1, INT32_MAX)},
    {"max-size", "E", "Keep every dimension to E or less", NUMBER(max_size, 1, INT32_MAX)},
    {"kernel", "TEXT", "Run only the matmul kernels whose names hold TEXT", SETS(TEXT, kernel)},
    {"threads", "T", "Cases at a time (default: one a core for a GPU)", NUMBER(threads, 1, 64)},
    {"verbose", "", "Name each run before it starts", FLAG(verbose)},
    {0},
};
/* clang-format on */

/* A device that fails the checks of opening is tested all the same: its report matters most. */
static bool introduce(lacuna_device *device)
{
    const lacuna_device_info *info = lacuna_device_describe(device);
    printf("Lacuna " LACUNA_VERSION " on %s: %s, %s, %d processors\n", info->name, info->product,
           info->arch, info->processors);
    lacuna_device_waive_checks(false);
    lacuna_status status = lacuna_device_run_checks(device);
    lacuna_device_waive_checks(true);
    if (status != LACUNA_OK)
        printf("FAILED opening %s: %s\n", info->name, lacuna_last_error());
    return status == LACUNA_OK;
}

static void test_device(const struct selftest_settings *s, lacuna_device *device,
                        struct tally *total)
{
    struct campaign campaign = {
        .device = device,
        .first_seed = s->seed,
        .cases = s->cases,
        .seconds = (double)s->seconds,
        .max_size = s->max_size,
        .threads = (int)s->threads,
        .kernel = s->kernel,
        .verbose = s->verbose,
        .report = stdout,
    };
    for (int i = 0; i < s->types.count; i++)
        campaign.types |= UINT32_C(1) << s->types.at[i];
    total->failed_runs += !introduce(device);
    for (size_t i = 0; names[i]; i++) {
        if (s->ops.count && !list_holds(&s->ops, (int64_t)i))
            continue;
        struct tally tally = lacuna_verify(&campaign, properties[i]);
        total->passed_runs += tally.passed_runs;
        total->failed_runs += tally.failed_runs;
    }
}

static int run(int argc, char **argv)
{
    const char *named = getenv("LACUNA_DEVICE");
    struct selftest_settings settings = {.device = named && *named ? named : NULL, .cases = 200};
    if (lacuna_options_parse(&lacuna_selftest_command, argc, argv, &settings, NULL, 0) != LACUNA_OK)
        return lacuna_complain(EXIT_USAGE);
    if (list_holds(&settings.types, LACUNA_I32))
        return lacuna_exit_status(INVALID("--type takes types of weights, and i32 is not one"));
    lacuna_device *devices[DEVICES_MAX];
    size_t count;
    lacuna_device_waive_checks(true);
    if (lacuna_devices_named(settings.device, devices, &count) != LACUNA_OK)
        return lacuna_complain(EXIT_FAILURE);

    struct tally total = {0};
    for (size_t i = 0; i < count; i++)
        test_device(&settings, devices[i], &total);
    printf("%" PRId64 " passed, %" PRId64 " failed\n", total.passed_runs, total.failed_runs);
    return total.failed_runs || !total.passed_runs ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command lacuna_selftest_command = {
    .name = "selftest",
    .operands = "",
    .summary = "Compare every operation with a plain reference, on seeded random cases",
    .examples = "  lacuna selftest\n"
                "  lacuna selftest --type f16,bf16\n"
                "  lacuna selftest --device cuda:0 --op matmul --seed 1234 --cases 1\n",
    .options = options,
    .run = run,
};
