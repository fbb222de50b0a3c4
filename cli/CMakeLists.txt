# Making products and checking them, which the benchmarks do too.
add_library(systole_problem STATIC problem.c)
target_include_directories(systole_problem PUBLIC .)
target_link_libraries(systole_problem PUBLIC systole_static m)

add_library(systole_commands OBJECT heat3d.c heat3d_options.c options.c progress.c report.c run.c)
target_link_libraries(systole_commands PUBLIC systole_heat Threads::Threads m)

function(systole_program target name team)
    add_executable(${target} ${ARGN})
    target_link_libraries(${target} PRIVATE systole_commands systole_team_${team})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

systole_program(systole_cli systole alone main.c conv.c devices.c job.c matmul.c sort.c systolic.c
                systolic_network.c systolic_watch.c)
target_compile_definitions(systole_cli PRIVATE SYSTOLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(systole_cli PRIVATE systole_problem systole_systolic)
systole_program(heat3d heat3d alone heat3d_main.c)
if(SYSTOLE_WITH_MPI)
    systole_program(heat3d_mpi heat3d_mpi mpi heat3d_main.c)
endif()

if(NOT CMAKE_CROSSCOMPILING)
    add_custom_command(
        OUTPUT ${PROJECT_BINARY_DIR}/systole.1
        COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:systole_cli> -DVERSION=${PROJECT_VERSION}
                -DTEMPLATE=${CMAKE_CURRENT_SOURCE_DIR}/systole.1.in -DOUTPUT=${PROJECT_BINARY_DIR}/systole.1
                -P ${PROJECT_SOURCE_DIR}/cmake/Manual.cmake
        DEPENDS systole_cli systole.1.in VERBATIM)
    add_custom_target(manual_page ALL DEPENDS ${PROJECT_BINARY_DIR}/systole.1)
endif()
