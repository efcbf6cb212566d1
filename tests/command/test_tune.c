/* `lacuna tune`, its tables, and `lacuna info` with a shape. The arguments are the command, the
 * faulty one, and the emulated CUDA driver. */
#include "shell.h"
#include "text.h"

#include <lacuna/config.h>
#include <lacuna/tuning.h>

#include <stdlib.h>

#define CPU_CASE " --device cpu --type f32 -m 64 -k 64 -n 32 "
#define ON_GPU "LD_LIBRARY_PATH=$(dirname \"$DRIVER\"):$LD_LIBRARY_PATH LACUNA_DEVICE=cuda:0 "
#define GPU_CASE " --type bf16 -m 64 -k 256 -n 16 "
#define SHAPE "'type': 'bf16', 'out': 'bf16', 'm': 64, 'k': 256, 'n': 16, 'd_order': 'row'"
#define TABLE(entries) "{'lacuna_tuning': 1, 'entries': [" entries "]}"
#define KERNEL "hopper-128x64x256-g2-s6-m1x1-k1"

/* Writes t.json, with " for each '. */
static void write_table(const char *text)
{
    FILE *file = fopen("t.json", "w");
    assert_non_null(file);
    for (; *text; text++)
        fputc(*text == '\'' ? '"' : *text, file);
    assert_int_equal(fclose(file), 0);
}

static size_t count_entries(void)
{
    lacuna_tuning *table;
    if (lacuna_tuning_read("t.json", &table) != LACUNA_OK)
        fail_msg("%s", lacuna_last_error());
    size_t count = lacuna_tuning_count(table);
    lacuna_tuning_free(table);
    return count;
}

static void assert_refused(const char *cause)
{
    lacuna_tuning *table;
    assert_int_equal(lacuna_tuning_read("t.json", &table), LACUNA_BAD_DATA);
    assert_holds(lacuna_last_error(), "t.json: ");
    assert_holds(lacuna_last_error(), cause);
}

static void bad_tables_are_refused_with_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "not valid JSON"},
        {"{'lacuna_tuning': 1, 'entries': [{'m': 6", "line 1, column"},
        {"[[[[[[[[[[[[[[[[[[[[", "nested"},
        {"[1]", "not a tuning table"},
        {"{'lacuna_tuning': 2, 'other': 0}", "its version is 2"},
        {"{'lacuna_tuning': 1}", "\"entries\" is missing"},
        {TABLE("3"), "entry 1: expected an object"},
        {TABLE("{" SHAPE ", 'arch': 'a', 'kernel': 'k'}, {" SHAPE "}"), "entry 2: \"arch\""},
        {TABLE("{" SHAPE ", 'batchs': 2}"), "\"batchs\" is not one of"},
        {TABLE("{" SHAPE ", 'batches': 1e30}"), "batches is 1e+30"},
        {TABLE("{" SHAPE ", 'x_order': 'up'}"), "\"up\" is not one of row, column"},
        {TABLE("{'type': 'f64'}"), "\"f64\", which is not a type"},
        {TABLE("{" SHAPE ", 'arch': 'a', 'kernel': '\\u001b[2J'}"), "not printable"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_table(cases[i][0]);
        assert_refused(cases[i][1]);
    }
    assert_runs("{ echo '{\"lacuna_tuning\": 1, \"entries\": ['; yes 0, | head -n %d; echo '0]}'; }"
                " >t.json",
                LACUNA_TUNING_MAX_ENTRIES);
    assert_refused("the limit is 16384");
    assert_runs("truncate -s %d t.json", LACUNA_JSON_MAX_BYTES + 1);
    assert_refused("16 MiB");
}

static void a_bad_table_stops_no_matmul_and_is_not_overwritten(void **state)
{
    (void)state;
    write_table("notes");
    assert_says(0, "LACUNA_TUNING is ignored: t.json: line 1",
                "LACUNA_LOG=error LACUNA_TUNING=t.json \"$LACUNA\" bench --peers none" CPU_CASE
                "--rounds 1 2>&1");
    assert_says(0, "is ignored: t.json", "LACUNA_TUNING=t.json \"$LACUNA\" info --device cpu");
    assert_says(1, "t.json: line 1", "\"$LACUNA\" tune --table t.json" CPU_CASE "2>&1");
    assert_says(0, "notes", "cat t.json");
}

static void a_table_works_as_people_save_it(void **state)
{
    (void)state;
    write_table(
        "\xEF\xBB\xBF{'lacuna_tuning': 1,\r\n'comment': 'mine', 'entries': [\r\n"
        "{'arch': 'SM_90', 'device': 'ptx EMULATOR', 'type': 'BF16', 'out': 'Bf16', 'M': 64,"
        "'k': 256, 'n': 16, 'd_order': 'Row', 'kernel': '" KERNEL "'},\r\n"
        "{'arch': 'sm_90', " SHAPE ", 'kernel': 'less-specific'}]}\r\n");
    assert_says(0, "The tuning table chose",
                ON_GPU "LACUNA_TUNING=t.json \"$LACUNA\" info" GPU_CASE);
    assert_holds(output, "workspace\n  " KERNEL);
    assert_says(0, "by 16: hopper_128x64x256_g2_s6",
                ON_GPU
                "LACUNA_LOG=info LACUNA_TUNING=t.json \"$LACUNA\" bench --peers none" GPU_CASE
                "--rounds 1 --eager 2>&1");
}

static void entries_that_do_not_apply_are_logged(void **state)
{
    (void)state;
    write_table(TABLE("{'arch': 'sm_90', " SHAPE ", 'kernel': '" KERNEL "'},"
                      "{'arch': 'sm_90', " SHAPE ", 'kernel': 'gone'},"
                      "{'arch': 'gfx942', " SHAPE ", 'kernel': 'k'},"
                      "{'arch': 'sm_90', 'device': 'Other', " SHAPE ", 'kernel': 'k'}"));
    assert_says(0, "The cost model chose",
                ON_GPU "LACUNA_LOG=info LACUNA_TUNING=t.json \"$LACUNA\" info" GPU_CASE "2>&1");
    assert_holds(output, "entry 2 is skipped: kernel \"gone\" is not a choice");
    assert_holds(output, "entry 3 is skipped: it is for any device (gfx942)");
    assert_holds(output, "entry 4 is skipped: it is for Other (sm_90)");
}

static void info_says_what_bounds_a_choice(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"-m 28672 -k 8192 -n 1", " memory "},
                                           {"-m 16 -k 65536 -n 16", " multiprocessor "}};
    for (size_t i = 0; i < 2; i++)
        assert_says(0, cases[i][1],
                    ON_GPU "LACUNA_EMULATOR_PROCESSORS=132 \"$LACUNA\" info --choices 1 %s",
                    cases[i][0]);
    assert_says(0, "Choosing took", ON_GPU "\"$LACUNA\" info --suite random --cases 2");
}

static void skip_without_two_kernels(void)
{
    assert_runs("\"$LACUNA\" info" CPU_CASE);
    if (strstr(output, "the first of 1 kernels"))
        skip();
}

static void only_clear_winners_are_merged_in(void **state)
{
    (void)state;
    skip_without_two_kernels();
    write_table(TABLE("{'arch': 'gfx942', " SHAPE ", 'kernel': 'k', 'comment': 'keep me'}"));
    assert_runs("chmod 640 t.json; ln -s t.json link.json");
    for (int repeat = 0; repeat < 2; repeat++) {
        assert_says(0, "beaten in 1 of 1",
                    "FAULT=slow-default LACUNA_TUNING=link.json \"$FAULTY\" tune" CPU_CASE);
        assert_int_equal(count_entries(), 2);
    }
    assert_says(0, "The tuning table chose", "LACUNA_TUNING=t.json \"$LACUNA\" info" CPU_CASE);

    /* The search's word is not enough, and an entry that no longer wins goes. */
    assert_says(0, "beaten in 0 of 1",
                "FAULT=slow-winner \"$FAULTY\" tune --table t.json" CPU_CASE);
    assert_int_equal(count_entries(), 1);
    assert_says(0, "keep me", "cat t.json");
    assert_says(0, "640", "stat -c %%a t.json");
}

static void runs_at_once_share_a_table(void **state)
{
    (void)state;
    skip_without_two_kernels();
    assert_runs(
        "for m in 8 16 24 32; do FAULT=slow-default \"$FAULTY\" tune --table t.json" CPU_CASE
        "-m $m & done; wait");
    assert_int_equal(count_entries(), 4);
}

static void failures_leave_the_table_alone(void **state)
{
    (void)state;
    write_table(TABLE("{'arch': 'gfx942', " SHAPE ", 'kernel': 'k'}"));
    assert_says(1, "t.json: File too large",
                "ulimit -f 0; \"$LACUNA\" tune --table t.json" CPU_CASE "2>&1");
    assert_says(1, "FAILED", "FAULT=matmul \"$FAULTY\" tune --table t.json" CPU_CASE);
    assert_says(1, "no/t.json: No such", "\"$LACUNA\" tune --table no/t.json" CPU_CASE "2>&1");
    assert_int_equal(count_entries(), 1);
    assert_runs("ls");
    assert_string_equal(output, "t.json\n");
}

static void a_checkpoint_gives_each_shape_once(void **state)
{
    (void)state;
    const char *path =
        checkpoint_of("{'a.weight':{'dtype':'F16','shape':[16,64],'data_offsets':[0,2048]},"
                      "'b.weight':{'dtype':'F16','shape':[16,64],'data_offsets':[2048,4096]}}",
                      NULL, 4096);
    assert_says(0, " of 2 cases", "\"$LACUNA\" tune --device cpu -n 1,8 %s", path);
    assert_says(0, " of 1 cases", ON_GPU "\"$LACUNA\" tune %s", path);
    assert_says(0, "lacuna_tuning", "cat lacuna-tuning.json");
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    export_program("LACUNA", argv[1]);
    export_program("FAULTY", argv[2]);
    export_program("DRIVER", argv[3]);
    unsetenv("LACUNA_TUNING");
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(bad_tables_are_refused_with_the_cause),
        FOLDER_TEST(a_bad_table_stops_no_matmul_and_is_not_overwritten),
        FOLDER_TEST(a_table_works_as_people_save_it),
        FOLDER_TEST(entries_that_do_not_apply_are_logged),
        FOLDER_TEST(info_says_what_bounds_a_choice),
        FOLDER_TEST(only_clear_winners_are_merged_in),
        FOLDER_TEST(runs_at_once_share_a_table),
        FOLDER_TEST(failures_leave_the_table_alone),
        FOLDER_TEST(a_checkpoint_gives_each_shape_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
