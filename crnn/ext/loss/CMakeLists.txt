# In C++20, shifting a negative integer is defined.
set(CMAKE_CXX_STANDARD 20)
include_directories(..)
find_package(Threads REQUIRED)

nanobind_add_module(_loss NOMINSIZE module.cpp batch.cpp threads.cpp)
target_link_libraries(_loss PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS _loss LIBRARY DESTINATION crnn/ext)

# Compiles the kernel as `<level>_kernel`, with the remaining arguments as flags.
function(add_simd_level level)
  add_library(loss_${level} OBJECT cpu.cpp)
  set_target_properties(loss_${level} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  target_compile_definitions(loss_${level} PRIVATE CTC_KERNEL=${level}_kernel)
  if(NOT MSVC)
    target_compile_options(loss_${level} PRIVATE
      -ffp-contract=fast -fno-trapping-math -Wno-psabi ${ARGN})
  endif()
  target_link_libraries(_loss PRIVATE loss_${level})
endfunction()

add_simd_level(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64" AND NOT MSVC)
  add_simd_level(avx2 -mavx2 -mfma)
  add_simd_level(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
  target_compile_definitions(_loss PRIVATE CTC_X86_LEVELS)
endif()
