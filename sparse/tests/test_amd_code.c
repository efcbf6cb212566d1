/* The AMD matmul kernels as code: every tiling generates within its registers, and the analyser
 * that the variable LLVM_MCA names finds the matrix unit busy in the main loop. */
#include "amd/matmul/kernel.h"
#include "gpu/tilings.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static void assert_ok(lacuna_status status)
{
    if (status != LACUNA_OK)
        fail_msg("%s", lacuna_last_error());
}

static const int generations[] = {942, 950, 1200, 1201};

static lacuna_type in_dialect(int generation, lacuna_type type)
{
    if (generation != 942 || (type != LACUNA_E4M3 && type != LACUNA_E5M2))
        return type;
    return type == LACUNA_E4M3 ? LACUNA_E4M3_FNUZ : LACUNA_E5M2_FNUZ;
}

static struct kernel_key key_for(int generation, struct tiling tiling, struct kernel_key key)
{
    key.generation = generation;
    key.shared_limit = 64 << 10;
    key.type = in_dialect(generation, key.type);
    key.epilogue.d.type = in_dialect(generation, key.epilogue.d.type);
    key.tiling = tiling;
    return key;
}

/* Every tiling must take the first few. The others need the most registers, in the main loop or in
 * the epilogue, and some tiling must take each. */
enum { COMMON_VARIANTS = 2 };
static const struct kernel_key variants[] = {
    {.type = LACUNA_F16, .epilogue = {.d = {LACUNA_F16, true}}},
    {.type = LACUNA_I8, .epilogue = {.d = {LACUNA_I32, false}}},
    {.type = LACUNA_BF16,
     .s_f_major = true,
     .x_n_major = true,
     .epilogue = {.d = {LACUNA_BF16, false}}},
    {.type = LACUNA_E5M2,
     .s_f_major = true,
     .x_n_major = true,
     .epilogue = {{LACUNA_E4M3, true},
                  {LACUNA_F32, false},
                  {LACUNA_F16, false},
                  .general = true,
                  .scales_d = true,
                  .activation = GATED,
                  .chunk_vectors = {[BETA_VECTOR] = ALONG_F}}},
    {.type = LACUNA_I8,
     .x_n_major = true,
     .epilogue = {{LACUNA_I32, false},
                  {LACUNA_I32, true},
                  {LACUNA_I8, true},
                  .general = true,
                  .scales_d = true,
                  .activation = SQUASHED,
                  .chunk_vectors = {ALONG_N, ALONG_N, ALONG_N}}},
};

/* Returns false if planning refuses the key. */
static bool generates(const struct kernel_key *key)
{
    const struct family *family = family_for(key->generation);
    if (family->refuse_key(key, NULL))
        return false;
    lacuna_kernel_spec specs[2];
    for (int i = family->describe(key, specs) - 1; i >= 0; i--) {
        lacuna_code code;
        assert_ok(specs[i].generate(&specs[i], &code));
        free(code.data);
    }
    return true;
}

static void what_planning_accepts_generates(void **state)
{
    (void)state;
    for (size_t g = 0; g < COUNT_OF(generations); g++) {
        const struct tilings *tilings;
        assert_ok(lacuna_family_tilings(family_for(generations[g]), &tilings));
        for (size_t v = 0; v < COUNT_OF(variants); v++) {
            size_t accepted = 0;
            for (size_t t = 0; t < tilings->count; t++) {
                struct kernel_key key = key_for(generations[g], tilings->at[t], variants[v]);
                accepted += generates(&key);
            }
            assert_in_range(accepted, v < COMMON_VARIANTS ? tilings->count : 1, tilings->count);
        }
    }
}

/* Returns how many matrix instructions it has. */
static int write_main_loop(const struct kernel_key *key, FILE *file)
{
    lacuna_kernel_spec specs[2];
    lacuna_code text;
    lacuna_cdna_family.describe(key, specs);
    specs[0].wants_text = true;
    assert_ok(specs[0].generate(&specs[0], &text));

    int products = 0, instructions = 0;
    bool inside = false;
    char *rest = text.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (*line != ' ' && *line != '\t' && strstr(line, "main_loop"))
            inside = !strstr(line, "after_main_loop");
        if (inside) {
            products += strstr(line, "v_smfmac") != NULL;
            instructions += islower(line[strspn(line, " \t")]) != 0;
            fprintf(file, "%s\n", line);
        }
    }
    free(text.data);

    /* The cost model's estimate leaves out some waits, and gfx942's shifts of the codes. */
    struct shape s;
    assert_null(lacuna_amd_shape(key, &s));
    assert_in_range(s.stages * lacuna_amd_stage_instructions(&s), instructions * 85 / 100,
                    instructions * 105 / 100);
    return products;
}

/* The analyser counts in units of 4 clocks, of which each of these instructions takes 4. */
static double matrix_unit_share(const struct kernel_key *key)
{
    enum { ITERATIONS = 20, PRODUCT_CYCLES = 4 };
    char path[] = "main-loop-XXXXXX", command[160], line[200];
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    int products = write_main_loop(key, file);
    assert_int_equal(fclose(file), 0);

    snprintf(command, sizeof command,
             "\"$LLVM_MCA\" -mtriple=amdgcn-amd-amdhsa -mcpu=gfx%d -iterations=%d %s 2>&1",
             key->generation, ITERATIONS, path);
    FILE *report = popen(command, "re");
    assert_non_null(report);
    double cycles = 0;
    while (fgets(line, sizeof line, report))
        if (strncmp(line, "Total Cycles:", 13) == 0)
            cycles = strtod(line + 13, NULL);
    unlink(path);
    assert_int_equal(pclose(report), 0);
    assert_true(cycles > 0);
    return ITERATIONS * PRODUCT_CYCLES * products / cycles;
}

static void assert_busy(int generation, struct tiling tiling, bool s_f_major, bool x_n_major)
{
    static const lacuna_type types[] = {LACUNA_F16, LACUNA_BF16, LACUNA_I8, LACUNA_E4M3};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct kernel_key kind = {.type = types[i],
                                  .s_f_major = s_f_major,
                                  .x_n_major = x_n_major,
                                  .epilogue.d = {LACUNA_F32, true}};
        struct kernel_key key = key_for(generation, tiling, kind);
        double share = matrix_unit_share(&key);
        print_message("gfx%d, %d x %d, %s, S along %c, X along %c: %.1f%%\n", generation,
                      tiling.rows, tiling.cols, lacuna_type_name(key.type), s_f_major ? 'f' : 'k',
                      x_n_major ? 'n' : 'k', 100 * share);
        assert_true(share >= 0.85);
    }
}

/* A split has the main loop of the same tile without one. */
static void large_tiles_keep_the_matrix_unit_busy(void **state)
{
    (void)state;
    if (!getenv("LLVM_MCA"))
        skip();
    const struct tilings *tilings;
    assert_ok(lacuna_family_tilings(&lacuna_cdna_family, &tilings));
    int analysed = 0;
    for (const struct tiling *t = tilings->at; t < tilings->at + tilings->count; t++) {
        if (t->rows * t->cols < 256 * 128 || t->split > 1)
            continue;
        for (int orders = 0; orders < 4; orders++, analysed++) {
            assert_busy(942, *t, orders & 2, orders & 1);
            assert_busy(950, *t, orders & 2, orders & 1);
        }
    }
    assert_true(analysed > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_planning_accepts_generates),
                                       cmocka_unit_test(large_tiles_keep_the_matrix_unit_busy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
