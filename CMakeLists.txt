cmake_minimum_required(VERSION 3.24...4.0)
project(carshape VERSION 0.5.0 LANGUAGES CXX)

option(CARSHAPE_TESTS "Build the C++ tests" OFF)
option(CARSHAPE_BENCHMARKS "Build the C++ benchmarks" OFF)
option(CARSHAPE_PYTHON "Build the Python extension" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Threads REQUIRED)
include(cmake/eigen.cmake)

# The settings of every target that sees the private headers.
function(carshape_internal target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_SCAN_FOR_MODULES OFF
                                             CXX_VISIBILITY_PRESET hidden)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${carshape_SOURCE_DIR}/cpp/src ${carshape_SOURCE_DIR}/cpp/include)
  # Without contraction, every CPU level rounds alike. The other two let loops with roots and selects vectorise.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math
                                           $<$<NOT:$<CONFIG:Debug>>:-O3>)
endfunction()

# Under its own name, our Eigen cannot be merged by the linker with a program's, which may have other -m flags.
function(carshape_use_eigen target)
  target_include_directories(${target} SYSTEM PRIVATE ${CARSHAPE_EIGEN_INCLUDE})
  target_compile_definitions(${target} PRIVATE Eigen=carshape_eigen EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
endfunction()

function(carshape_library name)
  add_library(${name} STATIC ${ARGN})
  carshape_internal(${name})
  carshape_use_eigen(${name})
  target_link_libraries(${name} PRIVATE Threads::Threads)
  target_precompile_headers(${name} PRIVATE <algorithm> <cmath> <filesystem> <functional> <map> <memory> <numeric>
                            <optional> <span> <string> <vector> <Eigen/Core>)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
file(GLOB_RECURSE training_sources CONFIGURE_DEPENDS cpp/src/training/*.cpp)
list(REMOVE_ITEM sources ${training_sources} ${carshape_SOURCE_DIR}/cpp/src/kernels/level.cpp)
carshape_library(carshape ${sources})
add_library(carshape::carshape ALIAS carshape)
target_include_directories(carshape PUBLIC $<BUILD_INTERFACE:${carshape_SOURCE_DIR}/cpp/include>
                                           $<INSTALL_INTERFACE:include>)

# Training is apart, and only the Python extension and the tests link it.
if(CARSHAPE_PYTHON OR CARSHAPE_TESTS)
  carshape_library(carshape_training ${training_sources})
  target_link_libraries(carshape_training PUBLIC carshape)
endif()

function(carshape_level name)
  add_library(carshape_${name} OBJECT cpp/src/kernels/level.cpp)
  carshape_internal(carshape_${name})
  target_compile_options(carshape_${name} PRIVATE ${ARGN} $<$<CONFIG:Debug>:-O1>)  # else a hundred times slower
  target_compile_definitions(carshape_${name} PRIVATE CARSHAPE_LEVEL_TABLE=${name}_kernels
                                                      CARSHAPE_LEVEL_NAME="${name}")
  target_sources(carshape PRIVATE $<TARGET_OBJECTS:carshape_${name}>)
endfunction()

carshape_level(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ cstddef CARSHAPE_X86)
check_cxx_symbol_exists(HWCAP_ASIMDDP sys/auxv.h CARSHAPE_LINUX_ARM)
check_cxx_symbol_exists(__ARM_FEATURE_DOTPROD cstddef CARSHAPE_DOTPROD_ALREADY)
if(CARSHAPE_X86)
  carshape_level(avx2 -mavx2 -mfma)
  carshape_level(avxvnni -mavx2 -mfma -mavxvnni)
  carshape_level(avx512 -mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni
                 -mprefer-vector-width=512)
  target_compile_definitions(carshape PRIVATE CARSHAPE_X86_LEVELS)
elseif(CARSHAPE_LINUX_ARM AND NOT CARSHAPE_DOTPROD_ALREADY)
  carshape_level(dotprod -march=armv8.2-a+dotprod)
  target_compile_definitions(carshape PRIVATE CARSHAPE_ARM_LEVELS)
endif()

set(carshape_MODEL ${carshape_SOURCE_DIR}/python/carshape/car.model CACHE INTERNAL "The bundled car model")

if(CARSHAPE_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  carshape_internal(_core)
  target_compile_options(_core PRIVATE -Os)
  target_link_libraries(_core PRIVATE carshape_training)
  install(TARGETS _core DESTINATION .)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()
if(CARSHAPE_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
if(CARSHAPE_BENCHMARKS)
  add_subdirectory(bench/cpp)
endif()
