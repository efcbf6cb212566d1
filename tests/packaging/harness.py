"""Runs Meson and the compilers as a packager would, and looks into what they leave."""

import hashlib
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
VERSION = (ROOT / "VERSION").read_text().strip()
ABI = ".".join(VERSION.split(".")[: 2 if VERSION.startswith("0.") else 1])
FOLDERS = {"isa": "isa", "host": "hostlib", "sparse": "sparse"}
ARCH = "sm_90"

# Nothing of the caller's, such as a search path, may help a build along. CFLAGS overrides the
# fixed optimisation levels of the CPU kernels too.
ENVIRONMENT = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "CC": "gcc", "CFLAGS": "-O0"}
COMMON_OPTIONS = ["--wrap-mode=nodownload", "--prefix=/opt/lacuna", "--libdir=lib", "--werror"]
NO_TESTS = "-Dunit_tests=disabled"
FEW_KERNELS = [f"-Dlacuna_archs={ARCH}", "-Dptxas=disabled"]
QUICK = [NO_TESTS, *FEW_KERNELS]


def digest(file):
    """To compare in place of the bytes, whose differences pytest takes many minutes to list."""
    return hashlib.sha256(file.read_bytes()).hexdigest()


def run(*command, cwd=None, fails=False, **variables):
    """Gives stdout and stderr together. The command must succeed, or fail if it `fails`."""
    words = [str(word) for word in command]
    environment = ENVIRONMENT | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(
        words, cwd=cwd, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert (result.returncode != 0) == fails, f"{' '.join(words)}\n{result.stdout[-6000:]}"
    return result.stdout


def configure(source, build, *options, **keywords):
    return run("meson", "setup", build, source, *COMMON_OPTIONS, *options, **keywords)


def introspect(build, what):
    return json.loads((build / "meson-info" / f"intro-{what}.json").read_text())


def summary_of(output, label):
    """The values of the summary's lines with this label."""
    return re.findall(rf"^    {re.escape(label)} *: (.*)$", output, re.MULTILINE)


def dynamic(file, tag):
    """The values of an ELF file's NEEDED, SONAME or RUNPATH entries."""
    return re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "-d", file))


def symbols(file, *options):
    lines = run("nm", "--defined-only", "--extern-only", *options, file).splitlines()
    return {line.split()[2] for line in lines if len(line.split()) == 3}


def elf_files(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and not file.is_symlink())
    return [file for file in files if file.read_bytes()[:4] == b"\x7fELF"]


def write_first_matmul(folder):
    """Writes the manual's first program, and gives its path and what it must print."""
    page = (ROOT / "docs/api.md").read_text()
    program = folder / "first_matmul.c"
    program.write_text(re.search(r"```c\n(.*?)```", page, re.DOTALL)[1])
    return program, re.search(r"It prints `(.*?)`", page)[1] + "\n"


def run_main_job(*command, **variables):
    """Prunes, compresses, multiplies and checks one small layer with the lacuna command."""
    layer = ["--device", "cpu", "--type", "bf16", "-m", "64", "-k", "128", "-n", "4"]
    output = run(*command, "bench", *layer, "--peers", "none", "--json", **variables)
    result = json.loads(output.splitlines()[-1])
    assert result["us"] > 0 and 0 <= result["error"] < 0.01


def open_drop_in(command, **variables):
    """Makes a hipSPARSELt handle under `lacuna exec`, and gives what was printed."""
    script = "import ctypes as c; exit(c.CDLL(None).hipsparseLtInit((c.c_int64 * 2048)()))"
    return run(
        command, "exec", "--", sys.executable, "-c", script, LACUNA_DEVICE="cpu", **variables
    )


@dataclass
class Prefix:
    """An installation, and what its last `meson setup` printed."""

    path: Path
    configuration: str = ""

    @property
    def lib(self):
        return self.path / "lib"

    def device_libraries(self):
        return {file.name: digest(file) for file in self.lib.glob("lacuna/*.lacuna")}

    def pkg_config(self, *arguments):
        return run("pkg-config", *arguments, PKG_CONFIG_PATH=self.lib / "pkgconfig").split()

    def libraries(self):
        """The file names of the three libraries, without those that carry a version."""
        files = self.lib.glob("liblacuna-*")
        return {file.name for file in files if file.suffix in (".a", ".so")}

    def run_first_matmul(self, folder, *options, compiler="gcc"):
        """Builds it with these options of pkg-config. Gives the libraries of ours that it loads."""
        source, expected = write_first_matmul(folder)
        flags = self.pkg_config("--cflags", "--libs", *options, "lacuna-sparse")
        program = source.with_suffix("")
        run(compiler, source, "-o", program, *flags, f"-Wl,-rpath,{self.lib}")
        assert run(program) == expected
        return [name for name in dynamic(program, "NEEDED") if "lacuna" in name]


def install(source, work, *options, **variables):
    """Builds in work/build, and installs under the DESTDIR work/stage."""
    build = work / "build"
    configuration = configure(source, build, *options, **variables)
    run("meson", "install", "-C", build, DESTDIR=work / "stage", **variables)
    return Prefix(work / "stage/opt/lacuna", configuration)
