/* What every AMD kernel's generator shares. */
#ifndef LACUNA_AMD_EMIT_H
#define LACUNA_AMD_EMIT_H

#include "gpu/operand.h"

#include <lacuna/amdgpu.h>
#include <lacuna/kernel.h>

/* gfx942 has the FNUZ dialect of fp8, and later chips the OCP one. */
static inline bool has_dialect(int generation, lacuna_type type)
{
    return generation == 942 ? !is_fp8(type) : !is_fnuz(type);
}

/* to += x y, all of 64 bits. `to` is in SGPRs, and the others are too, or constant. */
static inline void emit_add_product(amd_builder *b, amd_val to, amd_val x, amd_val y)
{
    amd_mad_u64(b, to, amd_word(x, 0), y, to);
    amd_val cross = amd_sgpr(b, "cross term");
    amd(b, s_mul_i32, cross, amd_word(x, 1), amd_word(y, 0));
    amd(b, s_add_u32, amd_at(to, 1), amd_at(to, 1), cross);
    amd_release(b, cross);
}

/* `generation` is 942, 950, 1200 or 1201. The spec must outlive the builder. */
amd_builder *lacuna_amd_begin_kernel(const lacuna_kernel_spec *spec, int generation,
                                     size_t args_bytes, int lds_bytes);

/* Frees the builder, and hands its code object to the host runtime. */
lacuna_status lacuna_amd_finish_kernel(amd_builder *b, const lacuna_kernel_spec *spec,
                                       lacuna_code *code);

#endif
