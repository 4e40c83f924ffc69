# shellcheck shell=bash
# What the other scripts share: installing whatever is missing, and building. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root" || exit

say() { printf '\n== %s\n' "$*"; }
fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# Each argument is PACKAGE:COMMAND or PACKAGE:HEADER.h, by which the package is recognised.
install_missing() {
  local item sign missing=() as_root=()
  for item; do
    sign=${item#*:}
    if [[ $sign == *.h || $sign == *.hpp ]]; then
      c++ -E -x c++ -include "$sign" /dev/null >/dev/null 2>&1 && continue
    else
      command -v "$sign" >/dev/null && continue
    fi
    missing+=("${item%%:*}")
  done
  ((${#missing[@]})) || return 0
  command -v apt-get >/dev/null ||
    fail "Install your system's equivalents of these Debian packages: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "Run as root: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing with apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Sets $nvcc to the compiler of a CUDA 12.8, 12.9 or 13 toolkit, if there is one.
find_toolkit() {
  for nvcc in "${CUDAToolkit_ROOT:+$CUDAToolkit_ROOT/bin/nvcc}" "$(command -v nvcc)" \
    "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" "$root/.toolkit/bin/nvcc"; do
    [[ -x $nvcc && $("$nvcc" --version) =~ release\ (12\.[89]|13\.) ]] || continue
    # What was found may be a script that runs the real one.
    nvcc=$("$nvcc" --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ _HERE_=//p')/nvcc
    return
  done
  return 1
}

find_conda() { command -v micromamba || command -v mamba || command -v conda; }

# fetch_toolkit VERSION FOLDER
fetch_toolkit() {
  local conda output
  conda=$(find_conda) ||
    fail "The CUDA $1 toolkit is missing. Do one of these, and run this again:" \
      "  - install it from https://developer.nvidia.com/cuda-downloads" \
      "  - set CUDAToolkit_ROOT to where it is" \
      "  - install micromamba or conda, and this script will fetch it from conda-forge"
  [[ ! -e /etc/debian_version ]] || install_missing ca-certificates:/usr/sbin/update-ca-certificates
  say "Installing the CUDA $1 toolkit from conda-forge into $2"
  # micromamba's --quiet would also hide why it failed.
  local options=(-y -p "$2" --override-channels -c conda-forge "cuda-version=$1")
  output=$("$conda" create "${options[@]}" cuda-nvcc-impl cuda-cudart-dev cuda-nvtx-dev cuda-profiler-api 2>&1) ||
    fail "$output" "That failed. Get the toolkit from https://developer.nvidia.com/cuda-downloads instead."
  output=$("$conda" install "${options[@]}" cuda-cupti-dev 2>&1) ||
    printf '%s\n' "$output" "Going on without CUPTI, so traces will show only launches through mycudart."
}

# For the checks of the CUDA 12 build.
toolkit_12=$root/.toolkit-12
need_toolkit_12() { [[ -x $toolkit_12/bin/nvcc ]] || fetch_toolkit 12.9 "$toolkit_12"; }

# For the checks of the newest toolkit, which PyPI has before conda-forge does.
toolkit_newest=$root/.toolkit-13.5/nvidia/cu13
need_toolkit_newest() {
  [[ ! -e $toolkit_newest/lib64 ]] || return 0
  python3 -m pip --version >/dev/null 2>&1 || install_missing python3-pip:pip3
  say "Installing the CUDA 13.5 toolkit from PyPI into .toolkit-13.5"
  python3 -m pip install --quiet --disable-pip-version-check --upgrade --target .toolkit-13.5 \
    nvidia-cuda-{nvcc,runtime,profiler-api,cupti}'==13.5.*' nvidia-cuda-cccl nvidia-nvtx
  # The wheels have no links, and CMake looks for these.
  ln -sf libcudart.so.13 "$toolkit_newest/lib/libcudart.so"
  ln -sf libcupti.so.13 "$toolkit_newest/lib/libcupti.so"
  ln -s lib "$toolkit_newest/lib64"
}

libraries=(libabsl-dev:absl/base/config.h libelf-dev:gelf.h libdw-dev:elfutils/libdwfl.h libzstd-dev:zstd.h
  liblz4-dev:lz4.h libcli11-dev:CLI/Version.hpp nlohmann-json3-dev:nlohmann/json_fwd.hpp
  libiberty-dev:libiberty/ansidecl.h libarchive-dev:archive.h zlib1g-dev:zlib.h libbz2-dev:bzlib.h
  liblzma-dev:lzma.h)
need_libraries() { install_missing g++:c++ cmake:cmake ninja-build:ninja "${libraries[@]}"; }

# quietly COMMAND... shows its output only if it fails, and then ends the script.
quietly() {
  local output
  output=$("$@" 2>&1) || fail "$output"
}

# private_apt FOLDER ARCHITECTURE ARGUMENT... runs apt-get in that folder, and keeps its state there.
# It needs no root.
private_apt() {
  command -v apt-get >/dev/null || fail "This needs Debian or Ubuntu."
  mkdir -p "$1"/{lists,archives}/partial
  env -C "$1" apt-get -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" \
    -o "Dir::State::lists=$1/lists" -o "Dir::Cache=$1" -o Dir::State::status=/dev/null \
    -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)" "${@:3}"
}

# unpack FOLDER ARCHITECTURE PACKAGE... puts those packages of the system's there, and installs nothing.
unpack() {
  local folder=$1 state package target link
  state=$(mktemp -d)
  mkdir -p "$folder"
  quietly private_apt "$state" "$2" update
  quietly private_apt "$state" "$2" download "${@:3}"
  for package in "$state"/*.deb; do dpkg-deb --extract "$package" "$folder"; done
  # Some links lead to the system's root.
  find "$folder" -lname '/*' -printf '%l\0%p\0' | while read -rd '' target && read -rd '' link; do
    ln -sfnr "$folder$target" "$link"
  done
  rm -rf "$state"
}

# unpack_libraries FOLDER ARCHITECTURE [PACKAGE...] adds the shared libraries that libdw needs.
unpack_libraries() {
  local shared
  mapfile -t shared < <(apt-cache depends libdw-dev libelf-dev | grep -oE 'lib(dw|elf)1\w*' | sort -u)
  unpack "$@" "${libraries[@]%%:*}" "${shared[@]}" zlib1g libbz2-1.0 liblzma5 libzstd1
}

# Debian's own build of libelf and libdw needs a newer glibc than the toolchain's.
compile_elfutils_for_arm() {
  local work debian=$MYCUDART_TOOLCHAIN/debian PATH=$MYCUDART_TOOLCHAIN/bin:$PATH
  work=$(mktemp -d)
  quietly private_apt "$work" arm64 update
  # shellcheck disable=SC2016 # apt-get expands them.
  private_apt "$work" arm64 indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' \
    'Identifier: Packages' 'Origin: Debian' 'Component: main' >"$work/sources.list"
  local sources=(-o "Dir::Etc::sourcelist=$work/sources.list" -o Dir::Etc::sourceparts=/dev/null)
  quietly private_apt "$work" arm64 "${sources[@]}" update
  quietly private_apt "$work" arm64 "${sources[@]}" source --download-only elfutils
  tar -xf "$work"/elfutils_*.orig.tar.bz2 -C "$work" --strip-components=1
  quietly env -C "$work" ./configure --host=aarch64-conda-linux-gnu --prefix="$MYCUDART_TOOLCHAIN/elfutils" \
    --disable-{nls,debuginfod,libdebuginfod} --without-{bzlib,lzma,zstd} CFLAGS="-O2 -w" \
    CPPFLAGS="-idirafter $debian/usr/include" LDFLAGS="-s -L$debian/usr/lib/aarch64-linux-gnu"
  quietly make -C "$work" -j"$(nproc)" install SUBDIRS="lib libelf libcpu backends libebl libdwelf libdwfl libdw"
  rm -rf "$work"
}

# need_toolchain PROCESSOR prepares what cmake/portable.cmake uses, and chooses that file.
need_toolchain() {
  local conda platform=${1/x86_/}
  export MYCUDART_TOOLCHAIN=$root/.toolkit-$1 CMAKE_TOOLCHAIN_FILE=$root/cmake/portable.cmake
  [[ ! -e $MYCUDART_TOOLCHAIN/elfutils/done ]] || return 0
  conda=$(find_conda) || fail "This needs micromamba or conda, to fetch a compiler from conda-forge."
  say "Installing a compiler and libraries for $1 into .toolkit-$1"
  rm -rf "$MYCUDART_TOOLCHAIN"
  local create=("$conda" create -y --override-channels -c conda-forge -p)
  quietly "${create[@]}" "$MYCUDART_TOOLCHAIN" "gxx_impl_linux-$platform=14.3" "sysroot_linux-$platform=2.28" make m4
  # This compiler would put its own folder on each file's search path.
  sed -i 's/%{!static:-rpath [^}]*}//' "$MYCUDART_TOOLCHAIN"/lib/gcc/*/*/specs
  if [[ $1 == x86_64 ]]; then
    unpack_libraries "$MYCUDART_TOOLCHAIN/debian" amd64
    quietly "${create[@]}" "$MYCUDART_TOOLCHAIN/elfutils" elfutils
  else
    unpack_libraries "$MYCUDART_TOOLCHAIN/debian" arm64 libgtest-dev libgmock-dev
    compile_elfutils_for_arm
    # The benchmark is linked to it.
    set_up_for_wheel
    "$wheel_tools/bin/pip" install --quiet --disable-pip-version-check --target "$MYCUDART_TOOLCHAIN" \
      --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 --no-deps 'nvidia-cuda-runtime==13.0.*'
  fi
  touch "$MYCUDART_TOOLCHAIN/elfutils/done"
}

set_up_for_runtime() {
  need_libraries
  find_toolkit && return
  fetch_toolkit 13.0 "$root/.toolkit"
  find_toolkit || fail "$root/.toolkit has no working nvcc. Remove the folder and try again."
}

set_up_for_tests() {
  set_up_for_runtime
  install_missing libgtest-dev:gtest/gtest.h libgmock-dev:gmock/gmock.h \
    libbenchmark-dev:benchmark/benchmark.h python3:python3 gdb:gdb \
    musl:/lib/ld-musl-x86_64.so.1 libc6-i386:/lib32/ld-linux.so.2
}

# The tests of source lines try each of these. The first is one whose lines cannot be read.
need_pythons() {
  local version conda paths=()
  conda=$(find_conda) || fail "The tests of each version of Python need micromamba or conda."
  for version in 3.10 3.11 3.12 3.13 3.14 3.15; do
    paths+=("$root/.toolkit-python/$version/bin/python")
    [[ ! -x ${paths[-1]} ]] || continue
    say "Installing Python $version from conda-forge into .toolkit-python"
    quietly "$conda" create -y -p "$root/.toolkit-python/$version" --override-channels -c conda-forge \
      "python=$version"
  done
  MYCUDART_TEST_PYTHONS=$(IFS=: && echo "${paths[*]}")
  export MYCUDART_TEST_PYTHONS
}

wheel_tools=$root/.toolkit-wheel
set_up_for_wheel() {
  [[ ! -x $wheel_tools/bin/wheel ]] || return 0
  python3 -c 'import ensurepip' 2>/dev/null || install_missing python3-venv:ensurepip
  say "Installing pip and wheel from PyPI into .toolkit-wheel"
  python3 -m venv "$wheel_tools"
  "$wheel_tools/bin/pip" install --quiet --disable-pip-version-check --upgrade pip wheel
}

clang=${CLANG_VERSION:-22}
set_up_for_lint() {
  install_missing "clang-format-$clang:clang-format-$clang" "clang-tidy-$clang:clang-tidy-$clang" \
    flake8:flake8 git:git mypy:mypy shellcheck:shellcheck
  need_toolkit_12
  need_toolkit_newest
}

# configure FOLDER [CMAKE OPTION...]
configure() {
  local generator=(-G Ninja)
  [[ -e $1/CMakeCache.txt ]] && generator=()
  cmake -S . -B "$@" "${generator[@]}" -DCUDAToolkit_ROOT="${nvcc%/bin/nvcc}" \
    --log-level=WARNING >/dev/null
}

# Options that compile each target as one unit, which parses its headers just once.
# shellcheck disable=SC2034 # The other scripts use it.
unity=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)

# build FOLDER [CMAKE OPTION...]
build() {
  say "Building in $1/"
  configure "$@"
  cmake --build "$1" --parallel "$(nproc)"
}

# expect_same_exports NVIDIAS OURS
expect_same_exports() {
  diff <(exports "$1") <(exports "$2") || fail "The exports of $2 differ from those of $1."
}
exports() { nm -D --defined-only --format=just-symbols "$1" | grep -vE '^(mycudart|__gmon_start__)' | sort; }

# run_tests FOLDER [CTEST OPTION...] prints failures and a count. $launcher may wrap ctest.
launcher=()
run_tests() {
  local log=$1/ctest.log status=0
  say "Testing in $1/"
  "${launcher[@]}" ctest --test-dir "$@" --parallel "$(nproc)" --output-on-failure \
    --no-tests=error >"$log" || status=$?
  grep -vE '^ +Start |\. +Passed |Skipped' "$log" || true
  local results passed skipped
  results=$(grep -E '^ *[0-9]+/[0-9]+ Test ' "$log")
  passed=$(grep -c ' Passed ' <<<"$results" || true)
  skipped=$(grep -c '\*Skipped ' <<<"$results" || true)
  echo "$passed passed, $(($(wc -l <<<"$results") - passed - skipped)) failed, $skipped skipped"
  return "$status"
}
