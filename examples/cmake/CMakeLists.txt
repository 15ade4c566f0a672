cmake_minimum_required(VERSION 3.18)
project(scaler C)
enable_testing()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

option(SANITIZE "Build with AddressSanitizer" OFF)
if(SANITIZE)
  add_compile_options(-fsanitize=address -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=address)
  # Python is not built with the sanitizer, so its runtime has to be loaded ahead of everything else.
  set(runtime libasan.so)
  if(CMAKE_C_COMPILER_ID MATCHES Clang)
    add_link_options(-shared-libasan)
    set(runtime libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so)
  endif()
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=${runtime}
                  OUTPUT_VARIABLE SANITIZER_RUNTIME OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

add_library(scaler STATIC scaler.c)

find_program(RESIZECHECK resizecheck REQUIRED)
execute_process(COMMAND ${RESIZECHECK} header OUTPUT_FILE ${PROJECT_BINARY_DIR}/resizecheck.h)
add_library(scaler_check MODULE check.c)
target_include_directories(scaler_check PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(scaler_check PRIVATE scaler)

configure_file(resizecheck.toml.in resizecheck.toml @ONLY)
foreach(profile nearest linear)
  add_test(NAME resize.${profile} COMMAND ${RESIZECHECK} run scaler.${profile} --out check-${profile})
endforeach()
