# Sets CARSHAPE_EIGEN_INCLUDE. Eigen is a private, header-only dependency: no public header includes it.
# In a Python build, cmeel-eigen puts it under cmeel.prefix in site-packages, which is on the prefix path.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /cmeel.prefix OUTPUT_VARIABLE cmeel_prefixes)
find_package(Eigen3 QUIET NO_MODULE HINTS ${cmeel_prefixes})
if(Eigen3_FOUND AND Eigen3_VERSION VERSION_GREATER_EQUAL 3.4)
  get_target_property(CARSHAPE_EIGEN_INCLUDE Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
else()
  include(FetchContent)
  FetchContent_Declare(
    carshape_eigen
    URL https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.gz
    URL_HASH SHA256=8586084f71f9bde545ee7fa6d00288b264a2b7ac3607b974e54d13e7162c1c72
    SOURCE_SUBDIR Eigen)  # the headers alone, without Eigen's own build
  FetchContent_MakeAvailable(carshape_eigen)
  set(CARSHAPE_EIGEN_INCLUDE ${carshape_eigen_SOURCE_DIR})
endif()
