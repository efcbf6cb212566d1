/* The code of each shape of activation. */
#ifndef LACUNA_NVIDIA_ACTIVATION_H
#define LACUNA_NVIDIA_ACTIVATION_H

#include "emit.h"
#include "gpu/epilogue.h"

static inline bool is_smooth(enum activation_shape shape)
{
    return shape == GATED || shape == SQUASHED;
}

/* Changes registers in place: f32, or f64 for a shape that is not smooth. The arguments lie at
 * `args` in the parameter. */
void lacuna_emit_activation(ptx_builder *b, enum activation_shape shape, ptx_addr args,
                            ptx_vec values);

#endif
