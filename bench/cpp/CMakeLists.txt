find_package(benchmark REQUIRED)

add_executable(carshape_bench kernels.cpp)
carshape_internal(carshape_bench)
target_compile_definitions(carshape_bench PRIVATE CARSHAPE_MODEL="${carshape_MODEL}")
target_link_libraries(carshape_bench PRIVATE carshape benchmark::benchmark_main)
