cmake_minimum_required(VERSION 3.22)
project(Systole VERSION 0.1.0 LANGUAGES C)

set(SYSTOLE_CUDA AUTO CACHE STRING "Build the CUDA backend: ON, OFF, or AUTO if the toolkit is found")
set(SYSTOLE_OPENCL AUTO CACHE STRING "Build the OpenCL backend: ON, OFF, or AUTO if its headers are found")
option(SYSTOLE_TESTS "Build the tests, which need cmocka" ${PROJECT_IS_TOP_LEVEL})
option(SYSTOLE_BENCHMARKS "Build the benchmarks, against the peers that are found" OFF)
option(SYSTOLE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Two more build types, for the sanitizers.
set(CMAKE_C_FLAGS_ADDRESS "-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all")
set(CMAKE_C_FLAGS_THREAD "-O1 -g1 -fsanitize=thread")
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
set(warnings -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wstrict-prototypes
             -Wmissing-prototypes -Wno-missing-field-initializers -Wno-missing-braces $<$<BOOL:${SYSTOLE_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${warnings}>")

find_package(Threads REQUIRED)
include(cmake/Embed.cmake)
include(cmake/Cuda.cmake)
include(cmake/OpenCL.cmake)

add_subdirectory(src)
add_subdirectory(cli)
if(PROJECT_IS_TOP_LEVEL)
    add_subdirectory(examples)
    add_subdirectory(bench)
endif()
if(SYSTOLE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
