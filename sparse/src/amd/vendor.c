/* What the shared planning must know of AMD GPUs. */
#include "emit.h"
#include "family.h"
#include "gpu/formats.h"

static int generation(const lacuna_device_info *device)
{
    return device->generation;
}

static lacuna_status check_dialect(const lacuna_device_info *device, const char *name,
                                   lacuna_type type)
{
    if (has_dialect(device->generation, type))
        return LACUNA_OK;
    return lacuna_fail(LACUNA_NOT_SUPPORTED, "%s.type is %s, which %s (%s) lacks: its fp8 is %s",
                       name, lacuna_type_name(type), device->name, device->arch,
                       is_fnuz(type) ? "OCP's" : "FNUZ");
}

static lacuna_status check_support(const lacuna_device_info *device, const struct problem *p)
{
    LACUNA_TRY(lacuna_gpu_check_types(device, p, check_dialect));
    if (p->s.layout != LACUNA_LAYOUT_PORTABLE && p->s.layout != LACUNA_LAYOUT_PORTABLE_COLUMNS)
        return lacuna_fail(LACUNA_INVALID_ARGUMENT,
                           "w.layout is not a portable one, which %s multiplies; "
                           "lacuna_convert makes it so",
                           device->name);
    return LACUNA_OK;
}

/* It is in this file so that a static link which can use an AMD GPU has it too. */
__attribute__((constructor)) static void add_check(void)
{
    static lacuna_device_check check = {.kind = LACUNA_HIP, .run = lacuna_amd_check_known_answers};
    lacuna_device_add_check(&check);
}

/* The device may have been opened before this library was loaded. */
static lacuna_status prepare(lacuna_device *device, struct plan *plan)
{
    (void)plan;
    return lacuna_device_run_checks(device);
}

static const struct family *const families[] = {&lacuna_cdna_family, &lacuna_rdna_family};

const struct vendor lacuna_amd_vendor = {
    .families = families,
    .family_count = COUNT_OF(families),
    .generation = generation,
    .check_support = check_support,
    .prepare = prepare,
    .formats = &lacuna_amd_formats,
};
