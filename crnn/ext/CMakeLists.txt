cmake_minimum_required(VERSION 3.18)
project(crnn LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

option(CRNN_SANITIZE "Build every module with ASan and UBSan, for scripts/check_native.sh" OFF)
if(CRNN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

foreach(module loss search)
  add_subdirectory(${module})

  # The digests by which __init__.py knows a stale module. The CUDA files are compiled on first use.
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       ${module}/*.cpp ${module}/*.h ${module}/*.hpp)
  list(FILTER sources EXCLUDE REGEX "/cuda_")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
  set(listing ${CMAKE_CURRENT_BINARY_DIR}/_${module}.sha256)
  file(WRITE ${listing} "")
  foreach(source ${sources})
    file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/${source} digest)
    file(APPEND ${listing} "${digest}  ${source}\n")
  endforeach()
  install(FILES ${listing} DESTINATION crnn/ext)
endforeach()

# An installed package carries the Hydra configs; a checkout reads its own.
install(DIRECTORY ../../configs DESTINATION crnn)
