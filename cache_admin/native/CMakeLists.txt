cmake_minimum_required(VERSION 3.24)
project(hepdeck_native LANGUAGES CXX)

option(HEPDECK_TESTS "Build the C++ tests" OFF)
option(HEPDECK_EVERY_XROOTD "Also build for the major versions of XRootD that are not installed" ON)
if(DEFINED ENV{HEPDECK_EVERY_XROOTD})
  set(HEPDECK_EVERY_XROOTD $ENV{HEPDECK_EVERY_XROOTD})
endif()
option(HEPDECK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow)
if(HEPDECK_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
find_package(CURL REQUIRED)
find_path(XXHASH_INCLUDE xxhash.h REQUIRED)
find_path(DEFLATE_INCLUDE libdeflate.h REQUIRED)
find_library(DEFLATE deflate REQUIRED)
include(xrootd.cmake)

# Most of the time would go on parsing the same system headers again, so each folder of src/ is compiled as one
# unit, together with its subfolders.
function(compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
    string(REGEX REPLACE "^(src/)?([^/]+)/.*$" "\\2" name ${relative})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# Everything that does not need XRootD.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
  src/base/*.cpp src/read/*.cpp src/content/*.cpp src/journal/*.cpp src/http/*.cpp src/bucket/*.cpp)
add_library(core STATIC ${core_sources})
target_include_directories(core PUBLIC src)
target_link_libraries(core PUBLIC Threads::Threads CURL::libcurl)
target_include_directories(core SYSTEM PRIVATE ${XXHASH_INCLUDE})

# The functions that Python calls to maintain a cache. They are a separate library, so that maintenance does not load XrdCl.
file(GLOB maintenance_sources CONFIGURE_DEPENDS src/maintenance/*.cpp)
add_library(hepdeck_journal MODULE ${maintenance_sources})
target_link_libraries(hepdeck_journal PRIVATE core)

# The XrdCl plug-in, once for each major version of XRootD. plugin/ uses origins/, which uses xcache/, and all three use
# the wrappers of XrdCl in xrdcl/.
file(GLOB plugin_sources CONFIGURE_DEPENDS src/plugin/*.cpp src/origins/*.cpp src/xcache/*.cpp src/xrdcl/*.cpp)
foreach(version IN LISTS xrootd_versions)
  set(plugin hepdeck_xrdcl-${version})
  list(APPEND plugins ${plugin})
  add_library(${plugin} MODULE ${plugin_sources})
  target_link_libraries(${plugin} PRIVATE core)
  use_xrootd(${plugin} ${version})
  # ROOT may destroy files after XrdCl has unloaded its plug-ins. Code that Cling compiles finds the library by its name.
  target_link_options(${plugin} PRIVATE LINKER:-z,nodelete LINKER:-soname,lib${plugin}.so)
endforeach()
add_custom_target(hepdeck_xrdcl DEPENDS ${plugins})

foreach(target IN ITEMS core hepdeck_journal ${plugins})
  compile_by_folder(${target})
endforeach()

add_library(hepdeck_unzip MODULE src/unzip/unzip.cpp)
target_include_directories(hepdeck_unzip SYSTEM PRIVATE ${DEFLATE_INCLUDE})
target_link_libraries(hepdeck_unzip PRIVATE ${DEFLATE} ${CMAKE_DL_LIBS})

foreach(library hepdeck_journal ${plugins} hepdeck_unzip)
  install(TARGETS ${library} LIBRARY DESTINATION .)
  if(CMAKE_INSTALL_RPATH)
    # conda's compiler appends its own environment, which CMAKE_INSTALL_REMOVE_ENVIRONMENT_RPATH leaves in.
    install(CODE "file(RPATH_SET FILE \"\${CMAKE_INSTALL_PREFIX}/lib${library}.so\" NEW_RPATH [[${CMAKE_INSTALL_RPATH}]])")
  endif()
endforeach()

add_executable(fill_journal EXCLUDE_FROM_ALL bench/fill_journal.cpp)
target_link_libraries(fill_journal PRIVATE core)

if(HEPDECK_TESTS)
  enable_testing()
  find_package(doctest REQUIRED)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/*.cpp)
  add_executable(native_tests ${test_sources})
  # doctest's macros take long to optimise, and the code under test is in the library.
  target_compile_options(native_tests PRIVATE -O0)
  # doctest would name its test cases after line numbers, which repeat within a unit.
  target_compile_definitions(native_tests PRIVATE DOCTEST_COUNTER=__COUNTER__)
  # main.cpp holds doctest's implementation, which is left out if another source has included doctest before it.
  set_source_files_properties(tests/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  compile_by_folder(native_tests)
  target_link_libraries(native_tests PRIVATE core doctest::doctest)
  add_test(NAME native_tests COMMAND native_tests)
endif()
