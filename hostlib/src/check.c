/* The checks that libraries ask a device to pass before it is used. */
#include "runtime.h"

#include <dlfcn.h>

/* A list that only grows, at its head. Adding takes no lock, since a constructor holds the
 * loader's, which a check that is running may need. */
static _Atomic(lacuna_device_check *) checks;
static atomic_bool waived;

/* The reference is never given back. A program itself is not found, and needs none. */
static void keep_loaded(const void *address)
{
    Dl_info owner;
    if (dladdr(address, &owner) && !dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD))
        dlerror();
}

void lacuna_device_add_check(lacuna_device_check *check)
{
    keep_loaded(check);
    check->next = atomic_load(&checks);
    while (!atomic_compare_exchange_weak(&checks, &check->next, check)) {
    }
}

void lacuna_device_waive_checks(bool waive)
{
    atomic_store(&waived, waive);
}

/* The oldest first, so that `passed` can stand for all that follow it in the list. */
static lacuna_status run_up_to(lacuna_device *device, const lacuna_device_check *check)
{
    if (check == atomic_load(&device->passed))
        return LACUNA_OK;
    LACUNA_TRY(run_up_to(device, check->next));
    if (check->kind == device->info.kind)
        LACUNA_TRY(check->run(device));
    atomic_store(&device->passed, check);
    return LACUNA_OK;
}

lacuna_status lacuna_device_run_checks(lacuna_device *device)
{
    REQUIRE(device);
    if (atomic_load(&device->passed) == atomic_load(&checks) || atomic_load(&waived))
        return LACUNA_OK;
    pthread_mutex_lock(&device->checking);
    lacuna_status status = run_up_to(device, atomic_load(&checks));
    pthread_mutex_unlock(&device->checking);
    return status;
}
