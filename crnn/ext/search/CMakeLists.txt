include_directories(..)
find_package(Threads REQUIRED)

nanobind_add_module(_search NOMINSIZE NB_SUPPRESS_WARNINGS
                    module.cpp arpa.cpp beam.cpp entries.cpp paths.cpp scorer.cpp)
target_link_libraries(_search PRIVATE Threads::Threads)
install(TARGETS _search LIBRARY DESTINATION crnn/ext)
