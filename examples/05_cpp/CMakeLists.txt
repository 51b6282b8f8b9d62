# cmake -S . -B build -Dcarshape_DIR="$(carshape info --cmake-dir)" && cmake --build build
cmake_minimum_required(VERSION 3.24)
project(find_cars LANGUAGES CXX)

find_package(carshape REQUIRED)

add_executable(find_cars main.cpp)
target_link_libraries(find_cars PRIVATE carshape::carshape)
target_compile_definitions(find_cars PRIVATE MODEL_PATH="${carshape_MODEL}")
