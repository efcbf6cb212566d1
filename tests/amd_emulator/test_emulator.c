/* Each check fires on a kernel with one mistake, and stays silent on the kernel without it. */
#include "support.h"

#include <elf.h>

static const char *const archs[] = {"gfx942", "gfx950", "gfx1200", "gfx1201"};

/* Ways to spoil a finished code object */

static void *section(lacuna_code *code, uint32_t type, uint64_t flags, size_t *bytes)
{
    const Elf64_Ehdr *header = code->data;
    Elf64_Shdr *s = (Elf64_Shdr *)((char *)code->data + header->e_shoff);
    while (s->sh_type != type || s->sh_flags != flags)
        s++;
    *bytes = s->sh_size;
    return (char *)code->data + s->sh_offset;
}

static bool is_gfx12(const lacuna_code *code)
{
    return ((const Elf64_Ehdr *)code->data)->e_flags < 0x100;
}

/* The last that has these bits. */
static uint32_t *last_instruction(lacuna_code *code, uint32_t mask, uint32_t bits)
{
    size_t bytes;
    uint32_t *words = section(code, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, &bytes), *found = NULL;
    for (; *words != (is_gfx12(code) ? 0xBFB00000 : 0xBF810000) /* s_endpgm */; words++)
        found = (*words & mask) == bits ? words : found;
    assert_non_null(found);
    return found;
}

#define S_NOP UINT32_C(0xBF800000)

static uint32_t *last_control(lacuna_code *code, uint32_t gfx9, uint32_t gfx12)
{
    return last_instruction(code, 0xFFFF0000, S_NOP | (is_gfx12(code) ? gfx12 : gfx9) << 16);
}

static void remove_load_wait(lacuna_code *code)
{
    *last_control(code, 0x0C, 0x40) = S_NOP;
}

static void remove_lds_wait(lacuna_code *code)
{
    *last_control(code, 0x0C, 0x46) = S_NOP;
}

static void remove_alu_wait(lacuna_code *code)
{
    *last_control(code, 0, 0x08) = S_NOP;
}

static void remove_barrier(lacuna_code *code)
{
    *last_control(code, 0x0A, 0x14) = S_NOP;
    if (is_gfx12(code))
        *last_instruction(code, 0xFFFFFF00, 0xBE804E00) = S_NOP;
}

static void remove_one_wait_state(lacuna_code *code)
{
    if (is_gfx12(code)) {
        *last_instruction(code, UINT32_MAX, 0x7E000000) = S_NOP; /* v_nop */
        return;
    }
    uint32_t *nop = last_control(code, 0, 0);
    assert_true(*nop > S_NOP);
    --*nop;
}

static void declare_fewer_registers(lacuna_code *code)
{
    size_t bytes;
    uint32_t *descriptor = section(code, SHT_PROGBITS, SHF_ALLOC, &bytes);
    descriptor[11] = 0;
    descriptor[12] &= ~0x3Fu;
    char *note = section(code, SHT_NOTE, SHF_ALLOC, &bytes);
    ((char *)memmem(note, bytes, ".vgpr_count", 11))[11] = 4;
}

static void rename_arguments(lacuna_code *code)
{
    ((char *)memmem(code->data, code->size, ".args", 5))[1] = 'A';
}

static void rename_processor(lacuna_code *code)
{
    ((Elf64_Ehdr *)code->data)->e_flags ^= 0x300;
}

static void spoil_an_opcode(lacuna_code *code)
{
    *last_control(code, 0x0C, 0x40) |= 0x7F0000;
}

/* Kernels */

static void load_far(amd_builder *b, struct registers r)
{
    amd(b, v_mov_b32, r.result, 4 * THREADS - 4);
    amd(b, global_load_dword, r.result, r.result, r.words, amd_offset(r.wrong));
}

static void load_from_buffer(amd_builder *b, struct registers r)
{
    amd_val buffer = amd_sgprs(b, 4, "buffer");
    amd_describe_buffer(b, buffer, r.words, 40);
    amd(b, buffer_load_dword, r.result, r.offset, buffer, r.wrong ? 4 : 0);
    amd(b, v_add_u32, r.result, 7, r.result);
}

static void load_argument(amd_builder *b, struct registers r)
{
    amd_val word = amd_sgpr(b, "word");
    amd(b, s_load_dword, word, amd_args_pointer(), amd_offset(r.wrong ? 8 : 4));
    amd(b, v_and_b32, r.result, word, 0);
}

static void pack_ones(amd_builder *b, struct registers r)
{
    amd_val one = amd_vgpr(b, "one");
    amd_copy(b, one, 1.0);
    amd_copy(b, r.result, 0);
    amd(b, v_cvt_pk_fp8_f32, r.result, one, one);
    if (!r.wrong)
        amd(b, s_nop, 0);
    amd(b, v_cvt_pk_fp8_f32, r.result, one, one, amd_high_half());
    amd(b, v_lshrrev_b32, r.result, 24, r.result);
    amd(b, v_cvt_f32_fp8, r.result, r.result);
    amd(b, v_cvt_u32_f32, r.result, r.result);
}

static void write_some_lanes(amd_builder *b, struct registers r)
{
    amd_val mask = amd_mask(b, "mask");
    amd(b, v_cmp_ne_u32, mask, r.wrong ? 5 : THREADS, amd_thread_id());
    AMD_WHERE (b, mask)
        amd(b, v_mov_b32, r.result, 3);
}

static void use_many_registers(amd_builder *b, struct registers r)
{
    amd_val many = amd_vgprs(b, 16, "many");
    amd_copy(b, many, 9);
    amd(b, v_mov_b32, r.result, amd_at(many, 15));
}

static void write_lds_far(amd_builder *b, struct registers r)
{
    amd(b, ds_write_b32, r.offset, r.offset, amd_offset(LDS_BYTES - 4 * THREADS + 4 * r.wrong));
    amd(b, v_mov_b32, r.result, 0);
}

static void reverse_through_lds(amd_builder *b, struct registers r)
{
    amd(b, ds_write_b32, r.offset, amd_thread_id());
    amd(b, v_sub_u32, r.result, 4 * THREADS - 4, r.offset);
    if (r.wrong)
        amd_bare_barrier(b);
    else
        amd_barrier(b);
    amd(b, ds_read_b32, r.result, r.result);
}

/* Neighbouring bytes belong to different waves, which is no race unless they are the same. */
static void share_words(amd_builder *b, struct registers r)
{
    amd(b, v_lshrrev_b32, r.result, r.wrong ? 7 : 6, amd_thread_id());
    amd(b, v_and_or_b32, r.result, r.offset, 0xFC, r.result);
    amd(b, ds_write_b8, r.result, r.result);
}

static void reuse_a_scalar(amd_builder *b, struct registers r)
{
    amd_val scalar = amd_sgpr(b, "scalar");
    amd(b, s_mov_b32, scalar, 5);
    amd(b, v_mov_b32, r.result, scalar);
    amd(b, s_mov_b32, scalar, 6);
    amd(b, v_add_u32, r.result, scalar, r.result);
}

struct product {
    amd_op op;
    amd_val d, a, b, index;
};

/* Ones times ones, so that each instruction adds 16 to each sum. */
static struct product prepare_product(amd_builder *b)
{
    bool cdna = amd_target_of(b)->generation == 9;
    struct product p = {.op = cdna ? AMD_v_smfmac_f32_16x16x32_f16 : AMD_v_swmmac_f32_16x16x32_f16};
    p.d = amd_vgprs(b, cdna ? 4 : 8, "d");
    p.a = amd_vgprs(b, cdna ? 2 : 4, "a");
    p.b = amd_vgprs(b, cdna ? 4 : 8, "b");
    p.index = amd_vgpr(b, "index");
    amd_copy(b, p.d, 0);
    amd_copy(b, p.a, 0x3C003C00);
    amd_copy(b, p.b, 0x3C003C00);
    amd_copy(b, p.index, 0x4444);
    return p;
}

/* The second product takes the first one's sums as its A: halves of 0 and 2.75. */
static void chain_products(amd_builder *b, struct registers r)
{
    struct product p = prepare_product(b), q = prepare_product(b);
    amd_emit(b, p.op, p.d, p.a, p.b, p.index);
    amd_emit(b, q.op, q.d, amd_slice(p.d, 0, q.a.count), q.b, q.index);
    amd(b, v_cvt_i32_f32, r.result, amd_at(q.d, 0));
}

enum { CDNA = 3, RDNA = 12, ALL = 15 }; /* sets of `archs` */

static const struct example {
    const char *name;
    int archs;
    void (*body)(amd_builder *, struct registers);
    void (*spoil)(lacuna_code *); /* without it, the body makes the mistake */
    const char *complaint;
    uint32_t answer; /* the last thread's */
} examples[] = {
    {"a global access out of bounds", ALL, load_far, NULL, "outside every allocation", 127},
    {"a buffer's scalar offset", ALL, load_from_buffer, NULL, "only its scalar offset", 7},
    {"an argument out of bounds", ALL, load_argument, NULL, "beyond the arguments", 0},
    {"an LDS access out of bounds", ALL, write_lds_far, NULL, "outside the block's 4096", 0},
    {"an uninitialised lane", ALL, write_some_lanes, NULL, "lane 5: v2 is uninitialised", 3},
    {"an undeclared register", ALL, use_many_registers, declare_fewer_registers, "not declare", 9},
    {"no wait for a load", ALL, add_one, remove_load_wait, "read before the wait", 128},
    {"no wait for an LDS read", ALL, reverse_through_lds, remove_lds_wait, "before the wait", 0},
    {"no barrier", ALL, reverse_through_lds, remove_barrier, "an LDS race", 0},
    {"no wait before a barrier", ALL, reverse_through_lds, NULL, "an LDS race", 0},
    {"two writers of a byte", ALL, share_words, NULL, "an LDS race", 0xFD},
    {"a missing wait state", ALL, chain_products, remove_one_wait_state, "too few wait states", 22},
    {"adjacent conversions into a word", CDNA, pack_ones, NULL, "too few wait states", 1},
    {"no s_wait_alu", RDNA, reuse_a_scalar, remove_alu_wait, "without s_wait_alu", 11},
    {"an unknown instruction", ALL, add_one, spoil_an_opcode, "an unknown instruction", 128},
    {"no arguments in the metadata", ALL, add_one, rename_arguments, "needs .args", 128},
    {"another XNACK mode", CDNA, add_one, rename_processor, "e_flags", 128},
};

static lacuna_status run(size_t arch, struct source source, uint32_t *answer,
                         char complaint[MESSAGE_BYTES])
{
    lacuna_device *device;
    const lacuna_kernel *kernel;
    char name[16];
    snprintf(name, sizeof name, "hip:%zu", arch);
    assert_ok(lacuna_device_open(name, &device));
    uint32_t *words = numbered_words(device);
    source.arch = archs[arch];
    lacuna_status status = load(device, &source, &kernel);
    if (status == LACUNA_OK)
        status = lacuna_launch(kernel, (lacuna_grid){1, 1, 1}, &words, sizeof words, NULL);
    if (status == LACUNA_OK)
        status = lacuna_download(device, answer, words + THREADS - 1, sizeof *answer, NULL);
    lacuna_emu_recover(complaint);
    assert_ok(lacuna_free(device, words));
    return status;
}

static void check_example(void **state)
{
    const struct example *e = *state;
    for (size_t arch = 0; arch < COUNT_OF(archs); arch++) {
        char complaint[MESSAGE_BYTES];
        uint32_t answer = 0;
        if (!(e->archs >> arch & 1))
            continue;
        assert_ok(run(arch, (struct source){.body = e->body}, &answer, complaint));
        assert_int_equal(answer, e->answer);
        struct source wrong = {.body = e->body, .wrong = !e->spoil, .spoil = e->spoil};
        assert_int_not_equal(run(arch, wrong, &answer, complaint), LACUNA_OK);
        assert_contains(complaint, e->complaint);
    }
}

/* Three turns, each with a product and a read of a word a lane: in a row, or from every other bank.
 * The access outside the loop has conflicts that must not count. */
static void read_in_a_loop(amd_builder *b, struct registers r)
{
    struct product p = prepare_product(b);
    amd_val turn = amd_sgpr(b, "turn"), address = amd_vgpr(b, "address");
    amd(b, v_lshlrev_b32, address, 3, r.offset);
    amd(b, ds_read_b32, r.result, address);
    amd(b, v_lshlrev_b32, address, r.wrong ? 1 : 0, r.offset);
    AMD_FOR (b, turn, 0, 3, 1) {
        amd(b, ds_read_b32, r.result, address);
        amd_emit(b, p.op, p.d, p.a, p.b, p.index);
    }
}

TEST(the_main_loop_is_counted)
{
    static const int waves[] = {2, 2, 4, 4}, phases[] = {4, 2, 4, 4};
    static const int traffic[] = {64, 64, 16, 16}; /* a word a lane in 16 clocks, on 4 or 2 SIMDs */
    for (size_t arch = 0; arch < COUNT_OF(archs); arch++)
        for (int strided = 0; strided < 2; strided++) {
            char complaint[MESSAGE_BYTES];
            struct source source = {.body = read_in_a_loop, .wrong = strided};
            assert_ok(run(arch, source, &(uint32_t){0}, complaint));
            struct counts counts = lacuna_emu_main_loop();
            assert_int_equal(counts.matrix_clocks, 3 * waves[arch] * 16);
            assert_int_equal(counts.lds_bytes, 3 * THREADS * 4);
            assert_true(counts.lds_bytes_a_clock == traffic[arch]);
            assert_int_equal(counts.bank_conflicts, strided * 3 * phases[arch]);
        }
}

int main(void)
{
    setenv("LACUNA_EMULATOR_ARCH", "gfx942,gfx950,gfx1200,gfx1201", 1);
    unsetenv("LACUNA_ARCH");
    struct CMUnitTest tests[COUNT_OF(examples) + 1] = {cmocka_unit_test(the_main_loop_is_counted)};
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        tests[i + 1] = (struct CMUnitTest){.name = examples[i].name,
                                           .test_func = check_example,
                                           .initial_state = (void *)&examples[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
