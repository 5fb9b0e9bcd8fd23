#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <weft/gpu/drivers/opencl_api.hpp>

#include "support/declarations.hpp"

namespace test::opencl {

namespace cl = tf::detail::gpu::cl;

TEST_CASE("weft declares OpenCL as its header does") {
  Declarations<cl::Api> declared;
  CHECK_DECLARED(platforms, clGetPlatformIDs);
  CHECK_DECLARED(devices, clGetDeviceIDs);
  CHECK_DECLARED(device_info, clGetDeviceInfo);
  CHECK_DECLARED(create_context, clCreateContext);
  CHECK_DECLARED(release_context, clReleaseContext);
  CHECK_DECLARED(create_queue, clCreateCommandQueue);
  CHECK_DECLARED(release_queue, clReleaseCommandQueue);
  CHECK_DECLARED(finish, clFinish);
  CHECK_DECLARED(create_buffer, clCreateBuffer);
  CHECK_DECLARED(release_buffer, clReleaseMemObject);
  CHECK_DECLARED(write, clEnqueueWriteBuffer);
  CHECK_DECLARED(read, clEnqueueReadBuffer);
  CHECK_DECLARED(program_from_source, clCreateProgramWithSource);
  CHECK_DECLARED(program_from_binary, clCreateProgramWithBinary);
  CHECK_DECLARED(build, clBuildProgram);
  CHECK_DECLARED(program_info, clGetProgramInfo);
  CHECK_DECLARED(build_info, clGetProgramBuildInfo);
  CHECK_DECLARED(release_program, clReleaseProgram);
  CHECK_DECLARED(create_kernel, clCreateKernel);
  CHECK_DECLARED(release_kernel, clReleaseKernel);
  CHECK_DECLARED(set_argument, clSetKernelArg);
  CHECK_DECLARED(launch, clEnqueueNDRangeKernel);
  CHECK(std::array{cl::allocation_failure, cl::out_of_resources, cl::out_of_host_memory, cl::invalid_buffer_size,
                   cl::platform_not_found} == std::array{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES,
                                                         CL_OUT_OF_HOST_MEMORY, CL_INVALID_BUFFER_SIZE,
                                                         CL_PLATFORM_NOT_FOUND_KHR});
  CHECK(std::array{cl::type_cpu, cl::type_gpu, cl::read_write, cl::correctly_rounded_divide_sqrt} ==
        std::array<cl::Bits, 4>{CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_MEM_READ_WRITE,
                                CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT});
  CHECK(std::array{cl::max_work_group_size, cl::single_fp_config, cl::global_mem_size, cl::device_name,
                   cl::driver_version, cl::device_version, cl::double_fp_config, cl::binary_sizes, cl::binaries,
                   cl::build_log} ==
        std::array<cl::Count, 10>{CL_DEVICE_MAX_WORK_GROUP_SIZE, CL_DEVICE_SINGLE_FP_CONFIG, CL_DEVICE_GLOBAL_MEM_SIZE,
                                  CL_DEVICE_NAME, CL_DRIVER_VERSION, CL_DEVICE_VERSION, CL_DEVICE_DOUBLE_FP_CONFIG,
                                  CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG});
}

}  // namespace test::opencl
