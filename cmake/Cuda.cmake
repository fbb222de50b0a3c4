# Finds the CUDA toolkit, and embeds device code. Nothing is linked: the driver and cuBLAS are loaded
# at run time.
set(SYSTOLE_WITH_CUDA OFF)
if(SYSTOLE_CUDA STREQUAL "AUTO")
    find_package(CUDAToolkit 12.3 QUIET)
elseif(SYSTOLE_CUDA)
    find_package(CUDAToolkit 12.3 REQUIRED)
endif()
if(SYSTOLE_CUDA AND CUDAToolkit_FOUND)
    set(SYSTOLE_WITH_CUDA ON)
    list(APPEND CMAKE_BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
    message(STATUS "CUDA backend: toolkit ${CUDAToolkit_VERSION}")
elseif(SYSTOLE_CUDA)
    message(NOTICE "Building without CUDA. For NVIDIA GPUs, install the toolkit (12.3 or later) and put nvcc on PATH.")
endif()

# Compiles NAME.cu, and adds it to a target as the array sy_image_NAME.
function(systole_embed_kernels target source)
    cmake_parse_arguments(PARSE_ARGV 2 only HOPPER "" "")
    set(architectures -gencode=arch=compute_90a,code=sm_90a)
    if(NOT only_HOPPER)
        list(APPEND architectures "-gencode=arch=compute_80,code=[sm_80,compute_80]")
    endif()
    get_filename_component(name ${source} NAME_WE)
    set(image ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
    add_custom_command(
        OUTPUT ${image}
        COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -std=c++17 -O3 ${architectures}
                $<$<BOOL:${SYSTOLE_WERROR}>:-Werror=all-warnings>
                -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include
                -MD -MF ${image}.d -o ${image} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
        DEPENDS ${source}
        DEPFILE ${image}.d
        COMMAND_EXPAND_LISTS VERBATIM)
    systole_embed(${target} sy_image_${name} ${image})
endfunction()
