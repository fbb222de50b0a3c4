find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# The library's own headers and flags. Kernels view memory as several types, and round alike only if
# the compiler fuses nothing by itself.
add_library(systole_internals INTERFACE)
target_include_directories(systole_internals INTERFACE . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(systole_internals SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(systole_internals INTERFACE XXH_INLINE_ALL)
target_compile_options(systole_internals INTERFACE -fno-strict-aliasing -ffp-contract=off)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

file(GLOB sources CONFIGURE_DEPENDS base/*.c sched/*.c device/*.c device/cpu/*.c array/*.c graph/*.c
     io/*.c ops/*/*.c ops/*/cpu/*.c)
list(FILTER sources EXCLUDE REGEX "/(tier|vnni|amx)\\.c$")
add_library(systole_core OBJECT ${sources})
target_link_libraries(systole_core PRIVATE systole_internals)
target_compile_options(systole_core PRIVATE -fno-semantic-interposition)
set(objects $<TARGET_OBJECTS:systole_core>)

# Kernels for one instruction tier, which only run once the CPU is known to have it.
macro(systole_tier name source)
    add_library(systole_${name} OBJECT ${source})
    target_link_libraries(systole_${name} PRIVATE systole_internals)
    target_compile_definitions(systole_${name} PRIVATE TIER_KERNELS=sy_${name}_kernels)
    target_compile_options(systole_${name} PRIVATE -O2 ${ARGN})
    list(APPEND objects $<TARGET_OBJECTS:systole_${name}>)
endmacro()

systole_tier(baseline ops/matmul/cpu/tier.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx512 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
    systole_tier(avx2 ops/matmul/cpu/tier.c -mavx2 -mfma)
    systole_tier(avx512 ops/matmul/cpu/tier.c ${avx512})
    systole_tier(vnni ops/matmul/cpu/vnni.c ${avx512} -mavx512vnni)
    systole_tier(amx ops/matmul/cpu/amx.c ${avx512} -mamx-tile -mamx-int8)
endif()

if(SYSTOLE_WITH_CUDA)
    file(GLOB sources CONFIGURE_DEPENDS device/cuda/*.c ops/*/cuda/*.c)
    list(FILTER sources EXCLUDE REGEX "/absent\\.c$")
    target_sources(systole_core PRIVATE ${sources})
    target_include_directories(systole_internals SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
    target_compile_definitions(systole_internals INTERFACE SY_WITH_CUDA)
    systole_embed_kernels(systole_core device/cuda/walk.cu)
    systole_embed_kernels(systole_core device/cuda/loop.cu)
    systole_embed_kernels(systole_core ops/matmul/cuda/direct.cu)
    systole_embed_kernels(systole_core ops/matmul/cuda/pack.cu)
    systole_embed_kernels(systole_core ops/matmul/cuda/ampere.cu)
    systole_embed_kernels(systole_core ops/matmul/cuda/hopper.cu HOPPER)
else()
    target_sources(systole_core PRIVATE device/cuda/absent.c)
endif()

add_library(systole SHARED ${objects})
add_library(systole_static STATIC ${objects})
add_library(Systole::systole ALIAS systole)
foreach(library systole systole_static)
    target_include_directories(${library} INTERFACE ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME systole
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                          ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
