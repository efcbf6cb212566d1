/* Loading and launching generated GPU kernels: for libraries that bring kernels of their own. */
#ifndef LACUNA_KERNEL_H
#define LACUNA_KERNEL_H

#include <lacuna/device.h>

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lacuna_kernel lacuna_kernel;

/* What the driver loads: PTX with its final NUL, a cubin or an AMDGPU code object. `data` comes
 * from malloc. */
typedef struct lacuna_code {
    void *data;
    size_t size;
} lacuna_code;

typedef struct lacuna_catalog lacuna_catalog; /* see lacuna/library.h */
typedef struct lacuna_kernel_spec lacuna_kernel_spec;
typedef lacuna_status lacuna_generator(const lacuna_kernel_spec *spec, lacuna_code *code);

enum { LACUNA_KERNEL_NAME_MAX = 128 };

struct lacuna_kernel_spec {
    char name[LACUNA_KERNEL_NAME_MAX]; /* the entry point; equal names mean equal code */
    lacuna_generator *generate;
    const void *config; /* for the generator */
    uint32_t threads;
    uint32_t shared_bytes; /* dynamic shared memory, or LDS beyond what the code object declares */
    uint32_t cluster;      /* blocks in a cluster, along x; 0 or 1 for no clusters */
    bool overlaps;         /* may start before its predecessor ends: it runs griddepcontrol.wait */

    const lacuna_catalog *catalog; /* optional: where the kernel may be prebuilt */
    bool wants_text;               /* asks `generate` for assembly, with its NUL, not a binary */
};

/* Finds the kernel among those loaded, else in the catalog's device library, else generates it. It
 * stays loaded. Safe during stream capture; threads that want different kernels do not wait for
 * each other. */
LACUNA_HOST_API lacuna_status lacuna_kernel_get(lacuna_device *device,
                                                const lacuna_kernel_spec *spec,
                                                const lacuna_kernel **kernel);

/* How many of the kernel's blocks the whole device holds at once: whole clusters, at least one. */
LACUNA_HOST_API uint32_t lacuna_kernel_resident_blocks(const lacuna_kernel *kernel);

typedef struct lacuna_grid {
    uint32_t x, y, z; /* in blocks; 0 for y or z means 1 */
} lacuna_grid;

/* A kernel has one parameter: a struct of 4096 bytes at most, which is copied from `args`.
 * grid.x is a multiple of the cluster; if it is 0, nothing runs. */
LACUNA_HOST_API lacuna_status lacuna_launch(const lacuna_kernel *kernel, lacuna_grid grid,
                                            const void *args, size_t args_bytes,
                                            lacuna_stream stream);

/* Calls `work` with a private, non-blocking stream, and waits for that stream. It may allocate,
 * copy and launch without disturbing a stream capture that is under way. */
LACUNA_HOST_API lacuna_status lacuna_run_aside(lacuna_device *device, lacuna_work *work,
                                               void *context);

/* What a device of one kind must pass before a library trusts it. `run` must not open a device, and
 * should work aside, since a stream may be under capture. */
typedef struct lacuna_device_check {
    lacuna_device_kind kind;
    lacuna_status (*run)(lacuna_device *device);
    struct lacuna_device_check *next; /* private */
} lacuna_device_check;

/* From now on, opening a device runs the check until it has passed, and fails if it fails. Add each
 * once, best from a constructor. It must be static, and the library that has it stays loaded. */
LACUNA_HOST_API void lacuna_device_add_check(lacuna_device_check *check);

/* Runs those that the device has yet to pass: it may have been opened before they were added. */
LACUNA_HOST_API lacuna_status lacuna_device_run_checks(lacuna_device *device);

/* While they are waived no check runs in the process, so that a failing device can be examined. */
LACUNA_HOST_API void lacuna_device_waive_checks(bool waive);

/* What a tensor copy needs to know of an array. It travels in a kernel's parameter. */
typedef struct lacuna_tensor_map {
    uint64_t opaque[16];
} __attribute__((aligned(64))) lacuna_tensor_map;

/* Dimension 0 is contiguous. Reads beyond `size` give zeros, and writes there are dropped. */
typedef struct lacuna_tensor {
    const void *data;        /* aligned to 16 bytes */
    int rank, element_bytes; /* 1 to 5; 1, 2 or 4 */
    uint64_t size[5];
    uint64_t stride[5]; /* in bytes, multiples of 16; stride[0] is unused */
    uint32_t box[5];    /* what one copy moves */
    int swizzle_bytes;  /* 0, 32, 64 or 128 */
    int fetch_bytes;    /* 0, 64, 128 or 256: how much the L2 cache fetches on a miss */
} lacuna_tensor;

LACUNA_HOST_API lacuna_status lacuna_tensor_map_encode(lacuna_device *device,
                                                       const lacuna_tensor *tensor,
                                                       lacuna_tensor_map *map);

/* A zeroed word of host memory that kernels can write at the same address, to tell the host
 * something without a copy. Safe during stream capture, and cheap after the first. */
LACUNA_HOST_API lacuna_status lacuna_flag_acquire(lacuna_device *device, volatile int32_t **flag);

/* No kernel that may still write the flag can be queued: the word goes to the next caller. */
LACUNA_HOST_API void lacuna_flag_release(lacuna_device *device, volatile int32_t *flag);

#ifdef __cplusplus
}
#endif
#endif
