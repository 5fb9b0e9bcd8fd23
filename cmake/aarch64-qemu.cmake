# Cross-compiles with Debian's g++-aarch64-linux-gnu, and runs the tests under qemu-user.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu)

# The build machine's headers will do, but not its libraries.
foreach(package IN ITEMS ZLIB PNG JPEG MPI)
  set(CMAKE_DISABLE_FIND_PACKAGE_${package} ON)
endforeach()
