/* What planning must know of the CDNA and RDNA kernels. */
#include "gpu/cost.h"
#include "kernel.h"

#include <math.h>

extern const char lacuna_cdna_json[], lacuna_rdna_json[];

static const char *refuse_on_cdna(const lacuna_device_info *device, const struct problem *p)
{
    (void)p;
    return is_rdna(device->generation) ? "v_smfmac needs gfx942 or gfx950" : NULL;
}

static const char *refuse_on_rdna(const lacuna_device_info *device, const struct problem *p)
{
    (void)p;
    return is_rdna(device->generation) ? NULL : "v_swmmac needs gfx1200 or gfx1201";
}

/* Global loads take any address, so one kernel serves every alignment. */
static int x_alignment(const struct problem *p)
{
    (void)p;
    return 1;
}

static bool has_too_many_tiles(const struct problem *p, const int size[AXIS_COUNT])
{
    return ceil_div(p->f, size[F]) * ceil_div(p->n, size[N]) > INT32_MAX;
}

static const char *refuse_key(const struct kernel_key *key, const struct problem *p)
{
    struct kernel_key first = lacuna_amd_first_key(key);
    struct shape s;
    const char *refusal = lacuna_amd_shape(&first, &s);
    if (refusal)
        return refusal;
    if (key->tiling.split > 64)
        return "split must be at most 64";
    if (p && p->k / s.stage_k >= INT32_MAX / 2)
        return "k has more stages than a kernel can count";
    if (p && (has_too_many_tiles(p, s.finish.size) ||
              (key->tiling.split > 1 && has_too_many_tiles(p, lacuna_amd_sum_shape(key).size))))
        return "one batch has more tiles than a grid";
    return NULL;
}

/* Cost. These figures come from AMD's specifications, or are estimates: no card was measured.
 * A processor has four SIMDs: it is a compute unit of CDNA, or a pair of RDNA's. */

static const struct chip_rates chip = {
    .l2_bytes_alone = 48,
    .l2_bytes_together = 32,
    .store_bytes = 16,
    .load_latency = 1600,
    .barriers = 100,
    .launch_seconds = 3e-6,
};

static int resident_blocks(const lacuna_device_info *device, const struct shape *s)
{
    bool rdna = is_rdna(device->generation);
    int64_t per_simd = rdna ? min64(1536 / round_up(s->registers, 24), 16)
                            : min64(512 / round_up(s->registers, 8), 8);
    int64_t lds = (int64_t)device->shared_bytes * (rdna ? 2 : 1);
    return (int)max64(min64(SIMDS * per_simd * s->lanes / s->threads, lds / s->finish.lds_bytes),
                      1);
}

/* A wave issues an instruction every 4 clocks on CDNA, and every clock on RDNA. Transposing can
 * take more of them than the products hide. */
static double issue_clocks(const struct shape *s)
{
    int each = is_rdna(s->key->generation) ? 1 : 4;
    return (double)s->threads / s->lanes / SIMDS * lacuna_amd_stage_instructions(s) * each;
}

static struct stage_work stage_work(const lacuna_device_info *device, const struct shape *s)
{
    struct stage_work work = {.k = s->stage_k,
                              .stages_ahead = s->tiles[VALUES].sets,
                              .resident_blocks = resident_blocks(device, s)};
    for (const struct tile *t = s->tiles; t < s->tiles + OPERAND_COUNT; t++)
        work.bytes += t->rows * t->bytes;
    double lds_clocks = lacuna_amd_lds_traffic(s) / (device->generation == 942 ? 128.0 : 256.0);
    work.pipe_cycles = fmax(fmax(matrix_clocks(s), lds_clocks), issue_clocks(s));
    return work;
}

static double seconds(const lacuna_device_info *device, const struct kernel_key *key,
                      const struct problem *p, lacuna_bound *bound)
{
    struct kernel_key first = lacuna_amd_first_key(key);
    struct shape s;
    if (lacuna_amd_shape(&first, &s))
        return INFINITY;
    struct stage_work work = stage_work(device, &s);
    return lacuna_tiled_seconds(device, &chip, &key->tiling, &work,
                                lacuna_amd_workspace_bytes(key, p), p, bound);
}

/* Each kernel is named for only what its code depends on, so that splits share kernels. */
static int describe(const struct kernel_key *key, lacuna_kernel_spec specs[2])
{
    struct kernel_key first = lacuna_amd_first_key(key);
    specs[0] = (lacuna_kernel_spec){
        .generate = lacuna_amd_generate_matmul, .config = key, .threads = 128 * key->tiling.groups};
    lacuna_gpu_kernel_name(&specs[0], family_for(key->generation)->name, &first);
    if (key->tiling.split == 1)
        return 1;

    struct finish_shape shape = lacuna_amd_sum_shape(key);
    struct kernel_key sum = {
        .generation = key->generation,
        .type = first.epilogue.d.type,
        .epilogue = key->epilogue,
        .tiling = {.rows = shape.size[F], .cols = shape.size[N], .split = key->tiling.split},
    };
    specs[1] = (lacuna_kernel_spec){
        .generate = lacuna_amd_generate_sum, .config = key, .threads = shape.threads};
    lacuna_gpu_kernel_name(&specs[1], "sum", &sum);
    return 2;
}

#define FAMILY(name_)                                                                              \
    {                                                                                              \
        .name = #name_, .config = &(struct family_config){.json = lacuna_##name_##_json},          \
        .refuse_problem = refuse_on_##name_, .x_alignment = x_alignment, .refuse_key = refuse_key, \
        .seconds = seconds, .workspace_bytes = lacuna_amd_workspace_bytes, .describe = describe,   \
        .launch = lacuna_amd_launch,                                                               \
    }

const struct family lacuna_cdna_family = FAMILY(cdna), lacuna_rdna_family = FAMILY(rdna);
