# protozero and FlatBuffers, which are headers only.
# FlatBuffers' code is made now, not in the build, so that the linter finds it too.
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_program(FLATC flatc REQUIRED)
set(ipc_schema ${PROJECT_SOURCE_DIR}/src/quern/formats/ipc/wire.fbs)
set(generated ${PROJECT_BINARY_DIR}/generated)
execute_process(COMMAND ${FLATC} --cpp --scoped-enums -o ${generated} ${ipc_schema} COMMAND_ERROR_IS_FATAL ANY)
file(MAKE_DIRECTORY ${generated}/ipc_wire)
file(COPY_FILE ${generated}/wire_generated.h ${generated}/ipc_wire/wire_generated.h ONLY_IF_DIFFERENT)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ipc_schema})
add_library(wire_formats INTERFACE IMPORTED)
target_include_directories(wire_formats INTERFACE ${FLATBUFFERS_INCLUDE_DIR} ${generated})
