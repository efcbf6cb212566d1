/* What each kind of device implements. The public functions check their arguments and keep the
 * bookkeeping that all kinds share; these operations only talk to the hardware. */
#ifndef LACUNA_RUNTIME_H
#define LACUNA_RUNTIME_H

#include <lacuna/library.h>
#include <lacuna/marker.h>

#include <pthread.h>
#include <stdatomic.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the calling function if the argument is NULL. */
#define REQUIRE(argument)                                                                       \
    do {                                                                                        \
        if (!(argument))                                                                        \
            return lacuna_fail(LACUNA_INVALID_ARGUMENT, "%s: %s is NULL", __func__, #argument); \
    } while (0)

enum { MESSAGE_BYTES = 2048, KERNEL_BUCKETS = 256 };

/* Replaces the thread's message without logging it: for a failure that turned out to be none. */
void lacuna_restore_error(const char *message);

/* Fails with what errno says. */
lacuna_status lacuna_fail_errno(void);

enum copy_direction { TO_DEVICE, TO_HOST, WITHIN_DEVICE };

struct stream_ops {
    lacuna_status (*create)(lacuna_device *device, lacuna_stream *stream);
    lacuna_status (*destroy)(lacuna_device *device, lacuna_stream stream);
    lacuna_status (*wait)(lacuna_device *device, lacuna_stream stream);
    lacuna_status (*run_aside)(lacuna_device *device, lacuna_work *work, void *context);

    lacuna_status (*graph_record)(lacuna_graph *graph);
    lacuna_status (*graph_replay)(lacuna_graph *graph, int times, double *seconds);
    /* Also takes a graph whose recording failed half way. */
    lacuna_status (*graph_release)(lacuna_graph *graph);
};

struct device_ops {
    const char *name; /* "cuda" in "cuda:0" */
    lacuna_device_kind kind;
    lacuna_status (*count)(int *devices);
    /* The calling thread's GPU, once `count` has succeeded. NULL for the CPU. */
    lacuna_status (*current)(int *ordinal);
    /* Completes device->info, which has its kind, ordinal and name. */
    lacuna_status (*open)(lacuna_device *device);

    lacuna_status (*alloc)(lacuna_device *device, size_t bytes, void **memory);
    lacuna_status (*free)(lacuna_device *device, void *memory);
    /* Host memory that kernels reach at the same address. It is never freed. */
    lacuna_status (*alloc_mapped)(lacuna_device *device, size_t bytes, void **memory);
    /* Waits, unless the copy is WITHIN_DEVICE. */
    lacuna_status (*copy)(lacuna_device *device, enum copy_direction direction, void *to,
                          const void *from, size_t bytes, lacuna_stream stream);
    lacuna_status (*fill)(lacuna_device *device, void *to, uint8_t value, size_t bytes,
                          lacuna_stream stream);

    const struct stream_ops *streams;

    /* NULL on a device that runs no generated code. */
    lacuna_status (*kernel_load)(lacuna_kernel *kernel, const lacuna_code *code);
    lacuna_status (*launch)(const lacuna_kernel *kernel, lacuna_grid grid, const void *args,
                            size_t args_bytes, lacuna_stream stream);
};

extern const struct device_ops lacuna_cpu_ops, lacuna_cuda_ops, lacuna_hip_ops;

/* Opens libNAME.so.N, trying N from `newest` down: one that is loaded, else one in ROCM_PATH, else
 * the loader's. NULL leaves the cause to dlerror. */
void *lacuna_open_rocm_library(const char *name, int newest, int oldest);

struct symbol {
    const char *name;
    void *pointer; /* to the function pointer that gets its address */
};

/* Gives the name of the first that the library lacks, or NULL. */
const char *lacuna_find_symbols(void *library, const struct symbol *symbols, size_t count);

struct startup {
    pthread_mutex_t lock;
    bool tried;
    lacuna_status status;
    char error[MESSAGE_BYTES];
};

/* Calls `start` the first time, and repeats its status and message afterwards. */
lacuna_status lacuna_start_once(struct startup *startup, lacuna_status (*start)(void));

/* A stack of the unused flags. It has room for all that exist, so a release cannot fail. */
struct flag_pool {
    volatile int32_t **unused;
    size_t unused_count, total;
};

struct lacuna_device {
    const struct device_ops *ops;
    void *context; /* the driver's */
    lacuna_device_info info;
    lacuna_device *next;

    pthread_mutex_t checking;
    _Atomic(const lacuna_device_check *) passed; /* the newest check that it has passed */

    pthread_mutex_t lock;  /* for the flags, the shelves, and adding a kernel */
    struct shelf *shelves; /* the device libraries that it has looked for */
    struct flag_pool flags;
    _Atomic(lacuna_kernel *) kernels[KERNEL_BUCKETS]; /* lists that only grow, read unlocked */
};

struct lacuna_kernel {
    lacuna_device *device;
    void *function; /* the driver's */
    void *image;    /* its code, if the driver goes on reading that */
    uint32_t threads, shared_bytes;
    uint32_t cluster; /* at least 1 */
    bool overlaps;
    uint32_t resident_blocks;

    atomic_bool loaded;
    pthread_mutex_t loading;
    lacuna_kernel *next;
    char name[LACUNA_KERNEL_NAME_MAX];
};

struct lacuna_graph {
    lacuna_device *device;
    lacuna_stream stream;
    lacuna_work *work;
    void *context;
    void *executable, *start, *stop; /* the driver's graph and its two events */
};

/* The catalog's library for the device, which stays open; NULL if there is none to use. */
const lacuna_library *lacuna_device_library(lacuna_device *device, const lacuna_catalog *catalog);

/* On a clock that never goes back. */
double lacuna_host_seconds(void);

#endif
