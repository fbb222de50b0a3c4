find_package(PkgConfig REQUIRED)
pkg_search_module(HDF5 REQUIRED IMPORTED_TARGET hdf5-serial>=1.10.7 hdf5>=1.10.7)
find_package(PNG REQUIRED)
find_package(GIF 5.1 REQUIRED)

add_library(systole_picture STATIC picture/picture.c picture/text.c picture/files.c)
target_include_directories(systole_picture PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(systole_picture PUBLIC systole_static PRIVATE PNG::PNG GIF::GIF m)

add_library(systole_text STATIC text/text.c text/numbers.c)
target_include_directories(systole_text PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(systole_text PUBLIC systole_static)

# The solver is linked with one of two teams: a process alone, or MPI's ranks.
file(GLOB sources CONFIGURE_DEPENDS heat/*.c)
list(FILTER sources EXCLUDE REGEX "/team_[a-z]+\\.c$")
add_library(systole_heat STATIC ${sources})
target_link_libraries(systole_heat PUBLIC systole_picture PRIVATE systole_internals PkgConfig::HDF5 m)

add_library(systole_team_alone OBJECT heat/team_alone.c)
target_link_libraries(systole_team_alone PUBLIC systole_heat PRIVATE systole_internals)
if(SYSTOLE_WITH_MPI)
    add_library(systole_team_mpi OBJECT heat/team_mpi.c)
    target_link_libraries(systole_team_mpi PUBLIC systole_heat systole_mpi_static PRIVATE systole_internals)
endif()
