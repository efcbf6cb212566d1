/* The drop-ins as programs meet them. The arguments are the command, a client and their directory.
 */
#include "shell.h"

#include <stdlib.h>
#include <string.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CLIENT "LACUNA_DEVICE=cpu \"$CLIENT\" 2>&1"
#define BENCH "\"$LACUNA\" bench --device cpu --rounds 1 --round-ms 0 --json "

TEST(exec_preloads_both_and_passes_the_rest_on)
{
    assert_says(0, "/libcusparseLt.so.0:", "\"$LACUNA\" exec -- printenv LD_PRELOAD");
    assert_holds(output, "/libhipsparselt.so.0\n");
    assert_says(7, "--help a b",
                "\"$LACUNA\" exec sh -c 'echo \"$0\" \"$1\"; exit 7' --help 'a b'");
    assert_says(0, "libm.so.6:/",
                "ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=libm.so.6 \"$LACUNA\" exec -- "
                "printenv LD_PRELOAD");
    assert_says(2, "needs a program", "\"$LACUNA\" exec -- 2>&1");
    assert_says(2, "--frob is not an option", "\"$LACUNA\" exec --frob true 2>&1");
    assert_says(127, "cannot run nonesuch", "\"$LACUNA\" exec nonesuch 2>&1");
    assert_says(126, "cannot run /", "\"$LACUNA\" exec / 2>&1");
}

TEST(pytorchs_plugin_is_found_and_passes_over_an_unknown_pytorch)
{
    assert_says(0, "mine:/", "PYTHONPATH=mine \"$LACUNA\" exec printenv PYTHONPATH");
    assert_says(0, "lacuna None",
                "touch torch.py && \"$LACUNA\" exec python3 -B -c '"
                "import importlib.metadata, torch; "
                "[plugin] = importlib.metadata.distribution(\"lacuna-torch\").entry_points; "
                "print(plugin.group, plugin.name, plugin.load()())'");
    assert_holds(output, "torch.backends ");
}

TEST(exec_leaves_openmp_to_the_program)
{
    assert_says(0, "libcusparseLt", "\"$LACUNA\" exec cat /proc/self/maps");
    assert_says(1, "", "\"$LACUNA\" exec grep -E 'omp[.]so|libz[.]|liblacuna' /proc/self/maps");
    assert_runs("grep Cpus_allowed /proc/self/status >cores && OMP_PROC_BIND=true \"$LACUNA\" exec "
                "grep Cpus_allowed /proc/self/status | cmp - cores");
}

TEST(only_the_vendors_names_are_exported)
{
    const char *names =
        "nm -D --defined-only \"$DROPINS\"/%s | awk '{ print substr($3, 1, %d) }' | uniq -c";
    assert_says(0, "", names, "libhipsparselt.so.0", 11);
    assert_string_equal(output, "     32 hipsparseLt\n");
    assert_says(0, "", names, "libcusparseLt.so.0", 10);
    assert_string_equal(output, "     31 cusparseLt\n");
}

TEST(a_client_is_silent_unless_it_fails)
{
    assert_runs(CLIENT);
    assert_string_equal(output, "64 128\n");
    assert_says(3, "hipsparseLtInit: LACUNA_DEVICE \"gpu\"", "LACUNA_DEVICE=gpu \"$CLIENT\" 2>&1");

    /* Its pointers would be a GPU's, so the CPU is no fallback. */
    assert_says(4, "LACUNA_DEVICE=cpu", "LACUNA_DEVICE= HIP_VISIBLE_DEVICES=-1 \"$CLIENT\" 2>&1");
}

TEST(init_refuses_a_gpu_that_multiplies_wrongly)
{
    const char *emulator = getenv("AMD_EMULATOR");
    if (!emulator || !*emulator)
        skip();
    assert_says(4, "failed its known-answer check",
                "LD_LIBRARY_PATH=\"$AMD_EMULATOR\" ROCM_PATH= LACUNA_EMULATOR_ARCH=gfx942 "
                "LACUNA_EMULATOR_DEFECT=16 LACUNA_DEVICE= \"$CLIENT\" 2>&1");
    assert_holds(output, "hipsparseLtInit: cannot open hip:0");
}

TEST(a_drop_in_finds_its_module_through_a_link)
{
    const char *preloaded =
        "ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=./libhipsparselt.so.0 " CLIENT;
    assert_says(0, "64 128", "ln -s \"$DROPINS\"/libhipsparselt.so.0 . && %s", preloaded);
    assert_says(1, "liblacuna-compat.so", "rm lib* && cp \"$DROPINS\"/libhipsparselt.so.0 . && %s",
                preloaded);
}

TEST(the_log_follows_its_variables)
{
    assert_says(0, "api: hipsparseLtSpMMAPrune\n", "HIPSPARSELT_LOG_LEVEL=5 " CLIENT);
    assert_holds(output, "trace: matmul on cpu: -f spmm -m 16 -n 32 -k 64");
    assert_says(0, "1\n", "HIPSPARSELT_LOG_LEVEL=2 " CLIENT " | grep -c lacuna | grep -x 1");
    assert_says(1, "", "HIPSPARSELT_LOG_MASK=16 " CLIENT " | grep trace");
    assert_says(1, "", "HIPSPARSELT_LOG_LEVEL=0 HIPSPARSELT_LOG_MASK=31 " CLIENT " | grep lacuna");

    assert_runs("HIPSPARSELT_LOG_MASK=16 HIPSPARSELT_LOG_FILE=log " CLIENT);
    assert_string_equal(output, "64 128\n");
    assert_says(0, "hipsparseLtDestroy", "cat log");
    assert_says(0, "no/log: No such file",
                "HIPSPARSELT_LOG_LEVEL=1 HIPSPARSELT_LOG_FILE=no/log " CLIENT);
    assert_says(
        3, "hipsparseLtInit",
        "HIPSPARSELT_LOG_LEVEL=1 HIPSPARSELT_LOG_FILE=log LACUNA_DEVICE=x \"$CLIENT\" 2>&1");
    assert_says(0, "error: hipsparseLtInit", "cat log");
}

TEST(the_bench_log_repeats_a_matmul)
{
    assert_runs("HIPSPARSELT_LOG_BENCH=1 HIPSPARSELT_LOG_BENCH_FILE=log " CLIENT);
    assert_says(0, "\"type\":\"i8\",\"m\":16,\"k\":64,\"n\":32,\"out\":\"i32\"",
                BENCH "$(cut -d' ' -f3- log)");
    assert_holds(output, "\"ok\":true");
}

TEST(bench_takes_hipsparselt_benchs_flags)
{
    static const char *const cases[][2] = {
        {"-f spmm",
         "\"type\":\"f16\",\"m\":128,\"k\":128,\"n\":128,\"out\":\"f16\",\"d_order\":\"column\""},
        {"--sizem 32 --sizen 48 -k64 --sparse_b -r bf16_r --bias_vector --bias_type s",
         "\"m\":48,\"k\":64,\"n\":32,\"out\":\"bf16\",\"d_order\":\"row\""},
        {"--order R --order_a C --transposeB T --alpha 2 --beta 1 --activation_type clippedrelu "
         "--activation_arg2 6",
         "\"d_order\":\"row\""},
        {"-f spmm_strided_batched --batch_count 3 --stride_a 0 --stride_b 0 --ldb 130 --ldc 136 "
         "--stride_d 20000 --beta 1 --c_noalias_d --alpha_vector_scaling",
         "\"batches\":3"},
        {"-r i8_r --c_type f16_r --d_type f16_r --compute_type i32_r -i 9 -j 1 -v 1 "
         "--initialization hpl --lda -1 --HMM 0 --any_stride 0 --log_function_name",
         "\"out\":\"f16\""},
        {"-f prune --prune_algo 0 --lda 144 --func_version 2", "\"op\":\"prune-tile\""},
        {"--function=compress_batched --batch_count 2 --transposeA T", "\"op\":\"compress\""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_says(0, cases[i][1], BENCH "%s", cases[i][0]);
        assert_holds(output, "\"ok\":true");
    }
    assert_says(0, "Device cpu",
                "LACUNA_DEVICE=cpu \"$LACUNA\" bench --device 0 --rounds 1 --peers none");
    assert_says(0, "--transposeA", "ln -s \"$LACUNA\" hipsparselt-bench && ./hipsparselt-bench -h");
    assert_says(0, "lacuna 0.", "./hipsparselt-bench --version");
}

#define CSV "\"$LACUNA\" bench --device cpu --rounds 1 --round-ms 0 2>errors "
#define SPMM_COLUMNS \
    "sparse_b,transA,transB,M,N,K,alpha,lda,stride_a,beta,ldb,stride_b,ldc,stride_c,ldd,stride_d,"
#define WEIGHTS_COLUMNS "transA,transB,M,N,K,lda,stride_a,batch_count,"

TEST(bench_prints_hipsparselt_benchs_csv)
{
    /* The flags, the output up to the rate, and the operations that it counts. */
    static const struct {
        const char *flags, *start;
        double operations;
    } cases[] = {
        {"-f spmm -m 32 -n 16 -k 64 --lda 8 --ldb 72 --stride_c 0 --alpha 0.5 --batch_count 9",
         SPMM_COLUMNS "config_id,hipsparselt-Gflops,us\n"
                      "0,N,N,32,16,64,0.5,32,2048,0,72,1152,32,512,32,512, 0,",
         2 * 32 * 16 * 64},
        {"-f spmm_strided_batched -m 32 -n 16 -k 64 --sparse_b --transposeA T --batch_count 3 "
         "--stride_b 0 --beta 2 --activation_type gelu --solution_index 1 --log_function_name",
         "function," SPMM_COLUMNS "batch_count,config_id,hipsparselt-Gflops,us\n"
         "spmm_strided_batched,1,T,N,32,16,64,1,64,2048,2,64,0,32,512,32,512,3, 1,",
         3 * 32 * 16 * (2 * 64 + 9)},
        {"-f prune -v 1",
         WEIGHTS_COLUMNS "hipsparselt-Gflops,us,CPU-Gflops,CPU-us,norm_error_1\n"
                         "N,N,128,128,128,128,16384,1,",
         128 * 32 * 18},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_says(0, cases[i].start, CSV "%s", cases[i].flags);
        char *rest;
        double gflops = strtod(output + strlen(cases[i].start), &rest),
               us = strtod(rest + 1, &rest);
        assert_float_equal(1e3 * gflops * us / cases[i].operations, 1, 1e-4);
        assert_string_equal(rest, strstr(cases[i].flags, "-v 1") ? ",nan,nan,0\n" : "\n");
    }
    assert_says(0, WEIGHTS_COLUMNS "us\nN,N,128,128,128,128,16384,1, ", CSV "-f compress");
    assert_says(0, "2\n", CSV "-f spmm --search | wc -l");
    assert_says(0, "0\n", CSV "-f spmm --function_filter prune | wc -c");
    assert_says(1, "", CSV "-f spmm --solution_index 900");
    assert_says(0, "--solution_index is 900, but the last is", "cat errors");
}

TEST(bad_flags_are_named)
{
    static const char *const cases[][2] = {
        {"-f spmm_strided_batched --batch_count 2 --stride_d 0 --any_stride 1", "--stride_d is 0"},
        {"--a_type i8_r", "the same type"},
        {"--order_c R", "the same order"},
        {"--order N", "--order takes C or R"},
        {"--alpha two", "--alpha takes a number"},
        {"--transposeA C", "one of N, T"},
        {"-r h --suite standard", "--suite is not an option"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_says(2, cases[i][1], BENCH "%s 2>&1", cases[i][0]);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    export_program("LACUNA", argv[1]);
    export_program("CLIENT", argv[2]);
    export_program("DROPINS", argv[3]);
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(exec_preloads_both_and_passes_the_rest_on),
        FOLDER_TEST(pytorchs_plugin_is_found_and_passes_over_an_unknown_pytorch),
        FOLDER_TEST(exec_leaves_openmp_to_the_program),
        FOLDER_TEST(only_the_vendors_names_are_exported),
        FOLDER_TEST(a_client_is_silent_unless_it_fails),
        FOLDER_TEST(init_refuses_a_gpu_that_multiplies_wrongly),
        FOLDER_TEST(a_drop_in_finds_its_module_through_a_link),
        FOLDER_TEST(the_log_follows_its_variables),
        FOLDER_TEST(the_bench_log_repeats_a_matmul),
        FOLDER_TEST(bench_takes_hipsparselt_benchs_flags),
        FOLDER_TEST(bench_prints_hipsparselt_benchs_csv),
        FOLDER_TEST(bad_flags_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
