# Kernels for one instruction tier, which only run once the CPU is known to have it. They are added
# to the list named objects, and define the table sy_NAME_kernels.
macro(systole_tier name source)
    add_library(systole_${name} OBJECT ${source})
    target_link_libraries(systole_${name} PRIVATE systole_internals)
    target_compile_definitions(systole_${name} PRIVATE TIER_KERNELS=sy_${name}_kernels)
    target_compile_options(systole_${name} PRIVATE -O2 ${ARGN})
    list(APPEND objects $<TARGET_OBJECTS:systole_${name}>)
endmacro()

string(REGEX MATCH "x86_64|AMD64" SYSTOLE_X86 "${CMAKE_SYSTEM_PROCESSOR}")
set(SYSTOLE_AVX512 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)

# The same source for each width of vector. The tier's name follows the prefix.
macro(systole_tiers prefix source)
    systole_tier(${prefix}baseline ${source} ${ARGN})
    if(SYSTOLE_X86)
        systole_tier(${prefix}avx2 ${source} -mavx2 -mfma ${ARGN})
        systole_tier(${prefix}avx512 ${source} ${SYSTOLE_AVX512} ${ARGN})
    endif()
endmacro()
