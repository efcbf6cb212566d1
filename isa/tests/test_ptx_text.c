/* The exact text of small pieces. */
#include "support.h"

/* Compares what lies between the declarations and the final ret, less its indentation. */
static void expect_body(ptx_builder *b, const char *expected)
{
    char *text = finish(b), *body = strstr(text, "{\n") + 2, *end = text;
    while (strncmp(body, "\t.reg", 5) == 0)
        body = strchr(body, '\n') + 1;
    body[strlen(body) - strlen("\tret;\n}\n")] = '\0';
    for (; *body; body++)
        if (*body != '\t')
            *end++ = *body;
    *end = '\0';
    assert_string_equal(text, expected);
    free(text);
}

TEST(a_module_declares_what_it_uses)
{
    ptx_kernel kernel = plain_kernel;
    kernel.blocks_per_sm = 2;
    ptx_builder *b = lacuna_ptx_begin(&kernel);
    lacuna_ptx_require(b, 85);
    lacuna_ptx_require(b, 81);
    ptx_comment(b, "one line\nonly");
    ptx_eq(b, ptx_special(b, "tid.x"), 0);
    char *text = finish(b);
    assert_string_equal(text, ".version 8.5\n.target sm_90a\n.address_size 64\n\n"
                              ".extern .shared .align 1024 .b8 smem[];\n\n"
                              ".visible .entry sample(.param .align 64 .b8 args[256])\n"
                              ".maxntid 128\n.minnctapersm 2\n{\n"
                              "\t.reg .pred %p<1>;\n\t.reg .b32 %r<1>;\n\n"
                              "\t// one line\n"
                              "\tmov.u32 %r0, %tid.x;\n"
                              "\tsetp.eq.u32 %p0, %r0, 0;\n"
                              "\tret;\n}\n");
    free(text);
}

TEST(constants_take_the_type_of_their_registers)
{
    ptx_builder *b = begin();
    ptx_val f32 = ptx_reg(b, PTX_F32), f64 = ptx_reg(b, PTX_F64), s64 = ptx_reg(b, PTX_S64);
    ptx_mad(b, f32, 2, -0.0);
    ptx_sub(b, 1, f64);
    ptx_max(b, s64, INT64_MIN);
    ptx_selp(b, ptx_ne(b, f32, 0.5), f32, 1);
    expect_body(b, "fma.rn.f32 %r1, %r0, 0f40000000, 0f80000000;\n"
                   "sub.rn.f64 %d2, 0d3FF0000000000000, %d0;\n"
                   "max.s64 %d3, %d1, -9223372036854775808;\n"
                   "setp.neu.f32 %p0, %r0, 0f3F000000;\n"
                   "selp.b32 %r2, %r0, 0f3F800000, %p0;\n");
}

TEST(only_unsigned_division_by_a_constant_becomes_shifts)
{
    ptx_builder *b = begin();
    ptx_val x = ptx_reg(b, PTX_U32);
    ptx_div(b, x, 32);
    ptx_rem(b, x, 32);
    ptx_rem(b, x, 7);
    ptx_div(b, ptx_as(PTX_S32, x), 32);
    expect_body(b, "shr.u32 %r1, %r0, 5;\n"
                   "and.b32 %r2, %r0, 31;\n"
                   "mul.hi.u32 %r3, %r0, 613566757;\n"
                   "sub.u32 %r4, %r0, %r3;\n"
                   "shr.u32 %r5, %r4, 1;\n"
                   "add.u32 %r6, %r5, %r3;\n"
                   "shr.u32 %r7, %r6, 2;\n"
                   "mul.lo.u32 %r8, %r7, 7;\n"
                   "sub.u32 %r9, %r0, %r8;\n"
                   "div.s32 %r10, %r0, 32;\n");
}

TEST(widths_change_only_where_asked)
{
    ptx_builder *b = begin();
    ptx_val x = ptx_reg(b, PTX_S32);
    ptx_shl(b, ptx_mul_wide(b, x, 3), x);
    ptx_cvt(b, PTX_S32, x);
    ptx_cvt(b, PTX_S32, ptx_cvt(b, PTX_F64, ptx_cvt(b, PTX_F32, x)));
    expect_body(b, "mul.wide.s32 %d0, %r0, 3;\n"
                   "shl.b64 %d1, %d0, %r0;\n"
                   "cvt.rn.f32.s32 %r1, %r0;\n"
                   "cvt.f64.f32 %d2, %r1;\n"
                   "cvt.rni.s32.f64 %r2, %d2;\n");
}

TEST(packing_names_the_high_element_first)
{
    ptx_builder *b = begin();
    ptx_vec x = ptx_regs(b, PTX_F32, 2);
    ptx_val packed = ptx_cvt_pack(b, PTX_BF16, ptx_at(x, 0), ptx_at(x, 1));
    ptx_cvt_unpack(b, PTX_BF16, packed, 0);
    ptx_cvt_unpack(b, PTX_E4M3, packed, 2);
    expect_body(b, "cvt.rn.bf16x2.f32 %r2, %r1, %r0;\n"
                   "shl.b32 %r3, %r2, 16;\n"
                   "mov.b32 {%h0, %h1}, %r2;\n"
                   "cvt.rn.f16x2.e4m3x2 %r4, %h1;\n"
                   "mov.b32 {%h2, %h3}, %r4;\n"
                   "cvt.f32.f16 %r5, %h2;\n");
}

TEST(arguments_load_with_their_c_types)
{
    struct args {
        char *data;
        int32_t count;
        float scale;
    };
    ptx_builder *b = begin();
    ptx_neg(b, ptx_arg(b, struct args, count));
    ptx_neg(b, ptx_arg_at(b, 32, struct args, scale));
    ptx_add(b, ptx_arg(b, struct args, data), 1);
    expect_body(b, "ld.param.b32 %r0, [args+8];\n"
                   "neg.s32 %r1, %r0;\n"
                   "ld.param.b32 %r2, [args+44];\n"
                   "neg.f32 %r3, %r2;\n"
                   "ld.param.b64 %d0, [args];\n"
                   "add.u64 %d1, %d0, 1;\n");
}

TEST(a_guard_covers_one_instruction)
{
    ptx_builder *b = begin();
    ptx_val global = ptx_reg(b, PTX_U64), shared = ptx_reg(b, PTX_U32);
    ptx_unless(b, ptx_reg(b, PTX_PRED));
    ptx_vec words = ptx_ld_vec(b, PTX_U32, 4, ptx_address(PTX_READ_ONLY, global, -16));
    ptx_st_vec(b, ptx_shared(shared, 8), ptx_slice(words, 2, 2));
    ptx_st_bytes(b, 1, ptx_global(global, 0), ptx_slice(words, 0, 1));
    expect_body(b, "@!%p0 ld.global.nc.v4.b32 {%r1, %r2, %r3, %r4}, [%d0+-16];\n"
                   "st.shared.v2.b32 [%r0+8], {%r3, %r4};\n"
                   "st.global.u8 [%d0], %r1;\n");
}

TEST(blocks_nest_and_a_loop_may_run_no_times)
{
    ptx_builder *b = begin();
    ptx_val limit = ptx_reg(b, PTX_S32);
    PTX_FOR (b, i, 0, limit, 4)
        PTX_UNLESS (b, ptx_eq(b, i, 8))
            ptx_bar_sync(b, 1, 128);
    expect_body(b, "mov.b32 %r1, 0;\n"
                   "setp.lt.s32 %p0, %r1, %r0;\n"
                   "@!%p0 bra $end_0;\n"
                   "$i_1:\n"
                   ".pragma \"nounroll\";\n"
                   "setp.eq.s32 %p1, %r1, 8;\n"
                   "@%p1 bra $end_2;\n"
                   "bar.sync 1, 128;\n"
                   "$end_2:\n"
                   "add.s32 %r1, %r1, 4;\n"
                   "setp.lt.s32 %p2, %r1, %r0;\n"
                   "@%p2 bra $i_1;\n"
                   "$end_0:\n");
}

TEST(a_tensor_load_names_only_the_options_given)
{
    ptx_builder *b = begin();
    ptx_val smem = ptx_reg(b, PTX_U32);
    ptx_box box = {
        .at = {ptx_int(7)}, .shared = ptx_shared(smem, 0), .barrier = ptx_shared(smem, 1024)};
    box.map = ptx_reg(b, PTX_U64);
    box.policy = ptx_reg(b, PTX_U64);
    ptx_tensor_load(b, &box);
    expect_body(b, "mov.b32 %r1, 7;\n"
                   "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes"
                   ".L2::cache_hint [%r0], [%d0, {%r1}], [%r0+1024], %d1;\n");
}

TEST(wgmma_takes_its_shape_from_its_operands)
{
    ptx_builder *b = begin();
    ptx_vec d = ptx_regs(b, PTX_F32, 4), descriptors = ptx_regs(b, PTX_U64, 2);
    ptx_wgmma_sp(b, .format = PTX_BF16, .d = d, .a = ptx_at(descriptors, 0),
                 .b = ptx_at(descriptors, 1), .meta = ptx_reg(b, PTX_U32), .selector = 1,
                 .b_transposed = true);
    expect_body(b, "wgmma.mma_async.sp.sync.aligned.m64n8k32.f32.bf16.bf16 {%r0, %r1, %r2, %r3}, "
                   "%d0, %d1, %r4, 1, 1, 1, 1, 0, 1;\n");
    assert_int_equal(ptx_wgmma_descriptor(128, 16), 0x4000004000010000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_module_declares_what_it_uses),
        cmocka_unit_test(constants_take_the_type_of_their_registers),
        cmocka_unit_test(only_unsigned_division_by_a_constant_becomes_shifts),
        cmocka_unit_test(widths_change_only_where_asked),
        cmocka_unit_test(packing_names_the_high_element_first),
        cmocka_unit_test(arguments_load_with_their_c_types),
        cmocka_unit_test(a_guard_covers_one_instruction),
        cmocka_unit_test(blocks_nest_and_a_loop_may_run_no_times),
        cmocka_unit_test(a_tensor_load_names_only_the_options_given),
        cmocka_unit_test(wgmma_takes_its_shape_from_its_operands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
