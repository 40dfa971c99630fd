cmake_minimum_required(VERSION 3.18)
project(crnn LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

option(CRNN_SANITIZE "Build every module with ASan and UBSan, for scripts/check_native.sh" OFF)
if(CRNN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

add_subdirectory(loss)
add_subdirectory(search)

# An installed package carries the Hydra configs; a checkout reads its own.
install(DIRECTORY ../../configs DESTINATION crnn)
