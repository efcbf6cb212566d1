/* Devices, their memory and their streams. Every call is safe from any thread. */
#ifndef LACUNA_DEVICE_H
#define LACUNA_DEVICE_H

#include <lacuna/status.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lacuna_device lacuna_device;

/* The driver's own stream (a cudaStream_t or hipStream_t), or NULL for the default one. The CPU
 * ignores it and finishes each call before returning. */
typedef void *lacuna_stream;

typedef enum lacuna_device_kind { LACUNA_CPU, LACUNA_CUDA, LACUNA_HIP } lacuna_device_kind;

/* Owned by the library, which may add fields at the end. */
typedef struct lacuna_device_info {
    lacuna_device_kind kind;
    int ordinal;
    char name[16];       /* "cpu", "cuda:0", "hip:0" */
    char product[128];   /* "NVIDIA H100 80GB HBM3" */
    char arch[16];       /* "sm_90", "gfx942", "x86_64"; the variable LACUNA_ARCH can set a GPU's */
    int generation;      /* 90 for sm_90; 942, 950, 1200 or 1201 for AMD's; 0 for the CPU */
    int processors;      /* multiprocessors, compute units, or the cores that we may use */
    size_t shared_bytes; /* the most shared memory (LDS) that one block can have */
    size_t cache_bytes;  /* the last-level cache; 0 if the system does not say */
    size_t memory_bytes;
    double clock_hz;         /* peak; 0 for the CPU */
    double bytes_per_second; /* peak memory bandwidth; 0 for the CPU */
    int wave_size;           /* the threads of a warp or wave; 0 for the CPU */
    int chiplets;            /* dies with an L2 cache each, which take blocks in turn; 1 or more */
} lacuna_device_info;

/* `name` is "cpu", "cuda:N", "hip:N" or "auto": the first usable GPU, else the CPU. NULL takes the
 * variable LACUNA_DEVICE, else "auto". A device lives as long as the process, and opening it again
 * gives the same one. A CUDA device works in the primary context, as the CUDA runtime does, so it
 * does not survive cudaDeviceReset. Calls leave the thread's current context as they found it,
 * except that a thread without one may be left with that of cuda:0.
 *
 * Libraries may add checks (see lacuna/kernel.h), as lacuna-sparse does for AMD GPUs. Opening a
 * device that fails one is an error, even as "auto". */
LACUNA_HOST_API lacuna_status lacuna_device_open(const char *name, lacuna_device **device);

/* Opens the GPU of this kind that is the calling thread's current one, as cudaSetDevice or
 * hipSetDevice left it; the first if the thread has chosen none. Once it is open this takes no
 * lock, and is safe during stream capture. LACUNA_CPU gives the CPU. */
LACUNA_HOST_API lacuna_status lacuna_device_current(lacuna_device_kind kind,
                                                    lacuna_device **device);

/* Opens the usable devices, GPUs first. Stores `capacity` at most, and returns how many exist. */
LACUNA_HOST_API size_t lacuna_device_list(lacuna_device **devices, size_t capacity);

LACUNA_HOST_API const lacuna_device_info *lacuna_device_describe(const lacuna_device *device);

/* Device memory aligned to 256 bytes. Zero bytes give NULL, which may be freed. */
LACUNA_HOST_API lacuna_status lacuna_alloc(lacuna_device *device, size_t bytes, void **memory);
LACUNA_HOST_API lacuna_status lacuna_free(lacuna_device *device, void *memory);

/* These two take their turn on the stream, and return when the bytes have arrived. */
LACUNA_HOST_API lacuna_status lacuna_upload(lacuna_device *device, void *to, const void *host,
                                            size_t bytes, lacuna_stream stream);
LACUNA_HOST_API lacuna_status lacuna_download(lacuna_device *device, void *host, const void *from,
                                              size_t bytes, lacuna_stream stream);

/* These two work within device memory, and do not wait. */
LACUNA_HOST_API lacuna_status lacuna_copy(lacuna_device *device, void *to, const void *from,
                                          size_t bytes, lacuna_stream stream);
LACUNA_HOST_API lacuna_status lacuna_fill(lacuna_device *device, void *to, uint8_t value,
                                          size_t bytes, lacuna_stream stream);

/* The stream takes turns with the default one, as cudaStreamCreate's does. The CPU gives NULL. */
LACUNA_HOST_API lacuna_status lacuna_stream_create(lacuna_device *device, lacuna_stream *stream);
LACUNA_HOST_API lacuna_status lacuna_stream_destroy(lacuna_device *device, lacuna_stream stream);
LACUNA_HOST_API lacuna_status lacuna_stream_wait(lacuna_device *device, lacuna_stream stream);

/* A recording of the work that a function queues, to replay or time without the host's share. */
typedef struct lacuna_graph lacuna_graph;
typedef lacuna_status lacuna_work(void *context, lacuna_stream stream);

/* A GPU calls `work` once, under stream capture, so `stream` cannot be the default one. The CPU
 * calls it at each replay, so `context` must outlive the graph. */
LACUNA_HOST_API lacuna_status lacuna_graph_record(lacuna_device *device, lacuna_stream stream,
                                                  lacuna_work *work, void *context,
                                                  lacuna_graph **graph);

/* Replays the graph on its stream and waits. `seconds`, unless NULL, gets the device's time. */
LACUNA_HOST_API lacuna_status lacuna_graph_replay(lacuna_graph *graph, int times, double *seconds);
LACUNA_HOST_API void lacuna_graph_destroy(lacuna_graph *graph);

#ifdef __cplusplus
}
#endif
#endif
