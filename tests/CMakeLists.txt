find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_program(NUMPY_PYTHON python3 HINTS /usr/bin DOC "A Python that has NumPy")

add_library(test_support STATIC support.c product.c views.c)
target_link_libraries(test_support PUBLIC systole_static systole_internals ${CMOCKA_LIBRARY}
                      Threads::Threads ${CMAKE_DL_LIBS} m)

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
    set(gpus fake cuda)
    set(cuda_environment SYSTOLE_DEVICE=cuda)
    set(fake_environment SYSTOLE_DEVICE=cuda LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/fake_cuda)
    set(ampere_environment SYSTOLE_DEVICE=cuda SYSTOLE_GPU_TIER=ampere)
    set(hopper_environment SYSTOLE_DEVICE=cuda SYSTOLE_GPU_TIER=hopper)
endif()

function(systole_add_runs name targets)
    foreach(target ${targets})
        add_test(NAME ${name}/${target} COMMAND ${ARGN})
        set_tests_properties(${name}/${target} PROPERTIES ENVIRONMENT "${${target}_environment}"
                             SKIP_RETURN_CODE 77 TIMEOUT 900)
    endforeach()
endfunction()

function(systole_test name)
    add_executable(test_${name} test_${name}.c)
    target_link_libraries(test_${name} PRIVATE test_support)
    systole_add_runs(${name} "${ARGN}" test_${name})
endfunction()

systole_test(matmul ${cpu_tiers} ${gpu_tiers})
foreach(name array copy queue graph control runs pipeline trace programs)
    systole_test(${name} cpu ${gpus})
endforeach()
foreach(name geometry runtime parallel tasks dynamic inference npy)
    systole_test(${name} cpu)
endforeach()
if(SYSTOLE_WITH_CUDA)
    systole_test(gpu ${gpus})
endif()

systole_add_runs(cli "cpu;${gpus}" ${NUMPY_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/test_cli.py ${PROJECT_BINARY_DIR})
add_executable(test_loading test_loading.c)
target_include_directories(test_loading PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_loading PRIVATE ${CMOCKA_LIBRARY} ${CMAKE_DL_LIBS})
systole_add_runs(loading cpu test_loading $<TARGET_FILE:systole>)
