/* test_amd_shipped ARCH LACUNA-GEN HAZARD-SCRIPT holds the kernels of a device library, and the
 * format kernels that are made at run time, to LLVM 22. It is skipped where that is missing. */
#include "gpu/formats.h"

#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { SKIPPED = 77 };

static const char *arch;
static char folder[] = "/tmp/lacuna-shipped-XXXXXX";

/* One module with every kernel, since starting the assembler takes longer than a kernel does, and
 * the sections that it should give. */
static FILE *module, *code, *descriptors;
static int kernels;

static void assert_ok(lacuna_status status)
{
    if (status != LACUNA_OK)
        fail_msg("%s", lacuna_last_error());
}

static void run(const char *command)
{
    assert_int_equal(system(command), 0);
}

static FILE *open_file(const char *mode, const char *subfolder, const char *name)
{
    char path[400];
    snprintf(path, sizeof path, "%s/%s/%s", folder, subfolder, name);
    FILE *file = fopen(path, mode);
    assert_non_null(file);
    return file;
}

static void add_sections(char *object)
{
    enum { ENTRY_OFFSET = 16 }; /* which the assembler leaves to a linker */
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)object;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(object + header->e_shoff);
    for (const Elf64_Shdr *s = sections; s < sections + header->e_shnum; s++) {
        const char *name = object + sections[header->e_shstrndx].sh_offset + s->sh_name;
        if (strcmp(name, ".text") == 0)
            fwrite(object + s->sh_offset, 1, s->sh_size, code);
        if (strcmp(name, ".rodata") == 0) {
            memset(object + s->sh_offset + ENTRY_OFFSET, 0, 8);
            fwrite(object + s->sh_offset, 1, s->sh_size, descriptors);
        }
    }
}

/* Without the metadata, of which a module has one, and without gaps. Labels are made unique. */
static void add_text(char *text)
{
    *strstr(text, ".amdgpu_metadata") = '\0';
    for (char *line; (line = strsep(&text, "\n"));) {
        const char *label = strstr(line, ".L");
        if (label)
            fprintf(module, "%.*s.L%d%s\n", (int)(label - line), line, kernels, label + 2);
        else if (strcmp(line, ".p2align 8") != 0)
            fprintf(module, "%s\n", line);
    }
}

/* Frees both. */
static void add_kernel(const char *name, char *text, lacuna_code object)
{
    FILE *whole = open_file("w", "objects", name);
    assert_int_equal(fwrite(object.data, 1, object.size, whole), object.size);
    assert_int_equal(fclose(whole), 0);
    FILE *file = open_file("w", "texts", name);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
    kernels++;
    add_text(text);
    add_sections(object.data);
    free(text);
    free(object.data);
}

static void add_library(void)
{
    char path[200], name[200];
    lacuna_library *library;
    snprintf(path, sizeof path, "%s/%s.lacuna", folder, arch);
    assert_ok(lacuna_library_open(path, &library));
    const lacuna_library_info *info = lacuna_library_describe(library);
    assert_in_range(info->count, 50, LACUNA_LIBRARY_MAX_KERNELS);
    for (const lacuna_library_entry *e = info->entries; e < info->entries + info->count; e++) {
        lacuna_code object;
        char *text = NULL;
        size_t capacity = 0;
        assert_ok(lacuna_library_unpack(library, e->name, &object));
        snprintf(name, sizeof name, "%s.s", e->name);
        FILE *file = open_file("r", arch, name);
        assert_true(getdelim(&text, &capacity, '\0', file) > 0);
        fclose(file);
        add_kernel(e->name, text, object);
    }
    lacuna_library_close(library);
}

static lacuna_status add_unless_shipped(void *context, const lacuna_kernel_spec *spec)
{
    (void)context;
    char path[400];
    snprintf(path, sizeof path, "%s/%s/%s.s", folder, arch, spec->name);
    if (access(path, F_OK) == 0)
        return LACUNA_OK;
    lacuna_kernel_spec with_text = *spec;
    lacuna_code object, text;
    with_text.wants_text = true;
    assert_ok(spec->generate(spec, &object));
    assert_ok(spec->generate(&with_text, &text));
    add_kernel(spec->name, text.data, object);
    return LACUNA_OK;
}

static int generate(void **state)
{
    (void)state;
    run("mkdir \"$FOLDER/texts\" \"$FOLDER/objects\" && "
        "\"$GEN\" --arch \"$ARCH\" --out \"$FOLDER\" --keep-asm");
    module = open_file("w", ".", "module.s");
    code = open_file("w", ".", "code");
    descriptors = open_file("w", ".", "descriptors");
    add_library();
    int generation = (int)strtol(arch + strlen("gfx"), NULL, 10);
    assert_ok(
        lacuna_visit_format_kernels(&lacuna_amd_formats, generation, add_unless_shipped, NULL));
    print_message("%d kernels\n", kernels);
    return fclose(module) | fclose(code) | fclose(descriptors);
}

static void the_assembler_gives_the_same_bytes(void **state)
{
    (void)state;
    run("cd \"$FOLDER\" && "
        "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=\"$ARCH\" -filetype=obj -o module module.s && "
        "llvm-objcopy-22 --dump-section .text=text --dump-section .rodata=rodata module && "
        "cmp code text && cmp descriptors rodata");
}

/* Each object has one kernel in its metadata, and one descriptor. */
static void the_tools_decode_every_object(void **state)
{
    (void)state;
    run("cd \"$FOLDER\" && llvm-readelf-22 --all objects/* >decoded 2>&1 && "
        "llvm-objdump-22 -D -j .text -j .rodata objects/* >>decoded 2>&1 && "
        "! grep -E 'warning:|error:|Invalid|<unknown>|\\.long' decoded && "
        "[ $(grep -cE '^ +\\.symbol:|^\\.end_amdhsa_kernel' decoded) = $((2 * $(ls objects | wc "
        "-l))) ]");
}

static void no_wait_or_no_op_is_missing(void **state)
{
    (void)state;
    run("\"$ASK_LLVM\" \"$FOLDER\"/texts/*");
}

int main(int argc, char **argv)
{
    if (system("command -v llvm-mc-22 >/dev/null") != 0)
        return SKIPPED;
    if (argc != 4 || !mkdtemp(folder))
        return 1;
    arch = argv[1];
    setenv("ARCH", arch, 1);
    setenv("GEN", argv[2], 1);
    setenv("ASK_LLVM", argv[3], 1);
    setenv("FOLDER", folder, 1);
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_assembler_gives_the_same_bytes),
                                       cmocka_unit_test(the_tools_decode_every_object),
                                       cmocka_unit_test(no_wait_or_no_op_is_missing)};
    int failures = cmocka_run_group_tests(tests, generate, NULL);
    return system("rm -r \"$FOLDER\"") != 0 || failures;
}
