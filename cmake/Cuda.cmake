# Finds the CUDA toolkit, and builds device code. The driver and cuBLAS are loaded at run time.
set(SYSTOLE_WITH_CUDA OFF)
if(SYSTOLE_CUDA STREQUAL "AUTO")
    find_package(CUDAToolkit 12.3 QUIET)
elseif(SYSTOLE_CUDA)
    find_package(CUDAToolkit 12.3 REQUIRED)
endif()
if(SYSTOLE_CUDA AND CUDAToolkit_FOUND)
    set(SYSTOLE_WITH_CUDA ON)
    list(APPEND CMAKE_BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
    list(APPEND CMAKE_INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
    message(STATUS "CUDA backend: toolkit ${CUDAToolkit_VERSION}")
elseif(SYSTOLE_CUDA)
    message(NOTICE "Building without CUDA. For NVIDIA GPUs, install the toolkit (12.3 or later) and put nvcc on PATH.")
endif()

set(SYSTOLE_DEVICE_CODE "" CACHE PATH "Another build's folder device_code, to use instead of running nvcc")
set(SYSTOLE_DEVICE_FOLDER ${PROJECT_BINARY_DIR}/device_code)
if(SYSTOLE_DEVICE_CODE)
    set(SYSTOLE_DEVICE_FOLDER ${SYSTOLE_DEVICE_CODE})
endif()
set(SYSTOLE_AMPERE "-gencode=arch=compute_80,code=[sm_80,compute_80]")
set(SYSTOLE_HOPPER -gencode=arch=compute_90a,code=sm_90a)

function(systole_nvcc output source)
    if(SYSTOLE_DEVICE_CODE)
        return()
    endif()
    file(MAKE_DIRECTORY ${SYSTOLE_DEVICE_FOLDER})
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -O3 ${ARGN}
                $<$<BOOL:${SYSTOLE_WERROR}>:-Werror=all-warnings>
                -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include
                -MD -MF ${output}.d -o ${output} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
        DEPENDS ${source}
        DEPFILE ${output}.d
        COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# Compiles NAME.cu, and adds it to a target as the array sy_image_NAME.
function(systole_embed_kernels target source)
    cmake_parse_arguments(PARSE_ARGV 2 only HOPPER "" "")
    get_filename_component(name ${source} NAME_WE)
    set(image ${SYSTOLE_DEVICE_FOLDER}/${name}.fatbin)
    if(only_HOPPER)
        systole_nvcc(${image} ${source} -fatbin ${SYSTOLE_HOPPER})
    else()
        systole_nvcc(${image} ${source} -fatbin ${SYSTOLE_HOPPER} ${SYSTOLE_AMPERE})
    endif()
    systole_embed(${target} sy_image_${name} ${image})
endfunction()

# Makes an object of a unit that uses CUB. It holds its own CUDA runtime, needs no C++ library (so it
# is kept from <iostream>, whose mere inclusion would), and has one global symbol.
function(systole_seal_unit object source symbol)
    get_filename_component(name ${source} NAME_WE)
    set(open ${SYSTOLE_DEVICE_FOLDER}/${name}.o)
    systole_nvcc(${open} ${source} -c ${SYSTOLE_HOPPER} ${SYSTOLE_AMPERE} -Xfatbin=-compress-all
                 -DCUB_WRAPPED_NAMESPACE=systole -DNVTX_DISABLE -DNDEBUG -D_GLIBCXX_IOSTREAM
                 -Xcompiler=-fPIC,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics,-fno-gnu-unique)
    add_custom_command(
        OUTPUT ${object}
        COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -Wl,--force-group-allocation -o ${object} ${open}
                $<TARGET_FILE:CUDA::cudart_static>
        COMMAND ${CMAKE_OBJCOPY} --keep-global-symbol=${symbol} ${object}
        DEPENDS ${open} VERBATIM)
endfunction()
