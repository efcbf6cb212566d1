/* What is particular to the CPU: its blocking, threads, scratch memory and levels. */
#include "cpu/stalls.h"
#include "support.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef _OPENMP
#include <omp.h>
#endif

static lacuna_device *cpu;

/* The linker sends the library's aligned_alloc here. */
static atomic_int allocations_allowed = INT32_MAX;
void *__real_aligned_alloc(size_t alignment, size_t bytes);
void *__wrap_aligned_alloc(size_t alignment, size_t bytes)
{
    return allocations_allowed-- > 0 ? __real_aligned_alloc(alignment, bytes) : NULL;
}

static void use_threads(int count)
{
#ifdef _OPENMP
    omp_set_num_threads(count);
#endif
    (void)count;
}

struct product {
    lacuna_matrix dense_w;
    lacuna_matmul_args args;
    size_t d_bytes;
};

static lacuna_matrix random_matrix(lacuna_matrix matrix)
{
    struct random random = random_from((uint64_t)matrix.rows, (uint64_t)matrix.cols);
    assert_ok(lacuna_matrix_alloc(cpu, &matrix, NULL));
    lacuna_fill_random(&random, &matrix, FLAVOUR_REAL, matrix.type == LACUNA_I8 ? 127 : 1);
    return matrix;
}

/* X and D are column-major, and one W serves every batch. */
static struct product make_product(lacuna_type type, int64_t f, int64_t n, int64_t k, int batches)
{
    lacuna_matrix x = {.type = type, .rows = n, .cols = k, .batches = batches};
    lacuna_matrix d = {.type = LACUNA_F32, .rows = n, .cols = f, .batches = batches};
    struct product p = {
        .dense_w = random_matrix((lacuna_matrix){.type = type, .rows = f, .cols = k}),
        .args.x = lacuna_transposed(random_matrix(x)),
        .args.d = lacuna_transposed(random_matrix(d)),
    };
    assert_ok(lacuna_prune(cpu, &p.dense_w, &p.dense_w, LACUNA_PRUNE_STRIP, NULL));
    assert_ok(lacuna_compress(cpu, &p.dense_w, &p.args.w, NULL));
    assert_ok(lacuna_matrix_bytes(&p.args.d, &p.d_bytes));
    return p;
}

static void free_product(const struct product *p)
{
    void *memory[] = {p->dense_w.data, p->args.w.data, p->args.x.data, p->args.d.data};
    for (size_t i = 0; i < LENGTH(memory); i++)
        assert_ok(lacuna_free(cpu, memory[i]));
}

/* Multiplies into poisoned memory, which the caller frees. NULL if the call fails. */
static void *result_of(const struct product *p)
{
    lacuna_matmul_args args = p->args;
    args.d.data = malloc(p->d_bytes);
    if (!args.d.data)
        return NULL;
    memset(args.d.data, 0xFF, p->d_bytes);
    if (lacuna_matmul(cpu, &args, NULL) == LACUNA_OK)
        return args.d.data;
    free(args.d.data);
    return NULL;
}

static bool gives(const struct product *p, const void *expected)
{
    void *result = result_of(p);
    bool same = result && memcmp(result, expected, p->d_bytes) == 0;
    free(result);
    return same;
}

static void *checked_result_of(const struct product *p)
{
    struct reference *reference;
    struct comparison comparison;
    lacuna_matrix d = p->args.d;
    assert_non_null(d.data = result_of(p));
    assert_ok(lacuna_reference_create(cpu, &p->args, &p->dense_w, &reference));
    lacuna_reference_compare(reference, &d, (struct sampling){.elements = 1000}, &comparison);
    lacuna_reference_destroy(reference);
    if (comparison.wrong)
        fail_msg("%s", comparison.report);
    return d.data;
}

/* The level is read once, so this must come before any other call. */
static void an_unknown_level_is_refused(void **state)
{
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        float x = 0;
        setenv("LACUNA_CPU_LEVEL", "avx1024", 1);
        _exit(lacuna_cast(&x, LACUNA_I32, &x, LACUNA_F32, 1) != LACUNA_INVALID_ARGUMENT ||
              !strstr(lacuna_last_error(), "LACUNA_CPU_LEVEL"));
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static nlink_t thread_count(void)
{
    struct stat tasks;
    assert_int_equal(stat("/proc/self/task", &tasks), 0);
    return tasks.st_nlink - 2;
}

/* This must come before any call that starts OpenMP's threads. */
static void small_calls_start_no_threads(void **state)
{
    (void)state;
    nlink_t before = thread_count();
    use_threads(16);
    struct product p = make_product(LACUNA_F32, 64, 64, 64, 1);
    assert_ok(lacuna_matmul(cpu, &p.args, NULL));
    assert_int_equal(thread_count(), before);
    free_product(&p);
}

/* Layouts and thread counts all cut the work differently. */
static void assert_cuts_change_no_bit(struct product p)
{
    use_threads(1);
    void *expected = checked_result_of(&p);
    lacuna_sparse packed = p.args.w;
    lacuna_layout layouts[] = {LACUNA_LAYOUT_PORTABLE, LACUNA_LAYOUT_PORTABLE_COLUMNS};
    for (size_t i = 0; i < LENGTH(layouts); i++) {
        p.args.w = (lacuna_sparse){.layout = layouts[i]};
        assert_ok(lacuna_convert(cpu, &packed, &p.args.w, NULL));
        assert_true(gives(&p, expected));
        assert_ok(lacuna_free(cpu, p.args.w.data));
    }
    p.args.w = packed;
    use_threads(3);
    assert_true(gives(&p, expected));
    free(expected);
}

static void cuts_change_no_bit(void **state)
{
    (void)state;
    static const lacuna_type types[] = {LACUNA_F32, LACUNA_BF16, LACUNA_I8, LACUNA_E4M3};
    /* Several tasks, several slices of k, several bands, and the most k that a slice can hold. */
    static const int64_t shapes[][3] = {
        {2090, 139, 130}, {150, 125, 4500}, {600, 10, 1500}, {20, 1, 70000}};
    for (size_t t = 0; t < LENGTH(types); t++)
        for (size_t s = 0; s < LENGTH(shapes); s++) {
            struct product p = make_product(types[t], shapes[s][0], shapes[s][1], shapes[s][2], 1);
            lacuna_choice choices[4];
            size_t count;
            assert_ok(lacuna_matmul_choices(cpu, &p.args, choices, LENGTH(choices), &count));
            for (size_t i = 0; i < count; i++) {
                p.args.kernel = choices[i].name;
                assert_cuts_change_no_bit(p);
            }
            free_product(&p);
        }
}

/* Such batches run as more columns, unless a vector tells them apart. */
static void batches_may_share_their_weights(void **state)
{
    (void)state;
    enum { F = 40, BATCHES = 5 };
    lacuna_matrix bias =
        random_matrix((lacuna_matrix){.type = LACUNA_F32, .rows = BATCHES, .cols = F});
    for (int n = 1; n <= 3; n += 2)
        for (int variant = 0; variant < 3; variant++) {
            struct product p = make_product(LACUNA_BF16, F, n, 100, BATCHES);
            p.args.c = p.args.d;
            p.args.bias = (lacuna_vector){bias.data, LACUNA_F32,
                                          variant == 1 ? LACUNA_PER_COLUMN : LACUNA_PER_ROW,
                                          variant == 2 ? F : 0};
            free(checked_result_of(&p));
            free_product(&p);
        }
    assert_ok(lacuna_free(cpu, bias.data));
}

static void calls_work_inside_a_parallel_region(void **state)
{
    (void)state;
    use_threads(2);
    struct product p = make_product(LACUNA_BF16, 512, 32, 512, 1);
    void *expected = checked_result_of(&p);
    int right = 0;
#pragma omp parallel for reduction(+ : right)
    for (int i = 0; i < 8; i++)
        right += gives(&p, expected);
    assert_int_equal(right, 8);
    free(expected);
    free_product(&p);
}

static void only_repeated_stalls_rest_the_team(void **state)
{
    (void)state;
    const double stall = 0.012, brief = 1e-4;
    struct stalls stalls = {0};
    for (int now = 0; now < 10; now++) {
        record_call(&stalls, now, 100 * stall);
        assert_false(is_better_alone(&stalls, now, brief));
        record_call(&stalls, now, -stall);
    }
    record_call(&stalls, 10, stall);
    record_call(&stalls, 10, stall);
    assert_true(is_better_alone(&stalls, 10 + stall, brief));
    assert_false(is_better_alone(&stalls, 10 + stall, 2 * stall));
    assert_false(is_better_alone(&stalls, 11, brief));
    record_call(&stalls, 11, stall); /* the team has to be woken after its rest */
    assert_false(is_better_alone(&stalls, 11, brief));
}

struct attempt {
    const struct product *product;
    lacuna_status status;
};

static void *attempt_matmul(void *context)
{
    struct attempt *attempt = context;
    use_threads(2);
    attempt->status = lacuna_matmul(cpu, &attempt->product->args, NULL);
    return NULL;
}

/* A new thread has no scratch memory yet, and neither has its team. */
static lacuna_status matmul_with_allocations(const struct product *p, int allowed)
{
    struct attempt attempt = {.product = p};
    pthread_t thread;
    allocations_allowed = allowed;
    assert_int_equal(pthread_create(&thread, NULL, attempt_matmul, &attempt), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    allocations_allowed = INT32_MAX;
    return attempt.status;
}

static void a_lack_of_memory_loses_nothing(void **state)
{
    (void)state;
    struct product p = make_product(LACUNA_BF16, 512, 32, 512, 1);
    p.args.c = p.args.d;
    void *updated_once = checked_result_of(&p);
    assert_int_equal(matmul_with_allocations(&p, 0), LACUNA_OUT_OF_MEMORY);
    assert_int_equal(matmul_with_allocations(&p, 1), LACUNA_OK);
    assert_memory_equal(p.args.d.data, updated_once, p.d_bytes);
    free(updated_once);
    free_product(&p);
}

static void impossible_codes_are_refused(void **state)
{
    (void)state;
    for (int code = 0; code < 16; code++) {
        _Alignas(16) uint8_t bytes[5] = {1, 2, 3, 4, (uint8_t)(code << 4 | 0x4)};
        int8_t row[8];
        lacuna_sparse sparse = {.data = bytes,
                                .bytes = sizeof bytes,
                                .type = LACUNA_I8,
                                .layout = LACUNA_LAYOUT_PORTABLE,
                                .rows = 1,
                                .cols = 8};
        lacuna_matrix dense = {.data = row, .type = LACUNA_I8, .rows = 1, .cols = 8};
        assert_int_equal(lacuna_decompress(cpu, &sparse, &dense, NULL),
                         code % 4 < code / 4 ? LACUNA_OK : LACUNA_BAD_DATA);
    }
}

/* Few columns widen in the kernel and many beforehand, each level in its own way. */
static void every_fp8_value_is_multiplied(void **state)
{
    (void)state;
    enum { F = 256, K = 4, N = 64 };
    static const lacuna_type types[] = {LACUNA_E4M3, LACUNA_E5M2, LACUNA_E4M3_FNUZ,
                                        LACUNA_E5M2_FNUZ};
    static uint8_t w[F][K], x[K][N];
    static float d[F][N];
    for (size_t t = 0; t < LENGTH(types); t++) {
        uint8_t one;
        assert_ok(lacuna_cast(&one, types[t], &(float){1}, LACUNA_F32, 1));
        memset(x, one, sizeof x);
        for (int f = 0; f < F; f++)
            w[f][f % K] = (uint8_t)f;
        lacuna_matrix dense = {.data = w, .type = types[t], .rows = F, .cols = K};
        lacuna_matmul_args args = {
            .x = {.data = x, .type = types[t], .rows = K, .ld = N},
            .d = {.data = d, .type = LACUNA_F32, .rows = F, .ld = N},
        };
        assert_ok(lacuna_compress(cpu, &dense, &args.w, NULL));
        for (int n = 1; n <= N; n *= N) {
            args.x.cols = args.d.cols = n;
            assert_ok(lacuna_matmul(cpu, &args, NULL));
            for (int f = 0; f < F; f++) {
                float value;
                assert_ok(lacuna_cast(&value, LACUNA_F32, &w[f][f % K], types[t], 1));
                assert_true(isnan(value) ? isnan(d[f][n - 1]) : d[f][n - 1] == value);
            }
        }
        assert_ok(lacuna_free(cpu, args.w.data));
    }
}

/* Bytes are ranked without adding them, which is right only while no sum rounds. */
static void pruning_minds_rounded_sums(void **state)
{
    (void)state;
    static const lacuna_type types[] = {LACUNA_E5M2, LACUNA_E5M2_FNUZ, LACUNA_E4M3, LACUNA_I8};
    for (size_t t = 0; t < LENGTH(types); t++)
        for (int large = 0; large <= 128; large++)
            for (int small = 0; small < 128; small++) {
                uint8_t group[4] = {small, large, 0, small + 1}, pruned[4];
                lacuna_matrix in = {
                    .data = group, .type = types[t], .rows = 1, .cols = 4, .ld = 4, .batches = 1};
                lacuna_matrix out = in;
                out.data = pruned;
                assert_ok(lacuna_prune(cpu, &in, &out, LACUNA_PRUNE_STRIP, NULL));
                assert_ok(lacuna_judge_pruning(&out, &in, LACUNA_PRUNE_STRIP));
            }
}

static void assert_round_trip(const lacuna_matrix *dense, lacuna_layout first, lacuna_layout second)
{
    lacuna_sparse compressed = {.layout = first}, converted = {.layout = second};
    lacuna_matrix back = *dense;
    size_t bytes;
    back.data = NULL;
    assert_ok(lacuna_matrix_bytes(dense, &bytes));
    assert_ok(lacuna_matrix_alloc(cpu, &back, NULL));
    memset(back.data, 0xFF, bytes);
    assert_ok(lacuna_compress(cpu, dense, &compressed, NULL));
    assert_ok(lacuna_convert(cpu, &compressed, &converted, NULL));
    assert_ok(lacuna_decompress(cpu, &converted, &back, NULL));
    assert_true(memcmp(back.data, dense->data, bytes) == 0);
    void *memory[] = {compressed.data, converted.data, back.data};
    for (size_t i = 0; i < LENGTH(memory); i++)
        assert_ok(lacuna_free(cpu, memory[i]));
}

static void assert_all_round_trips(lacuna_matrix dense)
{
    static const lacuna_layout layouts[] = {LACUNA_LAYOUT_CPU, LACUNA_LAYOUT_PORTABLE,
                                            LACUNA_LAYOUT_PORTABLE_COLUMNS, LACUNA_LAYOUT_NVIDIA};
    size_t bytes, count = LENGTH(layouts) - (dense.type == LACUNA_F32);
    assert_ok(lacuna_matrix_alloc(cpu, &dense, NULL));
    assert_ok(lacuna_matrix_bytes(&dense, &bytes));
    struct random random = random_from(dense.type, dense.order);
    for (size_t i = 0; i < bytes; i++) /* no NaN, and no -0 */
        ((uint8_t *)dense.data)[i] = (uint8_t)random_between(&random, 1, 0x7B);
    assert_ok(lacuna_prune(cpu, &dense, &dense, LACUNA_PRUNE_STRIP, NULL));
    for (size_t i = 0; i < count * count; i++)
        assert_round_trip(&dense, layouts[i / count], layouts[i % count]);
    assert_ok(lacuna_free(cpu, dense.data));
}

/* Large results go past the caches, in several regions each way. The first two shapes' lines are
 * aligned, and the second's crowd the caches. The others' are not aligned, and end in patches of
 * less than a cache line. */
static void large_results_are_whole(void **state)
{
    (void)state;
    static const lacuna_type types[] = {LACUNA_F32, LACUNA_F16, LACUNA_BF16, LACUNA_I8};
    static const int64_t shapes[][2] = {{576, 1152}, {1024, 2048}, {1029, 1028}, {67, 8212}};
    use_threads(2);
    for (size_t t = 0; t < LENGTH(types); t++)
        for (size_t s = 0; s < LENGTH(shapes); s++)
            for (int order = 0; order < 2; order++)
                assert_all_round_trips((lacuna_matrix){
                    .type = types[t], .order = order, .rows = shapes[s][0], .cols = shapes[s][1]});
}

static void casts_round_once_and_mind_overlap(void **state)
{
    (void)state;
    /* Just above a tie of bf16, onto which f32 would round them. */
    int32_t integers[] = {0x40400001, -0x40400001};
    uint16_t rounded[2];
    assert_ok(lacuna_cast(rounded, LACUNA_BF16, integers, LACUNA_I32, 2));
    assert_int_equal(rounded[0], 0x4E81);
    assert_int_equal(rounded[1], 0xCE81);
    assert_int_equal(lacuna_cast(integers, LACUNA_BF16, integers, LACUNA_I32, 2),
                     LACUNA_INVALID_ARGUMENT);

    enum { COUNT = 200003 };
    static float in_place[COUNT];
    for (int i = 0; i < COUNT; i++)
        in_place[i] = (float)i + 0.25F;
    assert_ok(lacuna_cast(in_place, LACUNA_I32, in_place, LACUNA_F32, COUNT));
    assert_ok(lacuna_cast(in_place, LACUNA_F32, in_place, LACUNA_I32, COUNT));
    for (int i = 0; i < COUNT; i++)
        assert_true(in_place[i] == (float)i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_level_is_refused),
        cmocka_unit_test(small_calls_start_no_threads),
        cmocka_unit_test(cuts_change_no_bit),
        cmocka_unit_test(batches_may_share_their_weights),
        cmocka_unit_test(calls_work_inside_a_parallel_region),
        cmocka_unit_test(only_repeated_stalls_rest_the_team),
        cmocka_unit_test(a_lack_of_memory_loses_nothing),
        cmocka_unit_test(impossible_codes_are_refused),
        cmocka_unit_test(every_fp8_value_is_multiplied),
        cmocka_unit_test(pruning_minds_rounded_sums),
        cmocka_unit_test(large_results_are_whole),
        cmocka_unit_test(casts_round_once_and_mind_overlap),
    };
    return lacuna_device_open("cpu", &cpu) != LACUNA_OK ||
           cmocka_run_group_tests(tests, NULL, NULL);
}
