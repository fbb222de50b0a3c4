# A user's project. It fetches Systole from the repository that is given, or else finds it installed.
cmake_minimum_required(VERSION 3.22)
project(Consumer C)

if(REPOSITORY)
    include(FetchContent)
    FetchContent_Declare(Systole GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
    FetchContent_MakeAvailable(Systole)
else()
    find_package(Systole 0.1 REQUIRED)
endif()

foreach(library systole static)
    add_executable(with_${library} first_graph.c)
    target_link_libraries(with_${library} PRIVATE Systole::${library})
endforeach()
