/* The Hopper family as planning sees it: its limits and its launch. */
#include "hopper.h"

#include "layout.h"
#include "nvidia/gather.h"

extern const char lacuna_hopper_json[];

/* Coordinates and tile numbers are 32-bit and signed, and run a cluster's tile past the edge. */
#define MAX_EXTENT (INT64_C(1) << 30)

static const char *refuse_problem(const lacuna_device_info *device, const struct problem *p)
{
    if (device->generation != 90)
        return "wgmma runs on sm_90 alone";
    if (p->k == 0)
        return "there is no product to compute";
    if (p->f > MAX_EXTENT || p->n > MAX_EXTENT || p->k > MAX_EXTENT ||
        p->batches * ceil_div(p->f, BLOCK_ROWS) * ceil_div(p->n, 16) > MAX_EXTENT / 8)
        return "a size or the number of tiles is beyond 32-bit coordinates";
    return NULL;
}

/* Tensor copies need lines aligned to 16 bytes, and wgmma cannot transpose 8-bit types. They are
 * also slow at short lines. Less than 16 leaves X to the feeders. */
static int x_alignment(const struct problem *p)
{
    bool suits_copies = p->x.column_major || (bytes_of(p->x.type) == 2 && p->n >= 32);
    bool is_copied = suits_copies && line_alignment(&p->x) == 16;
    return is_copied ? 16 : (int)min64(unit_of_x(p), WORD);
}

static const char *refuse_key(const struct kernel_key *key, const struct problem *p)
{
    struct hopper_plan plan;
    const char *refusal = lacuna_hopper_plan(key, &plan);
    if (!refusal && p && steps_of(&plan, p->k) < key->tiling.split)
        return "k is too short to give each part of the split a step";
    return refusal;
}

static size_t workspace_bytes(const struct kernel_key *key, const struct problem *p)
{
    (void)key;
    (void)p;
    return 0;
}

static int describe(const struct kernel_key *key, lacuna_kernel_spec specs[2])
{
    struct hopper_plan plan;
    lacuna_hopper_plan(key, &plan);
    specs[0] = (lacuna_kernel_spec){
        .generate = lacuna_hopper_generate,
        .config = key,
        .threads = (uint32_t)plan.threads,
        .shared_bytes = (uint32_t)plan.shared_bytes,
        .cluster = (uint32_t)plan.cluster,
        .overlaps = true,
    };
    lacuna_gpu_kernel_name(specs, plan.epilogue_key.ragged ? "hopper_ragged" : "hopper", key);
    return 1;
}

/* A batch of matrices, of which a copy takes one sharer's lines of one box. */
static lacuna_tensor matrix_tensor(const struct staged *staged, int element, const char *data,
                                   const int64_t size[3], int64_t line_stride, int64_t batch_stride)
{
    return (lacuna_tensor){
        .data = data,
        .rank = 3,
        .element_bytes = element,
        .size = {(uint64_t)size[0], (uint64_t)size[1], (uint64_t)size[2]},
        .stride = {0, (uint64_t)line_stride, (uint64_t)batch_stride},
        .box = {(uint32_t)(staged->line_bytes / element),
                (uint32_t)(staged->lines / staged->sharers), 1},
        .swizzle_bytes = staged->line_bytes,
        .fetch_bytes = 128,
    };
}

static lacuna_status encode_maps(lacuna_device *device, const struct hopper_plan *plan,
                                 const struct problem *p, int64_t tile_rows,
                                 lacuna_tensor_map *maps)
{
    struct geometry g = nvidia_geometry(&p->s);
    int element = bytes_of(p->s.type);
    int64_t s_batches = p->s.extent.batches, x_batches = p->x.batch_stride ? p->batches : 1;
    int64_t values[] = {g.padded_k / 2, p->f, s_batches};
    int64_t x[] = {p->x.column_major ? p->k : p->n, p->x.column_major ? p->n : p->k, x_batches};
    const struct staged *codes = &plan->staged[CODES];
    lacuna_tensor tensors[MAP_COUNT] = {
        [VALUES] = matrix_tensor(&plan->staged[VALUES], element, p->s.data, values,
                                 g.value_row_stride, g.value_batch_stride),
        [X] = matrix_tensor(&plan->staged[X], element, p->x.data, x, p->x.ld * element,
                            p->x.batch_stride * element),
        [CODES] = {.data = p->s.data + g.codes_offset,
                   .rank = 4,
                   .element_bytes = 4,
                   .size = {GROUP, (uint64_t)ceil_div(p->k, CODE_TILE),
                            (uint64_t)ceil_div(p->f, CODE_TILE), (uint64_t)s_batches},
                   .stride = {0, CODE_TILE_BYTES, (uint64_t)g.code_row_stride,
                              (uint64_t)g.code_batch_stride},
                   .box = {GROUP, (uint32_t)(codes->line_bytes / CODE_TILE_BYTES),
                           (uint32_t)(codes->lines / codes->sharers), 1},
                   .fetch_bytes = 128},
    };
    tensors[VALUES].box[1] = (uint32_t)(tile_rows / plan->staged[VALUES].sharers);
    tensors[LAST_VALUES_MAP] = tensors[VALUES];
    tensors[LAST_VALUES_MAP].box[1] = (uint32_t)(p->f % tensors[VALUES].box[1]);
    tensors[LAST_X_MAP] = tensors[X];
    tensors[LAST_X_MAP].box[1] = p->x.column_major ? (uint32_t)(p->n % tensors[X].box[1]) : 0;
    if (plan->pieces)
        tensors[X].box[1] = tensors[LAST_X_MAP].box[1] = 0;
    for (int i = 0; i < MAP_COUNT; i++)
        if (tensors[i].box[1])
            LACUNA_TRY(lacuna_tensor_map_encode(device, &tensors[i], &maps[i]));
    return LACUNA_OK;
}

/* Enough to keep memory busy between two kernels, and no more: a block's copies queue behind its
 * prefetches, and one that starts late has no gap to fill. A streamed S is quickest with nearly a
 * third of it. `reused` counts the blocks of every column, though only the first's prefetch. */
static uint32_t prefetch_steps(const struct hopper_plan *plan, const struct schedule *s,
                               int64_t steps)
{
    const int64_t least = 2 << 20, most = 16 << 20, reused = 4 << 20;
    const struct tiling *t = &plan->key->tiling;
    int64_t step_bytes = s->tile_rows * plan->stages_per_step * t->depth / 2 * t->share_x *
                         t->split * s->clusters_per_round;
    int64_t all = step_bytes * s->rounds * steps / t->split;
    bool streams = s->cols == 1 && (t->split == 1 || s->rounds == 1);
    int64_t bytes = streams ? min64(max64(all * 3 / 10 - least / 4, least), most) : reused;
    return (uint32_t)((bytes + step_bytes / 2) / step_bytes);
}

static lacuna_status launch(struct queue queue, const struct plan *chosen, const struct problem *p)
{
    struct hopper_plan plan;
    lacuna_hopper_plan(&chosen->key, &plan);
    int64_t resident = lacuna_kernel_resident_blocks(chosen->kernels[0]);
    int64_t room = min64(resident, lacuna_device_describe(queue.device)->processors);
    struct schedule s = lacuna_hopper_schedule(&plan, p, room);
    int64_t steps = steps_of(&plan, p->k);
    int64_t clusters = clusters_launched(&plan, &s, resident);
    struct hopper_args args = {
        .epilogue = lacuna_epilogue_args(p, chosen->foreign_codes),
        .order = lacuna_tile_order(p->batches, s.rows, s.cols, s.band_rows),
        .tile_stride = (uint32_t)clusters,
        .tile_rows = (uint32_t)s.tile_rows,
        .f = (uint32_t)p->f,
        .n = (uint32_t)p->n,
        .steps = (uint32_t)steps,
        .last_spans = (uint32_t)last_spans_of(&plan, p->k),
        .last_s_batch = (uint32_t)p->s.extent.batches - 1,
        .last_x_batch = p->x.batch_stride ? (uint32_t)p->batches - 1 : 0,
        .prefetch_steps = prefetch_steps(&plan, &s, steps),
        .streams_s = s.cols * (p->batches / p->s.extent.batches) <= 2,
        .k = (int32_t)p->k,
        .x = x_args(p),
    };
    LACUNA_TRY(encode_maps(queue.device, &plan, p, s.tile_rows, args.maps));
    lacuna_grid grid = {.x = (uint32_t)(clusters * plan.cluster)};
    return lacuna_launch(chosen->kernels[0], grid, &args, sizeof args, queue.stream);
}

const struct family lacuna_hopper_family = {
    .name = "hopper",
    .config = &(struct family_config){.json = lacuna_hopper_json},
    .refuse_problem = refuse_problem,
    .x_alignment = x_alignment,
    .refuse_key = refuse_key,
    .seconds = lacuna_hopper_seconds,
    .workspace_bytes = workspace_bytes,
    .describe = describe,
    .launch = launch,
};
