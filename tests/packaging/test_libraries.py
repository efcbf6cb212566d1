"""What each kind of build installs."""

import re
import shutil

import pytest
from harness import (
    ABI,
    ARCH,
    FOLDERS,
    QUICK,
    ROOT,
    VERSION,
    Prefix,
    digest,
    dynamic,
    elf_files,
    install,
    open_drop_in,
    run,
    run_main_job,
    symbols,
)

each_component = pytest.mark.parametrize("component", FOLDERS)


def headers_of(component):
    include = ROOT / FOLDERS[component] / "include"
    names = (str(file.relative_to(include)) for file in include.glob("lacuna/**/*.h*"))
    return [name.removesuffix(".in") for name in names] + [f"lacuna/{component}_export.h"]


def marked_public(prefix, component):
    """The names that a component's headers mark for export, once their macros are expanded."""
    program = prefix.path.parent / "headers.c"
    export = f"#include <lacuna/{component}_export.h>\n"
    macro = f"LACUNA_{component.upper()}_API"
    includes = "".join(f"#include <{header}>\n" for header in headers_of(component))
    program.write_text(f"{export}#undef {macro}\n#define {macro} PUBLIC\n{includes}")
    text = run("gcc", "-E", "-P", program, *prefix.pkg_config("--cflags", f"lacuna-{component}"))
    return set(re.findall(r"\bPUBLIC\b[^;(\[]*?(\w+)\s*[;(\[]", text))


def test_the_command_runs_from_a_moved_prefix(shared):
    run_main_job(shared.path / "bin/lacuna")
    open_drop_in(shared.path / "bin/lacuna")


def test_no_file_names_the_place_of_its_build_or_installation(shared):
    for file in elf_files(shared.path):
        paths = [path for entry in dynamic(file, "RUNPATH") for path in entry.split(":")]
        assert all(path.startswith("$ORIGIN") for path in paths), file
    for file in [*shared.lib.glob("pkgconfig/*"), *shared.lib.glob("cmake/*/*")]:
        assert "/opt/lacuna" not in file.read_text(), file


def test_shared_libraries_have_sonames_and_one_host_runtime(shared):
    assert shared.libraries() == {f"liblacuna-{component}.so" for component in FOLDERS}
    for name in shared.libraries():
        assert dynamic(shared.lib / name, "SONAME") == [f"{name}.{ABI}"]
        assert (shared.lib / f"{name}.{ABI}").resolve().name == f"{name}.{VERSION}"
    assert f"liblacuna-host.so.{ABI}" in dynamic(shared.lib / "liblacuna-sparse.so", "NEEDED")


def test_no_vendor_library_is_needed_to_start(shared):
    needed = {name for file in elf_files(shared.path) for name in dynamic(file, "NEEDED")}
    others = {name.split(".")[0] for name in needed if not name.startswith(("liblacuna", "ld-"))}
    assert others <= {"libc", "libm", "libdl", "libpthread", "libgomp", "libz", "libcjson"}


@each_component
def test_exports_are_the_public_names(shared, component):
    exported = symbols(shared.lib / f"liblacuna-{component}.so", "--dynamic")
    assert exported and exported == marked_public(shared, component)
    assert all(name.startswith("lacuna_") for name in exported)


@each_component
@pytest.mark.parametrize("compiler", ["gcc -std=c11", "clang -std=c11", "g++ -std=c++11"])
def test_each_header_compiles_alone(shared, component, compiler, tmp_path):
    suffix = ".cpp" if "++" in compiler else ".c"
    for header in headers_of(component):
        program = tmp_path / (header.replace("/", "-") + suffix)
        program.write_text(f"#include <{header}>\n#include <{header}>\nextern int something;\n")
    flags = shared.pkg_config("--cflags", f"lacuna-{component}")
    warnings = ["-Wall", "-Wextra", "-Wundef", "-Werror", "-Wfatal-errors"]
    run(*compiler.split(), "-fsyntax-only", *warnings, *flags, *tmp_path.iterdir())


def test_the_version_is_in_a_header_and_in_each_package(shared):
    macros = run("gcc", "-E", "-dM", shared.path / "include/lacuna/version.h")
    parts = [re.search(rf"VERSION_{part} (\d+)", macros)[1] for part in ("MAJOR", "MINOR", "PATCH")]
    assert ".".join(parts) == VERSION
    for component in FOLDERS:
        assert shared.pkg_config("--modversion", f"lacuna-{component}") == [VERSION]
    assert shared.pkg_config("--print-requires", "lacuna-sparse") == ["lacuna-host", "=", VERSION]


def test_a_static_build_makes_no_shared_library(static):
    assert static.libraries() == {f"liblacuna-{component}.a" for component in FOLDERS}
    work = static.path.parents[2]
    assert not [*work.rglob("*.so"), *work.rglob("*.so.*")]
    run_main_job(static.path / "bin/lacuna")


@each_component
def test_an_archive_defines_only_prefixed_names(static, component):
    names = symbols(static.lib / f"liblacuna-{component}.a")
    assert names and {name for name in names if not name.startswith("lacuna_")} == set()


def test_archives_fit_in_a_shared_library_and_stay_hidden(static, tmp_path):
    archives = ["-Wl,--whole-archive", *static.lib.glob("*.a"), "-Wl,--no-whole-archive"]
    flags = static.pkg_config("--static", "--libs", "lacuna-sparse")
    run("gcc", "-shared", "-Wl,-z,text,-z,defs", *archives, *flags, "-o", tmp_path / "user.so")
    assert symbols(tmp_path / "user.so", "--dynamic") == set()


def test_a_staged_build_gives_both_kinds(staged, tmp_path):
    assert "Executing subproject" not in staged.configuration
    assert staged.libraries() == {f"liblacuna-{c}.{kind}" for c in FOLDERS for kind in ("a", "so")}
    assert f"liblacuna-sparse.so.{ABI}" in staged.run_first_matmul(tmp_path)

    # The linker would prefer the shared files.
    unwanted = shutil.ignore_patterns("*.so", "*.so.*")
    archives = Prefix(shutil.copytree(staged.path, tmp_path / "archives", ignore=unwanted))
    assert archives.run_first_matmul(tmp_path, "--static") == []


def test_every_build_generates_the_same_device_library(shared, static, staged):
    assert list(shared.device_libraries()) == [f"{ARCH}.lacuna"]
    assert shared.device_libraries() == static.device_libraries() == staged.device_libraries()


@pytest.mark.parametrize("kind", ["shared", "static", "staged"])
def test_the_installed_generator_runs_without_the_sources(kind, request, tmp_path):
    prefix = request.getfixturevalue(kind)
    run(prefix.path / "bin/lacuna-gen", "--arch", ARCH, "--out", tmp_path, PATH="")
    name = f"{ARCH}.lacuna"
    assert digest(tmp_path / name) == prefix.device_libraries()[name]


def test_sparse_alone_builds_the_siblings_that_are_missing_or_old(unpack, tmp_path):
    (tmp_path / "lacuna-host.pc").write_text(
        "Name: lacuna-host\nDescription: Old\nVersion: 0.0.1\n"
    )
    options = [*QUICK, "-Dlacuna-isa:isa_library=static"]
    prefix = install(unpack(tmp_path) / "sparse", tmp_path, *options, PKG_CONFIG_PATH=tmp_path)
    assert prefix.libraries() == {"liblacuna-isa.a", "liblacuna-host.so", "liblacuna-sparse.so"}
    assert f"liblacuna-sparse.so.{ABI}" in prefix.run_first_matmul(tmp_path)
    exported = symbols(prefix.lib / "liblacuna-sparse.so", "--dynamic")
    assert exported == marked_public(prefix, "sparse")
