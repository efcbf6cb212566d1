/* Finding devices by name, and keeping one object for each. */
#include "runtime.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In the order that "auto" prefers. */
static const struct device_ops *const kinds[] = {&lacuna_cuda_ops, &lacuna_hip_ops,
                                                 &lacuna_cpu_ops};

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(lacuna_device *) opened; /* a list that only grows, read unlocked */

static lacuna_device *find_opened(const struct device_ops *ops, int ordinal)
{
    lacuna_device *device = atomic_load(&opened);
    while (device && (device->ops != ops || device->info.ordinal != ordinal))
        device = device->next;
    return device;
}

static lacuna_status create(const struct device_ops *ops, int ordinal, lacuna_device **created)
{
    lacuna_device_info info = {.kind = ops->kind, .ordinal = ordinal, .chiplets = 1};
    if (ops->kind == LACUNA_CPU)
        snprintf(info.name, sizeof info.name, "%s", ops->name);
    else
        snprintf(info.name, sizeof info.name, "%s:%d", ops->name, ordinal);

    lacuna_device *device = calloc(1, sizeof *device);
    if (!device)
        return lacuna_fail(LACUNA_OUT_OF_MEMORY, "no host memory to open %s", info.name);
    device->ops = ops;
    device->info = info;
    lacuna_status status = ops->open(device);
    if (status != LACUNA_OK) {
        free(device);
        return lacuna_fail(status, "cannot open %s: %s", info.name, lacuna_last_error());
    }

    pthread_mutex_init(&device->lock, NULL);
    pthread_mutex_init(&device->checking, NULL);
    device->next = atomic_load(&opened);
    atomic_store(&opened, device);
    lacuna_log(LACUNA_LOG_INFO, "opened %s: %s, %s, %d processors", info.name, device->info.product,
               device->info.arch, device->info.processors);
    *created = device;
    return LACUNA_OK;
}

static lacuna_status find_or_create(const struct device_ops *ops, int ordinal,
                                    lacuna_device **device)
{
    *device = find_opened(ops, ordinal);
    if (*device)
        return LACUNA_OK;

    pthread_mutex_lock(&opening);
    *device = find_opened(ops, ordinal);
    lacuna_status status = *device ? LACUNA_OK : create(ops, ordinal, device);
    pthread_mutex_unlock(&opening);
    return status;
}

/* The caller gets no device that fails a check. */
static lacuna_status admit(lacuna_device **device)
{
    lacuna_device *candidate = *device;
    *device = NULL;
    lacuna_status status = lacuna_device_run_checks(candidate);
    if (status != LACUNA_OK)
        return lacuna_fail(status, "cannot open %s: %s", candidate->info.name, lacuna_last_error());
    *device = candidate;
    return LACUNA_OK;
}

static lacuna_status open_one(const struct device_ops *ops, int ordinal, lacuna_device **device)
{
    LACUNA_TRY(find_or_create(ops, ordinal, device));
    return admit(device);
}

/* Walks over every device that may exist, in order of preference. */
struct cursor {
    size_t kind;
    int ordinal;
};

/* Gives NULL after the last. A device that cannot be used is passed over, but a wrong setting or a
 * failed check is a failure: the user must hear of it, and not get the CPU instead. */
static lacuna_status open_next(struct cursor *cursor, lacuna_device **device)
{
    char earlier_error[MESSAGE_BYTES];
    snprintf(earlier_error, sizeof earlier_error, "%s", lacuna_last_error());

    *device = NULL;
    while (!*device && cursor->kind < COUNT_OF(kinds)) {
        const struct device_ops *ops = kinds[cursor->kind];
        int count = 0;
        if (ops->count(&count) != LACUNA_OK || cursor->ordinal >= count)
            *cursor = (struct cursor){.kind = cursor->kind + 1};
        else if (find_or_create(ops, cursor->ordinal++, device) == LACUNA_INVALID_ARGUMENT)
            return LACUNA_INVALID_ARGUMENT;
    }
    lacuna_restore_error(earlier_error);
    return *device ? admit(device) : LACUNA_OK;
}

static lacuna_status open_best(lacuna_device **device)
{
    LACUNA_TRY(open_next(&(struct cursor){0}, device));
    /* Even the CPU failed: let it say why. */
    return *device ? LACUNA_OK : open_one(&lacuna_cpu_ops, 0, device);
}

/* The N of "cuda:N", or -1 if `name` is no device of this kind. */
static int ordinal_in(const char *name, const struct device_ops *ops)
{
    size_t length = strlen(ops->name);
    if (strncmp(name, ops->name, length) != 0)
        return -1;
    const char *rest = name + length;
    if (ops->kind == LACUNA_CPU)
        return *rest ? -1 : 0;
    if (rest[0] != ':' || !isdigit((unsigned char)rest[1]))
        return -1;

    char *end;
    long long ordinal = strtoll(rest + 1, &end, 10);
    return *end || ordinal > INT_MAX ? -1 : (int)ordinal;
}

lacuna_status lacuna_device_open(const char *name, lacuna_device **device)
{
    LACUNA_RANGE();
    REQUIRE(device);
    *device = NULL;
    const char *origin = "device";
    if (!name) {
        origin = "LACUNA_DEVICE";
        name = getenv(origin);
        if (!name || !*name)
            name = "auto";
    }
    if (strcmp(name, "auto") == 0)
        return open_best(device);

    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        int ordinal = ordinal_in(name, kinds[kind]);
        if (ordinal >= 0)
            return open_one(kinds[kind], ordinal, device);
    }
    return lacuna_fail(LACUNA_INVALID_ARGUMENT, "%s \"%s\" is not auto, cpu, cuda:N or hip:N",
                       origin, name);
}

static bool has_opened_any(const struct device_ops *ops)
{
    const lacuna_device *device = atomic_load(&opened);
    while (device && device->ops != ops)
        device = device->next;
    return device;
}

lacuna_status lacuna_device_current(lacuna_device_kind kind, lacuna_device **device)
{
    LACUNA_RANGE();
    REQUIRE(device);
    *device = NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct device_ops *ops = kinds[i];
        if (ops->kind != kind)
            continue;
        int count = 1, ordinal = 0;
        if (!has_opened_any(ops))
            LACUNA_TRY(ops->count(&count)); /* starts the driver */
        if (ops->current && count > 0)
            LACUNA_TRY(ops->current(&ordinal));
        return open_one(ops, ordinal, device);
    }
    return lacuna_fail(LACUNA_INVALID_ARGUMENT, "%d is not a kind of device", (int)kind);
}

size_t lacuna_device_list(lacuna_device **devices, size_t capacity)
{
    LACUNA_RANGE();
    size_t count = 0;
    struct cursor cursor = {0};
    while (cursor.kind < COUNT_OF(kinds)) {
        lacuna_device *device;
        if (open_next(&cursor, &device) != LACUNA_OK || !device)
            continue;
        if (devices && count < capacity)
            devices[count] = device;
        count++;
    }
    return count;
}

const lacuna_device_info *lacuna_device_describe(const lacuna_device *device)
{
    return device ? &device->info : NULL;
}
