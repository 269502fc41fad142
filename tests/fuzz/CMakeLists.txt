# libFuzzer targets, built only on request and only by Clang. Each compiles its own instrumented copy of what it tests.
#   cmake --build --preset release --target sql_parser_fuzzer
#   build/release/tests/fuzz/sql_parser_fuzzer -max_total_time=60 -dict=tests/fuzz/sql.dict
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  return()
endif()

set(sql ${PROJECT_SOURCE_DIR}/src/quern/sql)
file(GLOB parser_sources CONFIGURE_DEPENDS ${sql}/*.cpp ${sql}/parse/*.cpp)
add_executable(sql_parser_fuzzer EXCLUDE_FROM_ALL sql_parser_fuzzer.cpp ${parser_sources})
target_compile_options(sql_parser_fuzzer PRIVATE -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_link_options(sql_parser_fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
target_link_libraries(sql_parser_fuzzer PRIVATE quern::base)
