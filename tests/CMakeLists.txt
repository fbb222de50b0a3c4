find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_program(NUMPY_PYTHON python3 HINTS /usr/bin DOC "A Python that has NumPy, h5py and Pillow")

add_library(test_support STATIC support.c product.c views.c)
target_link_libraries(test_support PUBLIC systole_static systole_internals ${CMOCKA_LIBRARY}
                      Threads::Threads ${CMAKE_DL_LIBS} m)

target_compile_definitions(test_support PUBLIC UNDER_EMULATOR=$<BOOL:${CMAKE_CROSSCOMPILING}>)

# Each target is a device with the environment that forces its tier. A target that this machine lacks
# is skipped.
set(cpu_tiers baseline avx2 avx512 vnni amx)
set(cpu_environment SYSTOLE_DEVICE=cpu)
foreach(tier ${cpu_tiers})
    set(${tier}_environment SYSTOLE_DEVICE=cpu SYSTOLE_CPU_TIER=${tier})
endforeach()
if(SYSTOLE_WITH_CUDA)
    add_subdirectory(fake_cuda)
    set(gpu_tiers fake ampere hopper)
    set(cuda cuda)
    set(fake fake)
    set(gpus fake cuda)
    set(cuda_environment SYSTOLE_DEVICE=cuda)
    set(fake_environment SYSTOLE_DEVICE=cuda LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/fake_cuda)
    set(ampere_environment SYSTOLE_DEVICE=cuda SYSTOLE_GPU_TIER=ampere)
    set(hopper_environment SYSTOLE_DEVICE=cuda SYSTOLE_GPU_TIER=hopper)
endif()
# PoCL's threads are not instrumented, so ThreadSanitizer would not see what orders them.
if(SYSTOLE_WITH_OPENCL AND NOT CMAKE_BUILD_TYPE STREQUAL "Thread")
    set(opencl opencl)
    set(opencl_environment SYSTOLE_DEVICE=opencl)
endif()
set(SYSTOLE_TEST_CACHE ${CMAKE_CURRENT_BINARY_DIR}/cache CACHE PATH "Where tests keep compiled kernels")
set(common_environment XDG_CACHE_HOME=${SYSTOLE_TEST_CACHE} POCL_CACHE_DIR=${SYSTOLE_TEST_CACHE}/pocl
    LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.txt)

function(systole_add_runs name targets)
    foreach(target ${targets})
        add_test(NAME ${name}/${target} COMMAND ${ARGN})
        set_tests_properties(${name}/${target} PROPERTIES ENVIRONMENT "${${target}_environment};${common_environment}"
                             SKIP_RETURN_CODE 77 TIMEOUT 900)
    endforeach()
endfunction()

function(systole_test name)
    add_executable(test_${name} test_${name}.c)
    target_link_libraries(test_${name} PRIVATE test_support)
    systole_add_runs(${name} "${ARGN}" test_${name})
endfunction()

systole_test(matmul ${cpu_tiers} ${gpu_tiers} ${opencl})
foreach(name array copy queue graph control runs pipeline trace programs)
    systole_test(${name} cpu ${gpus} ${opencl})
endforeach()
foreach(name kernel reductions)
    systole_test(${name} baseline avx2 avx512 ${cuda} ${opencl})
endforeach()
systole_test(stencil baseline avx2 avx512 ${gpu_tiers} ${opencl})
foreach(name conv sort)
    systole_test(${name} baseline avx2 avx512 ${cuda} ${opencl})
endforeach()
target_sources(test_conv PRIVATE layer.c)
foreach(name caches raw)
    systole_test(${name} ${gpus} ${opencl})
endforeach()
foreach(name faults endurance)
    systole_test(${name} cpu ${fake})
endforeach()
foreach(name malloc calloc realloc reallocarray aligned_alloc posix_memalign strdup tsearch mmap pthread_create)
    target_link_options(test_faults PRIVATE LINKER:--wrap=${name})
endforeach()
if(opencl)
    target_sources(test_faults PRIVATE opencl_faults.c)
    systole_add_runs(faults opencl test_faults)
endif()
systole_test(huge cpu ${cuda})
foreach(name geometry runtime parallel tasks dynamic inference npy)
    systole_test(${name} cpu)
endforeach()
if(SYSTOLE_WITH_CUDA)
    systole_test(gpu ${gpus})
    systole_test(split ampere hopper)
endif()

add_executable(test_loading test_loading.c)
target_include_directories(test_loading PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_loading PRIVATE ${CMOCKA_LIBRARY} ${CMAKE_DL_LIBS})
# ThreadSanitizer keeps the atexit handlers of an unloaded library, and CUB's runtime has some.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Thread")
    systole_add_runs(loading cpu test_loading $<TARGET_FILE:systole>)
endif()

# The rest need the programs.
if(NOT SYSTOLE_PROGRAMS)
    return()
endif()

systole_add_runs(cli "cpu;${gpus};${opencl}" ${NUMPY_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/test_cli.py ${PROJECT_BINARY_DIR})
systole_test(decimal cpu)
target_link_libraries(test_decimal PRIVATE systole_heat)
systole_test(systolic baseline avx2 avx512)
target_link_libraries(test_systolic PRIVATE systole_systolic)
systole_add_runs(systolic_cli cpu ${NUMPY_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/test_systolic.py ${PROJECT_BINARY_DIR})

# The readers are compiled again, so that libFuzzer sees their branches.
if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
    set(readers src/io/npy.c src/io/npy_header.c apps/systolic/config.c apps/systolic/topology.c apps/systolic/layer.c
                apps/systolic/model.c apps/text/numbers.c apps/text/table.c apps/text/text.c apps/heat/checkpoint.c
                apps/heat/vtkhdf.c)
    list(TRANSFORM readers PREPEND ${PROJECT_SOURCE_DIR}/)
    pkg_search_module(HDF5 REQUIRED QUIET IMPORTED_TARGET hdf5-serial hdf5)
    add_executable(fuzz_readers EXCLUDE_FROM_ALL fuzz/readers.c ${readers})
    set(sanitizers -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
    target_compile_options(fuzz_readers PRIVATE ${sanitizers})
    target_link_libraries(fuzz_readers PRIVATE ${sanitizers} systole_team_alone systole_systolic systole_internals PkgConfig::HDF5)
endif()

# Open MPI is told to allow root and more ranks than cores, and to bind none. Its threads and leaks are
# not for the sanitizers to judge.
if(SYSTOLE_WITH_MPI AND NOT CMAKE_BUILD_TYPE STREQUAL "Thread")
    set(launcher env ASAN_OPTIONS=detect_leaks=0 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
        OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_pml=ob1
        OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
        OMPI_MCA_odls_base_sigkill_timeout=0 ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})
    add_executable(test_mpi test_mpi.c)
    target_link_libraries(test_mpi PRIVATE test_support systole_mpi_static)
    foreach(ranks 1 2 3 8)
        systole_add_runs(mpi${ranks} "cpu;${gpus}" ${launcher} ${ranks} $<TARGET_FILE:test_mpi>)
    endforeach()
    systole_add_runs(mpi2 "${opencl}" ${launcher} 2 $<TARGET_FILE:test_mpi>)
    foreach(target cpu ${opencl})
        systole_add_runs(wave ${target} ${launcher} 3 $<TARGET_FILE:wave> ${target})
    endforeach()
    list(JOIN launcher " " words)
    list(APPEND common_environment "MPIEXEC=${words}")
endif()
systole_add_runs(heat "cpu;${cuda};${opencl}" ${NUMPY_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/test_heat.py ${PROJECT_BINARY_DIR})
