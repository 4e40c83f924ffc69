# A toolchain file: conda-forge's compiler and an old glibc, with Debian's libraries unpacked beside
# them. need_toolchain in scripts/setup.sh makes that folder, and names it in the environment.
set(folder $ENV{MYCUDART_TOOLCHAIN})
string(REGEX MATCH "[a-z0-9_]+$" processor ${folder})
if(NOT processor STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  set(CMAKE_SYSTEM_NAME Linux)
  set(CMAKE_SYSTEM_PROCESSOR ${processor})
  set(MYCUDART_NVIDIA_RUNTIME ${folder}/nvidia/cu13/lib/libcudart.so.13)
endif()
set(CMAKE_CXX_COMPILER ${folder}/bin/${processor}-conda-linux-gnu-g++)

# Only libelf and libdw are shared, and those in elfutils/ run on that glibc.
set(debian ${folder}/debian)
set(CMAKE_PREFIX_PATH ${folder}/elfutils ${debian}/usr)
set(CMAKE_LIBRARY_PATH ${debian}/usr/lib/${processor}-linux-gnu ${debian}/lib/${processor}-linux-gnu)
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(CMAKE_FIND_USE_PACKAGE_REGISTRY OFF)
list(JOIN CMAKE_LIBRARY_PATH : shared)
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link=${folder}/elfutils/lib:${shared})
