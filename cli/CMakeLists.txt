# Making products and checking them, which the benchmarks do too.
add_library(systole_problem STATIC problem.c)
target_include_directories(systole_problem PUBLIC .)
target_link_libraries(systole_problem PUBLIC systole_static m)

add_executable(systole_cli main.c devices.c matmul.c options.c progress.c report.c)
target_compile_definitions(systole_cli PRIVATE SYSTOLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(systole_cli PRIVATE systole_problem Threads::Threads)
set_target_properties(systole_cli PROPERTIES OUTPUT_NAME systole RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
