find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# One program for each layer, from tests/LAYER/**/*_test.cpp.
get_property(layers GLOBAL PROPERTY QUERN_LAYERS)
foreach(layer IN LISTS layers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${layer}_test ${sources})
  target_include_directories(${layer}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${layer}_test PRIVATE -O0) # Test bodies cost more to optimize than to run.
  target_link_libraries(${layer}_test PRIVATE quern::${layer} GTest::gtest_main rapidcheck PkgConfig::hwy)
  add_test(NAME ${layer} COMMAND ${layer}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${layer} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()

add_subdirectory(fuzz)
