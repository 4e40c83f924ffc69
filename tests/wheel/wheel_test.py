"""Usage: wheel_test.py BUILD_FOLDER TOOLKIT...

It needs the Python of an environment that has only the wheel.
"""
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

import mycudart

BUILD, *TOOLKITS = map(Path, sys.argv[1:])
del sys.argv[1:]
TESTS = Path(__file__).parent.parent
COMMAND = Path(sys.executable).with_name("mycudart")
PACKAGE = Path(mycudart.__file__).parent
DRIVER = PACKAGE / "lib/mycudart/dry-run/libcuda.so.1"
PROGRAM = BUILD / "tests/profiled_ours"
ON_DRY_RUN = {"PATH": "/usr/bin:/bin", "LD_LIBRARY_PATH": str(DRIVER.parent)}


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, env=ON_DRY_RUN)


class Command(unittest.TestCase):
    def test_traces_a_dry_run(self):
        traced = run(COMMAND, "trace", "--dry-run", "--calls", PROGRAM, "everything")
        for part in "brief<<<1, 1, 0, stream 1>>>(int 1)", "cuMemcpyHtoD: copy", 'range "outer"':
            self.assertIn(part, traced.stderr)

    def test_compiles_with_each_toolkit_and_runs_on_the_cpu(self):
        for toolkit in TOOLKITS:
            with self.subTest(toolkit), tempfile.TemporaryDirectory() as folder:
                built = run("env", f"CUDA_HOME={toolkit}", f"XDG_CACHE_HOME={folder}",
                            f"{COMMAND}-nvcc", "-arch=sm_80", "-o", f"{folder}/app",
                            TESTS / "programs/sources/cpu/threads.cu")
                self.assertEqual(built.returncode, 0, built.stderr)
                alone = run("env", "-i", "MYCUDART_CPU=1", f"{folder}/app")
                self.assertEqual(alone.stdout + alone.stderr,
                                 (TESTS / "recordings/programs/threads.txt").read_text())

    def test_warns_of_another_major_version_only_if_ours_for_that_is_missing(self):
        load = "import ctypes, sys; [ctypes.CDLL(path) for path in sys.argv[1:]]"
        command = sys.executable, "-c", load, TOOLKITS[1] / "lib/libcudart.so.13"
        ours_12, ours_13 = (PACKAGE / f"lib/libmycudart.so.{major}" for major in (12, 13))
        self.assertIn("is loaded too", run(*command, ours_12).stderr)
        self.assertEqual(run(*command, ours_12, ours_13).stderr, "")

    def test_has_a_library_and_headers_to_link_to(self):
        for toolkit, libraries in zip(TOOLKITS, ("lib/mycudart/cuda12", "lib")):
            with self.subTest(toolkit), tempfile.TemporaryDirectory() as folder:
                built = run(toolkit / "bin/nvcc", TESTS.parent / "samples/vector_add.cu", "-cudart",
                            "none", "-include", "mycudart/batch.h", "-I", PACKAGE / "include", "-L",
                            PACKAGE / libraries, "-L", toolkit / "lib", "-lmycudart", "-o",
                            f"{folder}/app")
                self.assertEqual(built.returncode, 0, built.stderr)
                alone = run("env", f"LD_LIBRARY_PATH={PACKAGE}/lib", "MYCUDART_CPU=1",
                            f"{folder}/app")
                self.assertIn("1024 of 1024", alone.stdout)

    def test_benchmarks_its_own_workloads(self):
        # NVIDIA's runtime cannot start on this driver, and `run` keeps it out.
        bench = run("env", "MYCUDART_DRYRUN_LOG=0", COMMAND, "run", COMMAND, "bench", "--only",
                    "cudaGetDevice")
        self.assertRegex(bench.stdout, r"cudaGetDevice +[0-9.]+ ns")

    def test_profiles_with_source_lines(self):
        with tempfile.TemporaryDirectory() as folder:
            summary = run(COMMAND, "profile", "-o", f"{folder}/t", PROGRAM, "leaking").stdout
        self.assertRegex(summary, r"profiled\.cu:\d+ \(#38\)")

    def test_leaves_signals_and_the_status_to_the_program(self):
        self.assertEqual(run(COMMAND, "run", "sh", "-c", "kill -PIPE $$").returncode, -13)

    def test_leaves_the_locale_alone(self):
        self.assertNotIn("LC_CTYPE", run(COMMAND, "run", "env").stdout)

    def test_says_nothing_of_a_bundled_runtime_that_one_of_its_two_stands_in_for(self):
        with tempfile.TemporaryDirectory() as folder:
            bundled = shutil.copy(BUILD / "tests/libopener.so", f"{folder}/libcudart.abc.so.13")
            outcome = run("env", f"LD_PRELOAD={bundled}", COMMAND, "run", "true")
        self.assertEqual((outcome.returncode, outcome.stderr), (0, ""))

    def test_finds_the_cupti_of_nvidias_wheel_beside_it(self):
        cupti = PACKAGE.parent / "nvidia/cu13/lib/libcupti.so.13"
        cupti.parent.mkdir(parents=True)
        self.addCleanup(shutil.rmtree, PACKAGE.parent / "nvidia")
        shutil.copy(BUILD / "tests/libopener.so", cupti)
        self.assertIn(f"{cupti}, for profile", run(COMMAND, "doctor").stdout)

    def test_finds_nothing_missing(self):
        doctor = run(COMMAND, "doctor")
        self.assertEqual(doctor.returncode, 0, doctor.stdout)
        self.assertNotIn("is missing", doctor.stdout)
        self.assertIn("the runtime for CUDA 12", doctor.stdout)

    def test_brings_its_own_libraries_and_their_notices(self):
        needs = run("ldd", PACKAGE / "bin/mycudart", PACKAGE / "lib/libmycudart.so.12").stdout
        self.assertIn("/lib/mycudart/command/libdw.so.1", needs)
        self.assertNotRegex(needs, r"=> /(usr/)?lib\S*/lib(?!(c|m|dl|rt|pthread)\.so)|not found")
        self.assertIn("= elfutils", (PACKAGE / "share/doc/mycudart/NOTICES").read_text())

    def test_looks_for_libraries_only_beside_itself(self):
        files = [PACKAGE / "bin/mycudart", *filter(Path.is_file, (PACKAGE / "lib").rglob("*"))]
        paths = re.findall(r"Library \w+path: \[(.*)\]", run("readelf", "--dynamic", *files).stdout)
        self.assertTrue(paths)
        for folder in ":".join(paths).split(":"):
            self.assertRegex(folder, r"^\$ORIGIN/")


class Enable(unittest.TestCase):
    def expect_works(self, source):
        outcome = run(sys.executable, "-c", "import ctypes, mycudart, os, subprocess\n"
                      + f"DRIVER, BUILD = {str(DRIVER)!r}, {str(BUILD)!r}\n"
                      + textwrap.dedent(source))
        self.assertEqual(outcome.returncode, 0, outcome.stderr)
        return outcome.stderr

    def test_gives_the_runtime_and_the_shim_by_name_and_by_path(self):
        self.expect_works("""
            mycudart.enable(fast=True)
            mycudart.enable()
            assert ctypes.CDLL(DRIVER).mycudartLayers3
            assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
            for major in 12, 13:
                runtime, version = ctypes.CDLL(f"libcudart.so.{major}"), ctypes.c_int()
                assert runtime.cudaRuntimeGetVersion(ctypes.byref(version)) == 0
                assert version.value // 1000 == major and runtime.mycudartGetCount
            child = subprocess.check_output("echo $MYCUDART_FAST; cat /proc/self/maps", shell=True)
            assert child.startswith(b"1") and b"libmycudart_shim" in child
            """)

    def test_gives_the_entry_points_of_a_driver_that_is_older_than_its_headers(self):
        self.expect_works("""
            os.environ["MYCUDART_DRYRUN_VERSION"] = "13000"
            mycudart.enable()
            runtime, function = ctypes.CDLL("libcudart.so.13"), ctypes.c_void_p()
            for find in runtime.cudaGetDriverEntryPoint, runtime.cudaGetDriverEntryPoint_ptsz:
                assert find(b"cuInit", ctypes.byref(function), ctypes.c_uint64(), None) == 0
                assert function
            """)

    def test_reaches_a_library_that_is_loaded_later(self):
        self.expect_works("""
            mycudart.enable(keep_runtime=True)
            assert not hasattr(ctypes.CDLL(None), "cudaMalloc")
            opener = ctypes.CDLL(BUILD + "/tests/libopener.so")
            assert opener.OpensTheShim(DRIVER.encode())
            """)

    def make_future_runtime_and_user(self):
        folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, folder)
        subprocess.run("""
            echo 'libcudart.so.13 { global: *; };' > versions
            echo 'void cudaFuture(void) {}' | cc -shared -xc - -o future.so \\
                -Wl,-soname=libcudart.so.13,--version-script=versions
            echo 'void cudaFuture(void); void f(void) { cudaFuture(); }' |
                cc -shared -fPIC -xc - -xnone future.so -o user.so
            """, shell=True, check=True, cwd=folder)
        return folder

    def test_leaves_a_loaded_runtime_to_this_process_alone(self):
        self.expect_works(f"""
            ctypes.CDLL("{self.make_future_runtime_and_user()}/future.so")
            mycudart.enable()
            assert ctypes.CDLL("libcudart.so.13").cudaFuture and ctypes.CDLL(DRIVER).mycudartLayers3
            assert "libmycudart_preload" not in open("/proc/self/maps").read()
            assert b"libmycudart_preload" in subprocess.check_output(["cat", "/proc/self/maps"])
            """)

    def test_explains_an_import_that_is_too_new(self):
        said = self.expect_works(f"""
            mycudart.enable()
            try:
                ctypes.CDLL("{self.make_future_runtime_and_user()}/user.so")
            except OSError:
                pass
            """)
        self.assertIn("needs cudaFuture, which is newer", said)

    def test_says_when_it_is_too_late(self):
        for before in "ctypes.CDLL(DRIVER)", "mycudart.enable()":
            self.expect_works(f"""
                {before}
                try:
                    mycudart.enable(fast=True)
                except mycudart.TooLateError as error:
                    assert "Restart Python" in str(error) and "MYCUDART_FAST" not in os.environ
                else:
                    raise AssertionError
                """)


if __name__ == "__main__":
    unittest.main()
