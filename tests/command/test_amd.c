/* The command on the AMD emulator. The arguments are the command and the stand-in runtime. */
#include "shell.h"

#include <stdlib.h>

/* Finding the runtime by ROCM_PATH is part of the test. */
#define ON(arch) \
    "ROCM_PATH=$PWD/rocm LACUNA_DEVICE=hip:0 LACUNA_EMULATOR_ARCH=" arch " \"$LACUNA\" "

static const char *const archs[] = {"gfx942", "gfx950", "gfx1200", "gfx1201"};

static void install_runtime(void)
{
    assert_runs("mkdir -p rocm/lib && ln -s \"$RUNTIME\" rocm/lib/libamdhip64.so.6");
}

/* Types are named in the device's own dialect. */
static void selftest_keeps_to_its_types(void **state)
{
    (void)state;
    install_runtime();
    assert_runs(ON("gfx942") "selftest --type bf16,e5m2fnuz --cases 64 --max-size 20 --verbose "
                             "--op prune,matmul >runs");
    assert_runs("grep -o -e '; x [a-z0-9]*' -e '^  [a-z0-9]* [0-9]*x' runs | "
                "sed 's/^; x //; s/^  //; s/ .*//' | sort -u | xargs");
    assert_string_equal(output, "bf16 e5m2fnuz\n");
}

static void selftest_and_bench_pass(void **state)
{
    (void)state;
    install_runtime();
    for (size_t i = 0; i < sizeof archs / sizeof *archs; i++) {
        assert_says(0, i < 2 ? "cdna" : "rdna", ON("%s") "selftest --cases 24 --max-size 100",
                    archs[i]);
        assert_runs(ON("%s") "bench --type %s -m 64 -k 128 -n 16 --rounds 1 --round-ms 1 --json",
                    archs[i], i % 2 ? "i8" : "bf16");
        assert_int_equal(cJSON_GetArraySize(results), 1);
        const cJSON *line = results->child;
        assert_string_equal(cJSON_GetStringValue(cJSON_GetObjectItem(line, "device")), "hip:0");
        assert_true(cJSON_IsTrue(cJSON_GetObjectItem(line, "ok")));
        assert_true(cJSON_GetNumberValue(cJSON_GetObjectItem(line, "us")) > 0);
    }
}

static void info_says_why_a_gpu_is_passed_over(void **state)
{
    (void)state;
    install_runtime();
    assert_says(0, "e4m3fnuz", ON("gfx942") "info");
    assert_says(0, "is gfx90a, and sparse",
                "ROCM_PATH=$PWD/rocm LACUNA_EMULATOR_ARCH=gfx90a "
                "CUDA_VISIBLE_DEVICES= \"$LACUNA\" info");
    assert_says(1, "runtime sees no GPU", ON("") "info --device hip:0 2>&1");
    assert_says(1, "runtime sees no GPU", ON("") "selftest 2>&1");
}

#define DEFECTIVE(bits) "LACUNA_EMULATOR_DEFECT=" #bits " " ON("gfx950")

static void a_wrong_gpu_does_not_open(void **state)
{
    (void)state;
    static const char cause[] = "cannot open hip:0: AMD emulator (gfx950) failed its known-answer";
    install_runtime();
    assert_says(1, cause, DEFECTIVE(8) "info --device hip:0 2>&1");
    assert_says(0, cause, DEFECTIVE(8) "info");
    assert_says(1, cause,
                "CUDA_VISIBLE_DEVICES= " DEFECTIVE(
                    8) "bench --device auto --type f16 -m 64 -k 64 -n 16 2>&1");
}

static void selftest_reports_on_a_wrong_gpu(void **state)
{
    (void)state;
    install_runtime();
    assert_says(1, "FAILED opening hip:0",
                DEFECTIVE(8) "selftest --type f16 --cases 16 --max-size 20");
    assert_holds(output, " on hip:0: AMD emulator, gfx950, 4 processors\n");
    assert_holds(output, "cdna");
    assert_holds(output, " passed, 1 failed\n");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    export_program("LACUNA", argv[1]);
    export_program("RUNTIME", argv[2]);
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(selftest_and_bench_pass),
        FOLDER_TEST(selftest_keeps_to_its_types),
        FOLDER_TEST(a_wrong_gpu_does_not_open),
        FOLDER_TEST(selftest_reports_on_a_wrong_gpu),
        FOLDER_TEST(info_says_why_a_gpu_is_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
