# cmake -S . -B build -Dcarshape_DIR="$(carshape info --cmake-dir)" && cmake --build build
cmake_minimum_required(VERSION 3.24)
project(find_cars LANGUAGES CXX)

find_package(carshape REQUIRED)

foreach(program find_cars traffic)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE carshape::carshape)
  target_compile_definitions(${program} PRIVATE MODEL_PATH="${carshape_MODEL}")
endforeach()
