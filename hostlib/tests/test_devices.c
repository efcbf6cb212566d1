/* The public interface on the machine's own devices. The GPU's cases are skipped without one. */
#include "checks.h"

#include <pthread.h>

/* Each block stores `value` plus its index in its word of `out`. */
static const char store_ptx[] = ".version 7.1\n"
                                ".target sm_80\n"
                                ".address_size 64\n"
                                ".visible .entry store(.param .align 8 .b8 args[16])\n"
                                "{\n"
                                "    .reg .b32 %block, %value;\n"
                                "    .reg .b64 %out;\n"
                                "    ld.param.u64 %out, [args];\n"
                                "    ld.param.u32 %value, [args+8];\n"
                                "    mov.u32 %block, %ctaid.x;\n"
                                "    add.u32 %value, %value, %block;\n"
                                "    mad.wide.u32 %out, %block, 4, %out;\n"
                                "    st.global.u32 [%out], %value;\n"
                                "    ret;\n"
                                "}\n";

static const lacuna_kernel_spec store_spec = {
    .name = "store", .generate = copy_text, .config = store_ptx, .threads = 1};

struct store_args {
    volatile int32_t *out;
    int32_t value;
};

/* The case's initial state is the device's name. */
static lacuna_device *open_or_skip(void **state)
{
    lacuna_device *device;
    lacuna_status status = lacuna_device_open(*state, &device);
    if (status == LACUNA_NO_DEVICE || status == LACUNA_NOT_SUPPORTED)
        skip();
    assert_ok(status);
    return device;
}

TEST(is_described_and_listed)
{
    lacuna_device *device = open_or_skip(state);
    const lacuna_device_info *info = lacuna_device_describe(device);
    assert_string_equal(info->name, *state);
    assert_true(info->product[0] && info->arch[0]);
    assert_true(info->processors > 0 && info->memory_bytes > 0);

    lacuna_device *all[64];
    size_t count = lacuna_device_list(all, 64);
    assert_int_equal(lacuna_device_list(NULL, 0), count);
    assert_ptr_equal(all[info->kind == LACUNA_CPU ? count - 1 : 0], device);
}

TEST(bytes_make_the_round_trip)
{
    lacuna_device *device = open_or_skip(state);
    lacuna_stream streams[2] = {NULL};
    assert_ok(lacuna_stream_create(device, &streams[1]));
    for (int i = 0; i < 2; i++) {
        void *memory;
        char back[12];
        assert_ok(lacuna_alloc(device, sizeof back, &memory));
        assert_int_equal((uintptr_t)memory % 256, 0);
        assert_ok(lacuna_fill(device, memory, '.', sizeof back, streams[i]));
        assert_ok(lacuna_upload(device, (char *)memory + 1, "2:4", 3, streams[i]));
        assert_ok(lacuna_copy(device, (char *)memory + 7, (char *)memory + 1, 3, streams[i]));
        assert_ok(lacuna_download(device, back, memory, sizeof back, streams[i]));
        assert_memory_equal(back, ".2:4...2:4..", sizeof back);
        assert_ok(lacuna_free(device, memory));
        assert_ok(lacuna_stream_destroy(device, streams[i]));
    }
}

TEST(nothing_and_too_much)
{
    lacuna_device *device = open_or_skip(state);
    void *memory = &memory;
    assert_ok(lacuna_alloc(device, 0, &memory));
    assert_null(memory);
    assert_ok(lacuna_upload(device, NULL, NULL, 0, NULL));
    assert_ok(lacuna_fill(device, NULL, 0, 0, NULL));
    assert_ok(lacuna_free(device, NULL));

    assert_fails(lacuna_alloc(device, (size_t)1 << 50, &memory), LACUNA_OUT_OF_MEMORY,
                 "1125899906842624 bytes");
    assert_null(memory);
    assert_fails(lacuna_download(device, NULL, &memory, 8, NULL), LACUNA_INVALID_ARGUMENT,
                 "lacuna_download: the destination of 8 bytes is NULL");
    assert_fails(lacuna_alloc(NULL, 8, &memory), LACUNA_INVALID_ARGUMENT, "device is NULL");
}

TEST(large_blocks_start_on_a_huge_page)
{
    lacuna_device *device = open_or_skip(state);
    void *memory;
    assert_ok(lacuna_alloc(device, 2 << 20, &memory));
    assert_int_equal((uintptr_t)memory % (2 << 20), 0);
    assert_ok(lacuna_free(device, memory));
}

static lacuna_status count_down(void *left, lacuna_stream stream)
{
    (void)stream;
    return (*(int *)left)-- > 0 ? LACUNA_OK : lacuna_fail(LACUNA_BAD_DATA, "used up");
}

TEST(a_graph_calls_its_work_at_each_replay)
{
    int left = 5;
    double seconds = -1;
    lacuna_graph *graph;
    assert_ok(lacuna_graph_record(open_or_skip(state), NULL, count_down, &left, &graph));
    assert_int_equal(left, 5);
    assert_ok(lacuna_graph_replay(graph, 3, &seconds));
    assert_int_equal(left, 2);
    assert_true(seconds >= 0);
    assert_fails(lacuna_graph_replay(graph, 3, NULL), LACUNA_BAD_DATA, "used up");
    assert_fails(lacuna_graph_replay(graph, -1, NULL), LACUNA_INVALID_ARGUMENT, "-1 times");
    lacuna_graph_destroy(graph);
}

TEST(kernels_are_refused)
{
    const lacuna_kernel *kernel;
    assert_fails(lacuna_kernel_get(open_or_skip(state), &store_spec, &kernel), LACUNA_NOT_SUPPORTED,
                 "needs a GPU");
}

struct flag_job {
    lacuna_device *device;
    volatile int32_t *flag;
};

static lacuna_status raise_flag(void *context, lacuna_stream stream)
{
    struct flag_job *job = context;
    const lacuna_kernel *kernel;
    LACUNA_TRY(lacuna_flag_acquire(job->device, &job->flag));
    LACUNA_TRY(lacuna_kernel_get(job->device, &store_spec, &kernel));
    struct store_args args = {job->flag, 24};
    return lacuna_launch(kernel, (lacuna_grid){.x = 1}, &args, sizeof args, stream);
}

TEST(the_first_kernel_and_flag_come_during_capture)
{
    struct flag_job job = {.device = open_or_skip(state)};
    lacuna_stream stream;
    lacuna_graph *graph;
    double seconds = 0;
    assert_ok(lacuna_stream_create(job.device, &stream));
    assert_ok(lacuna_graph_record(job.device, stream, raise_flag, &job, &graph));
    assert_int_equal(*job.flag, 0);
    assert_ok(lacuna_graph_replay(graph, 2, &seconds));
    assert_int_equal(*job.flag, 24);
    assert_true(seconds > 0);
    lacuna_graph_destroy(graph);
    lacuna_flag_release(job.device, job.flag);
    assert_ok(lacuna_stream_destroy(job.device, stream));
}

static void *raise_flag_on_a_thread(void *job)
{
    return raise_flag(job, NULL) == LACUNA_OK ? job : NULL;
}

TEST(a_new_thread_launches)
{
    struct flag_job job = {.device = open_or_skip(state)};
    pthread_t thread;
    void *succeeded;
    assert_int_equal(pthread_create(&thread, NULL, raise_flag_on_a_thread, &job), 0);
    pthread_join(thread, &succeeded);
    assert_non_null(succeeded);
    assert_ok(lacuna_stream_wait(job.device, NULL));
    assert_int_equal(*job.flag, 24);
    lacuna_flag_release(job.device, job.flag);
}

TEST(the_widest_launch_fills_the_device)
{
    lacuna_device *device = open_or_skip(state);
    const lacuna_device_info *info = lacuna_device_describe(device);
    lacuna_kernel_spec spec = store_spec;
    spec.shared_bytes = (uint32_t)info->shared_bytes;
    spec.cluster = info->generation >= 90 ? 2 : 1;
    const lacuna_kernel *kernel;
    assert_ok(lacuna_kernel_get(device, &spec, &kernel));
    assert_in_range(lacuna_kernel_resident_blocks(kernel), info->processors / 2, info->processors);

    int32_t words[4];
    void *memory;
    assert_ok(lacuna_alloc(device, sizeof words, &memory));
    struct store_args args = {memory, 10};
    assert_ok(lacuna_launch(kernel, (lacuna_grid){.x = 4}, &args, sizeof args, NULL));
    assert_ok(lacuna_download(device, words, memory, sizeof words, NULL));
    assert_memory_equal(words, ((int32_t[]){10, 11, 12, 13}), sizeof words);
    assert_ok(lacuna_free(device, memory));
}

TEST(the_compiler_says_what_is_wrong)
{
    const lacuna_kernel *kernel;
    lacuna_kernel_spec spec = {.name = "broken", .generate = copy_text, .threads = 1};
    spec.config = ".version 7.1\n.target sm_80\n.address_size 64\n"
                  ".visible .entry broken() { mov.u32 %undeclared, 0; }\n";
    assert_fails(lacuna_kernel_get(open_or_skip(state), &spec, &kernel), LACUNA_DEVICE_ERROR,
                 "%undeclared");
}

#define ON(device, test) \
    ((struct CMUnitTest){.name = device " " #test, .test_func = (test), .initial_state = (device)})

static int check_runs;
static bool check_fails;

static lacuna_status count_and_judge(lacuna_device *device)
{
    (void)device;
    check_runs++;
    return check_fails ? lacuna_fail(LACUNA_DEVICE_ERROR, "it miscounts") : LACUNA_OK;
}

TEST(a_check_runs_until_it_has_passed)
{
    static lacuna_device_check first = {.kind = LACUNA_CPU, .run = count_and_judge},
                               foreign = {.kind = LACUNA_HIP, .run = count_and_judge},
                               second = {.kind = LACUNA_CPU, .run = count_and_judge};
    lacuna_device *cpu = open_or_skip(state), *again;
    lacuna_device_add_check(&first);
    lacuna_device_add_check(&foreign);
    assert_ok(lacuna_device_open("cpu", &again));
    assert_int_equal(check_runs, 1);

    check_fails = true;
    lacuna_device_add_check(&second);
    assert_fails(lacuna_device_open("cpu", &again), LACUNA_DEVICE_ERROR, "open cpu: it miscounts");
    assert_null(again);
    check_fails = false;
    for (int i = 0; i < 2; i++)
        assert_ok(lacuna_device_run_checks(cpu));
    assert_int_equal(check_runs, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("cpu", is_described_and_listed),
        ON("cpu", bytes_make_the_round_trip),
        ON("cpu", nothing_and_too_much),
        ON("cpu", large_blocks_start_on_a_huge_page),
        ON("cpu", a_graph_calls_its_work_at_each_replay),
        ON("cpu", kernels_are_refused),
        ON("cpu", a_check_runs_until_it_has_passed),
        ON("cuda:0", the_first_kernel_and_flag_come_during_capture),
        ON("cuda:0", is_described_and_listed),
        ON("cuda:0", bytes_make_the_round_trip),
        ON("cuda:0", nothing_and_too_much),
        ON("cuda:0", a_new_thread_launches),
        ON("cuda:0", the_widest_launch_fills_the_device),
        ON("cuda:0", the_compiler_says_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
