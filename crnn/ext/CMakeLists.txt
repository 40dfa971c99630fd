cmake_minimum_required(VERSION 3.18)
project(crnn LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# An installed package carries the Hydra configs; a checkout reads its own.
install(DIRECTORY ../../configs DESTINATION crnn)
