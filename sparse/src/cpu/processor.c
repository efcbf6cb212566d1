/* Which instructions to use. */
#include "level.h"

#include <pthread.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

static const char *const level_names[LEVELS] = {"portable", "avx2", "avx512", "avx512vnni",
                                                "avx512bf16"};

#ifdef __x86_64__
static enum level highest_level(void)
{
    /* Every processor with AVX2 and FMA also has F16C, which Clang 14 cannot ask about. */
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return PORTABLE;
    if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512vl"))
        return AVX2;
    if (!__builtin_cpu_supports("avx512vnni"))
        return AVX512;
    bool has_bf16 = __builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("avx512vbmi");
    return has_bf16 ? AVX512_BF16 : AVX512_VNNI;
}

static bool is_intel(void)
{
    return __builtin_cpu_is("intel");
}

static const struct routines *routines_of(enum level level)
{
    if (level >= AVX512)
        return &lacuna_cpu_routines_avx512;
    return level == AVX2 ? &lacuna_cpu_routines_avx2 : &lacuna_cpu_routines_portable;
}
#else
static enum level highest_level(void)
{
    return PORTABLE;
}

static bool is_intel(void)
{
    return false;
}

static const struct routines *routines_of(enum level level)
{
    (void)level;
    return &lacuna_cpu_routines_portable;
}
#endif

static struct processor processor; /* without routines if the variable is wrong */

static int64_t l1_bytes(void)
{
    int64_t bytes = 0;
#ifdef _SC_LEVEL1_DCACHE_SIZE
    bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE);
#endif
    return min64(max64(bytes, 32 << 10), 64 << 10);
}

static void detect(void)
{
    enum level level = highest_level();
    /* On Intel's cores, vdpbf16ps does less in a cycle than f32 multiplies do. */
    enum level limit = is_intel() ? AVX512_VNNI : AVX512_BF16;
    const char *name = getenv("LACUNA_CPU_LEVEL");
    if (name && *name) {
        limit = PORTABLE;
        while (limit < LEVELS && strcasecmp(name, level_names[limit]) != 0)
            limit++;
        if (limit == LEVELS)
            return;
    }
    level = limit < level ? limit : level;
    processor = (struct processor){level, routines_of(level), l1_bytes(), !is_intel()};
    lacuna_log(LACUNA_LOG_INFO, "cpu: level %s", level_names[level]);
}

lacuna_status lacuna_cpu_processor(const struct processor **out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, detect);
    *out = &processor;
    if (processor.routines)
        return LACUNA_OK;
    return lacuna_fail(LACUNA_INVALID_ARGUMENT, "LACUNA_CPU_LEVEL must be portable, avx2, avx512, "
                                                "avx512vnni or avx512bf16");
}
