cmake_minimum_required(VERSION 3.24)
project(hepdeck_loop LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(hepdeck_loop MODULE ${sources})
target_compile_features(hepdeck_loop PRIVATE cxx_std_20)
target_include_directories(hepdeck_loop PRIVATE ../hepdeck_engine/rdf/include/generated)
# A fused multiply-add would round sums otherwise than ROOT does.
target_compile_options(hepdeck_loop PRIVATE -Wall -Wextra -Wconversion -Wshadow -ffp-contract=off)
set_target_properties(hepdeck_loop PROPERTIES CXX_VISIBILITY_PRESET hidden CXX_SCAN_FOR_MODULES OFF UNITY_BUILD ON)

install(TARGETS hepdeck_loop LIBRARY DESTINATION .)
if(CMAKE_INSTALL_RPATH)
  # conda's compiler appends its own environment, which CMAKE_INSTALL_REMOVE_ENVIRONMENT_RPATH leaves in.
  install(CODE "file(RPATH_SET FILE \"\${CMAKE_INSTALL_PREFIX}/libhepdeck_loop.so\" NEW_RPATH [[${CMAKE_INSTALL_RPATH}]])")
endif()
