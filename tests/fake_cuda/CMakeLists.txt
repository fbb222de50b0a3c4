# Built under the real libraries' names, to be found first through LD_LIBRARY_PATH.
set(CMAKE_BUILD_RPATH "")
add_library(fake_cuda SHARED driver.c streams.c kernels.c split.c stencil.c)
add_library(fake_cublas SHARED cublas.c)
target_link_libraries(fake_cuda PUBLIC systole_internals PRIVATE Threads::Threads m)
target_link_libraries(fake_cublas PRIVATE fake_cuda)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
set_target_properties(fake_cublas PROPERTIES OUTPUT_NAME cublas SUFFIX .so.${CUDAToolkit_VERSION_MAJOR})
