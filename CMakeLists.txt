cmake_minimum_required(VERSION 3.25)
if(SKBUILD AND NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER NAMES clang++-19 c++ clang++ REQUIRED) # As scripts/build chooses.
endif()
project(Quern VERSION 0.1.0 LANGUAGES CXX)

option(QUERN_BUILD_TESTS "Build the C++ tests" ON)
option(QUERN_BUILD_PYTHON "Build the Python package, for Python_EXECUTABLE, which needs nanobind" OFF)
option(QUERN_PORTABLE "Build for the baseline instruction set instead of x86-64-v3" OFF)
option(QUERN_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)
set(QUERN_SANITIZE "" CACHE STRING "Value for -fsanitize=")

if(SKBUILD) # pip installs no system package, so name all that are missing at once.
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER}
    bash -c [[. "$0" && name_missing_packages "${library_packages[@]}"]] ${PROJECT_SOURCE_DIR}/scripts/lib/setup.sh)
endif()

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/WireFormats.cmake)
include(cmake/StandardHeaders.cmake)
include(cmake/Layer.cmake)

quern_precompile(layer_headers library Threads::Threads)

# The layer check reads these calls: a layer may include only what it USES, directly or through those.
quern_layer(base PUBLIC fmt::fmt PkgConfig::xxhash Threads::Threads PRIVATE PkgConfig::hwy simdjson::simdjson)
quern_layer(memory USES base)
quern_layer(vector USES memory PRIVATE PkgConfig::hwy)
quern_layer(io USES memory
  PRIVATE PkgConfig::snappy PkgConfig::zstd PkgConfig::lz4 PkgConfig::deflate PkgConfig::brotli PkgConfig::isal
    simdjson::simdjson ${CMAKE_DL_LIBS})
target_include_directories(quern_io SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
quern_layer(expr USES vector PRIVATE PkgConfig::hwy cctz::cctz FastFloat::fast_float)
quern_layer(functions USES expr
  PRIVATE PkgConfig::hwy PkgConfig::re2 PkgConfig::utf8proc cctz::cctz FastFloat::fast_float PkgConfig::deflate)
quern_layer(connector USES expr)
quern_layer(formats USES connector io PRIVATE PkgConfig::hwy FastFloat::fast_float PkgConfig::deflate)
target_link_libraries(quern_formats PRIVATE $<BUILD_INTERFACE:wire_formats>)
quern_layer(plan USES connector)
quern_layer(exec USES plan io PRIVATE PkgConfig::hwy)
quern_layer(optimizer USES plan)
quern_layer(substrait USES plan io)
quern_layer(sql USES plan substrait)
quern_layer(session USES functions formats exec optimizer sql PRIVATE PkgConfig::utf8proc)
set_source_files_properties(src/quern/session/engine.cpp PROPERTIES
  COMPILE_DEFINITIONS QUERN_VERSION="${PROJECT_VERSION}")

add_subdirectory(cli)
add_subdirectory(adbc)
if(QUERN_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()

if(QUERN_BUILD_TESTS)
  add_subdirectory(examples/embedding EXCLUDE_FROM_ALL) # For the linter. A test builds them as a host would.
  add_subdirectory(bench/kernels EXCLUDE_FROM_ALL)
  add_subdirectory(bench/library EXCLUDE_FROM_ALL)
  enable_testing()
  add_subdirectory(tests)
endif()
