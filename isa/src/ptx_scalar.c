/* Arithmetic from one table, packed conversions, and blocks. */
#include <lacuna/ptx.h>

#include <string.h>

enum {
    UNTYPED = 1, /* takes b32 for u32 */
    SHIFTS = 2,  /* the last operand is a 32-bit count */
    COMPARES = 4,
    WIDENS = 8,
};

/* The mnemonic for integers and for floats; NULL where there is none. */
static const struct op {
    const char *integer, *real;
    int operands, flags;
} ops[] = {
    [PTX_OP_ADD] = {"add", "add.rn", 2, 0},
    [PTX_OP_SUB] = {"sub", "sub.rn", 2, 0},
    [PTX_OP_MUL] = {"mul.lo", "mul.rn", 2, 0},
    [PTX_OP_MAD] = {"mad.lo", "fma.rn", 3, 0},
    [PTX_OP_DIV] = {"div", "div.rn", 2, 0},
    [PTX_OP_REM] = {"rem", NULL, 2, 0},
    [PTX_OP_MIN] = {"min", "min", 2, 0},
    [PTX_OP_MAX] = {"max", "max", 2, 0},
    [PTX_OP_ABS] = {"abs", "abs", 1, 0},
    [PTX_OP_NEG] = {"neg", "neg", 1, 0},
    [PTX_OP_AND] = {"and", NULL, 2, UNTYPED},
    [PTX_OP_OR] = {"or", NULL, 2, UNTYPED},
    [PTX_OP_XOR] = {"xor", NULL, 2, UNTYPED},
    [PTX_OP_NOT] = {"not", NULL, 1, UNTYPED},
    [PTX_OP_SHL] = {"shl", NULL, 2, UNTYPED | SHIFTS},
    [PTX_OP_SHR] = {"shr", NULL, 2, SHIFTS},
    [PTX_OP_POPC] = {"popc", NULL, 1, UNTYPED},
    [PTX_OP_PRMT] = {"prmt", NULL, 3, UNTYPED},
    [PTX_OP_SHF_R] = {"shf.r.wrap", NULL, 3, UNTYPED},
    [PTX_OP_MUL_HI] = {"mul.hi", NULL, 2, 0},
    [PTX_OP_MUL_WIDE] = {"mul.wide", NULL, 2, WIDENS},
    [PTX_OP_EX2] = {NULL, "ex2.approx.ftz", 1, 0},
    [PTX_OP_RCP] = {NULL, "rcp.approx.ftz", 1, 0},
    [PTX_OP_EQ] = {"setp.eq", "setp.eq", 2, COMPARES},
    [PTX_OP_NE] = {"setp.ne", "setp.neu", 2, COMPARES},
    [PTX_OP_LT] = {"setp.lt", "setp.lt", 2, COMPARES},
    [PTX_OP_LE] = {"setp.le", "setp.le", 2, COMPARES},
    [PTX_OP_GT] = {"setp.gt", "setp.gt", 2, COMPARES},
    [PTX_OP_GE] = {"setp.ge", "setp.ge", 2, COMPARES},
};

static const char *const formats[2][3] = {
    {"%s.%t %v, %v", "%s.%t %v, %v, %v", "%s.%t %v, %v, %v, %v"},
    {"%s.%b %v, %v", "%s.%b %v, %v, %v", "%s.%b %v, %v, %v, %v"},
};

/* Lets callers write index arithmetic as they mean it, and still get shifts and masks. */
static ptx_op reduce_strength(ptx_op code, ptx_val *v)
{
    bool is_unsigned = v[0].type == PTX_U32 || v[0].type == PTX_U64;
    int64_t divisor = v[1].id < 0 ? v[1].integer : 0;
    if (!is_unsigned || divisor < 1 || (divisor & (divisor - 1)))
        return code;
    v[1] = ptx_int(code == PTX_OP_DIV ? __builtin_ctzll((uint64_t)divisor) : divisor - 1);
    return code == PTX_OP_DIV ? PTX_OP_SHR : PTX_OP_AND;
}

/* The assembler divides even by a constant through a reciprocal, in some 200 cycles. The multiplier
 * has 33 bits, and its highest is added in halves so that nothing overflows. */
static ptx_val emit_divide(ptx_builder *b, ptx_val x, uint32_t divisor)
{
    int shift = 32 - __builtin_clz(divisor - 1);
    uint32_t multiplier = (uint32_t)((((UINT64_C(1) << shift) - divisor) << 32) / divisor + 1);
    ptx_val low = ptx_mul_hi(b, x, multiplier);
    ptx_val half = ptx_shr(b, ptx_sub(b, x, low), 1);
    return ptx_shr(b, ptx_add(b, half, low), shift - 1);
}

static bool has_constant_divisor(ptx_op code, const ptx_val *v)
{
    return (code == PTX_OP_DIV || code == PTX_OP_REM) && v[0].type == PTX_U32 && v[1].id < 0 &&
           v[1].integer > 2 && v[1].integer <= UINT32_MAX;
}

ptx_val lacuna_ptx_op(ptx_builder *b, ptx_op code, const ptx_val *operands, int count)
{
    ptx_val v[3] = {0};
    if ((size_t)code >= sizeof ops / sizeof *ops || ops[code].operands != count) {
        lacuna_ptx_fail(b, "there is no operation %d with %d operands", (int)code, count);
        return v[0];
    }
    memcpy(v, operands, (size_t)count * sizeof *v);
    if (code == PTX_OP_DIV || code == PTX_OP_REM)
        code = reduce_strength(code, v);
    if (has_constant_divisor(code, v)) {
        ptx_val quotient = emit_divide(b, v[0], (uint32_t)v[1].integer);
        return code == PTX_OP_DIV ? quotient : ptx_sub(b, v[0], ptx_mul(b, quotient, v[1]));
    }

    const struct op *op = &ops[code];
    const char *name = op->integer ? op->integer : op->real;
    ptx_type type = lacuna_ptx_unify(b, name, v, op->flags & SHIFTS ? 1 : count);
    const char *mnemonic = ptx_is_float(type) ? op->real : op->integer;
    if (!mnemonic)
        lacuna_ptx_fail(b, "%s does not take %s", name, op->real ? "integers" : "floats");

    ptx_type wide = type == PTX_S32 ? PTX_S64 : PTX_U64;
    ptx_val d = ptx_reg(b, op->flags & COMPARES ? PTX_PRED : op->flags & WIDENS ? wide : type);
    lacuna_ptx_emit(b, formats[op->flags & UNTYPED][count - 1], mnemonic, type, d, v[0], v[1],
                    v[2]);
    return d;
}

ptx_val lacuna_ptx_cvt_pack_satfinite(ptx_builder *b, ptx_format format, ptx_val low, ptx_val high)
{
    ptx_val d = ptx_reg(b, format == PTX_E4M3 || format == PTX_E5M2 ? PTX_U16 : PTX_U32);
    if (format == PTX_S8) {
        low = ptx_cvt(b, PTX_S32, low);
        high = ptx_cvt(b, PTX_S32, high);
        lacuna_ptx_emit(b, "cvt.pack.sat.s8.s32.b32 %v, %v, %v, 0", d, high, low);
    } else {
        lacuna_ptx_require(b, 81);
        lacuna_ptx_emit(b, "cvt.rn.satfinite.%sx2.f32 %v, %v, %v", ptx_format_name(format), d, high,
                        low);
    }
    return ptx_cvt(b, PTX_U32, d);
}

ptx_val lacuna_ptx_cvt_pack(ptx_builder *b, ptx_format format, ptx_val low, ptx_val high)
{
    if (ptx_format_bytes(format) == 1)
        return ptx_cvt_pack_satfinite(b, format, low, high);
    ptx_val d = ptx_reg(b, PTX_U32);
    lacuna_ptx_emit(b, "cvt.rn.%sx2.f32 %v, %v, %v", ptx_format_name(format), d, high, low);
    return d;
}

static ptx_val emit_half(ptx_builder *b, ptx_val word, int index)
{
    ptx_vec halves = ptx_regs(b, PTX_U16, 2);
    lacuna_ptx_emit(b, "mov.b32 %V, %v", halves, word);
    return ptx_at(halves, index);
}

ptx_val lacuna_ptx_cvt_f16x2(ptx_builder *b, ptx_format format, ptx_val packed, int index)
{
    ptx_val pair = emit_half(b, packed, index), d = ptx_reg(b, PTX_U32);
    lacuna_ptx_require(b, 81);
    lacuna_ptx_emit(b, "cvt.rn.f16x2.%sx2 %v, %v", ptx_format_name(format), d, pair);
    return d;
}

ptx_val lacuna_ptx_cvt_unpack(ptx_builder *b, ptx_format format, ptx_val packed, int index)
{
    if (format == PTX_BF16)
        return ptx_as(PTX_F32, index ? ptx_and(b, packed, 0xFFFF0000) : ptx_shl(b, packed, 16));
    if (format == PTX_S8) {
        /* A selector with its top bit set spreads the byte's sign. */
        ptx_val extended = ptx_prmt(b, packed, 0, 0x8880 + 0x1111 * index);
        return ptx_cvt(b, PTX_F32, ptx_as(PTX_S32, extended));
    }
    if (format != PTX_F16)
        packed = ptx_cvt_f16x2(b, format, packed, index / 2);
    ptx_val half = emit_half(b, packed, index % 2), d = ptx_reg(b, PTX_F32);
    lacuna_ptx_emit(b, "cvt.f32.f16 %v, %v", d, half);
    return d;
}

ptx_block lacuna_ptx_open_if(ptx_builder *b, ptx_val predicate, bool sense)
{
    ptx_block block = {.open = true, .end = ptx_new_label(b, "end")};
    lacuna_ptx_guard(b, predicate, !sense);
    ptx_bra(b, block.end);
    return block;
}

ptx_block lacuna_ptx_open_loop(ptx_builder *b, const char *name, ptx_val first, ptx_val limit,
                               ptx_val step)
{
    ptx_val v[] = {first, limit, step};
    ptx_val counter = ptx_var(b, lacuna_ptx_unify(b, name, v, 3), first);
    ptx_block block = lacuna_ptx_open_if(b, ptx_lt(b, counter, limit), true);
    block.top = ptx_new_label(b, name);
    block.counter = counter;
    block.limit = limit;
    block.step = step;
    ptx_place(b, block.top);
    ptx_nounroll(b);
    return block;
}

void lacuna_ptx_close(ptx_builder *b, ptx_block *block)
{
    if (block->top.name) {
        ptx_advance(b, block->counter, block->step);
        ptx_when(b, ptx_lt(b, block->counter, block->limit));
        ptx_bra(b, block->top);
    }
    ptx_place(b, block->end);
    block->open = false;
}
