add_library(bench_harness STATIC harness.c operands.c)
target_link_libraries(bench_harness PUBLIC systole_problem)

add_executable(table table.c)
target_link_libraries(table PRIVATE bench_harness)

if(NOT SYSTOLE_BENCHMARKS)
    return()
endif()

enable_language(CXX)
set(CMAKE_CXX_STANDARD 20)
set(BENCH_NATIVE_FLAGS -march=native CACHE STRING "What the peers that are headers are built for")
find_path(EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3 REQUIRED)
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.h REQUIRED)
find_path(CBLAS_INCLUDE_DIR cblas.h REQUIRED)
find_library(DNNL_LIBRARY dnnl REQUIRED)
find_library(OPENBLAS_LIBRARY openblas REQUIRED)
# The peers share the C++ and OpenMP libraries that came with them.
get_filename_component(peer_libraries ${DNNL_LIBRARY} DIRECTORY)

add_executable(bench_matmul matmul.c matmul_cpu.c peers/eigen.cpp)
target_include_directories(bench_matmul SYSTEM PRIVATE ${EIGEN_INCLUDE_DIR} ${DNNL_INCLUDE_DIR} ${CBLAS_INCLUDE_DIR})
target_link_libraries(bench_matmul PRIVATE bench_harness ${DNNL_LIBRARY} ${OPENBLAS_LIBRARY} -fopenmp)
target_link_directories(bench_matmul PRIVATE ${peer_libraries})
set_source_files_properties(peers/eigen.cpp PROPERTIES COMPILE_OPTIONS "-fopenmp;${BENCH_NATIVE_FLAGS}")

# Adds a peer that is written in CUDA.
function(add_cuda_peer target name)
    add_custom_command(
        OUTPUT ${name}.o
        COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -O3 -c --extended-lambda -gencode=arch=compute_90,code=sm_90
                "-gencode=arch=compute_80,code=[sm_80,compute_80]" -o ${name}.o
                ${CMAKE_CURRENT_SOURCE_DIR}/peers/${name}.cu
        DEPENDS peers/${name}.cu VERBATIM)
    target_sources(${target} PRIVATE ${name}.o)
    target_compile_definitions(${target} PRIVATE BENCH_WITH_CUDA)
    target_link_libraries(${target} PRIVATE CUDA::cudart_static stdc++)
endfunction()

if(SYSTOLE_WITH_CUDA)
    add_cuda_peer(bench_matmul tutorial)
    target_sources(bench_matmul PRIVATE matmul_gpu.c)
endif()

find_path(TBB_INCLUDE_DIR tbb/flow_graph.h REQUIRED)
find_library(TBB_LIBRARY tbb REQUIRED)
find_path(TASKFLOW_INCLUDE_DIR taskflow/core/task_group.hpp)

add_executable(bench_tasks tasks.c tasks_systole.c peers/openmp.c peers/tbb.cpp)
target_include_directories(bench_tasks SYSTEM PRIVATE ${TBB_INCLUDE_DIR})
# The compiler's own OpenMP library, and not one that came with the peers.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libgomp.a OUTPUT_VARIABLE gomp OUTPUT_STRIP_TRAILING_WHITESPACE)
target_link_libraries(bench_tasks PRIVATE bench_harness ${TBB_LIBRARY} ${gomp})
target_link_directories(bench_tasks PRIVATE ${peer_libraries})
set_source_files_properties(peers/openmp.c PROPERTIES COMPILE_OPTIONS "-fopenmp;${BENCH_NATIVE_FLAGS}")
if(TASKFLOW_INCLUDE_DIR)
    target_sources(bench_tasks PRIVATE peers/taskflow.cpp)
    target_include_directories(bench_tasks SYSTEM PRIVATE ${TASKFLOW_INCLUDE_DIR})
    target_compile_definitions(bench_tasks PRIVATE BENCH_WITH_TASKFLOW)
else()
    message(NOTICE "Taskflow 4 was not found, so the tasks benchmark leaves it out.")
endif()

add_executable(bench_launch launch.c launch_loops.c peers/loops.c)
add_dependencies(bench_launch conjugate_gradient)
target_link_libraries(bench_launch PRIVATE bench_harness ${gomp} m)
set_source_files_properties(launch.c launch_loops.c PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(peers/loops.c PROPERTIES COMPILE_OPTIONS "-O3;-fopenmp;${BENCH_NATIVE_FLAGS}")
if(SYSTOLE_WITH_CUDA)
    add_cuda_peer(bench_launch loops)
endif()
if(SYSTOLE_WITH_OPENCL)
    find_library(CLBLAST_LIBRARY clblast REQUIRED)
    find_package(OpenCL REQUIRED)
    target_sources(bench_launch PRIVATE launch_clblast.c peers/opencl.c)
    target_compile_definitions(bench_launch PRIVATE BENCH_WITH_OPENCL)
    target_link_libraries(bench_launch PRIVATE ${CLBLAST_LIBRARY} OpenCL::OpenCL)
endif()

add_executable(bench_heat heat.c heat_programs.c peers/heat.c)
add_dependencies(bench_heat heat3d)
target_link_libraries(bench_heat PRIVATE bench_harness ${gomp} m)
set_source_files_properties(peers/heat.c PROPERTIES COMPILE_OPTIONS "-O3;-fopenmp;${BENCH_NATIVE_FLAGS}")
if(SYSTOLE_WITH_CUDA)
    add_cuda_peer(bench_heat heat)
endif()
if(SYSTOLE_WITH_MPI)
    add_dependencies(bench_heat heat3d_mpi)
    target_compile_definitions(bench_heat PRIVATE BENCH_WITH_MPI)
endif()
