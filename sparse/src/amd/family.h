/* The families of AMD matmul kernels. One generator serves both; their tilings differ. */
#ifndef LACUNA_AMD_FAMILY_H
#define LACUNA_AMD_FAMILY_H

#include "gpu/family.h"

extern const struct family lacuna_cdna_family, lacuna_rdna_family;

static inline bool is_rdna(int generation)
{
    return generation >= 1200;
}

static inline const struct family *family_for(int generation)
{
    return is_rdna(generation) ? &lacuna_rdna_family : &lacuna_cdna_family;
}

/* Runs each shape of matrix instruction on a problem whose answer is known. */
lacuna_status lacuna_amd_check_known_answers(lacuna_device *device);

#endif
