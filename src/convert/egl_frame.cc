#include "convert/egl_frame.h"

#include "convert/array.h"
#include "driver/mirror.h"

namespace mycudart {
namespace {

static_assert(Same(cudaEglFrameTypePitch, CU_EGL_FRAME_TYPE_PITCH) &&
              Same(cudaEglColorFormatYVU420SemiPlanar_709,
                   CU_EGL_COLOR_FORMAT_YVU420_SEMIPLANAR_709));

// By how much the planes after the first are narrower and lower than it.
struct Subsampling {
  unsigned x = 1;
  unsigned y = 1;
};

Subsampling SubsamplingOf(CUeglColorFormat format) {
  switch (format) {
    case CU_EGL_COLOR_FORMAT_YUV420_PLANAR:
    case CU_EGL_COLOR_FORMAT_YUV420_SEMIPLANAR:
    case CU_EGL_COLOR_FORMAT_YVU420_SEMIPLANAR:
    case CU_EGL_COLOR_FORMAT_Y10V10U10_420_SEMIPLANAR:
    case CU_EGL_COLOR_FORMAT_Y12V12U12_420_SEMIPLANAR:
    case CU_EGL_COLOR_FORMAT_YUV420_PLANAR_ER:
    case CU_EGL_COLOR_FORMAT_YUV420_SEMIPLANAR_ER:
    case CU_EGL_COLOR_FORMAT_YVU420_PLANAR_ER:
    case CU_EGL_COLOR_FORMAT_YVU420_SEMIPLANAR_ER:
    case CU_EGL_COLOR_FORMAT_YVU420_PLANAR:
    case CU_EGL_COLOR_FORMAT_YUV420_SEMIPLANAR_2020:
    case CU_EGL_COLOR_FORMAT_YVU420_SEMIPLANAR_2020:
    case CU_EGL_COLOR_FORMAT_YUV420_PLANAR_2020:
    case CU_EGL_COLOR_FORMAT_YVU420_PLANAR_2020:
    case CU_EGL_COLOR_FORMAT_YUV420_SEMIPLANAR_709:
    case CU_EGL_COLOR_FORMAT_YVU420_SEMIPLANAR_709:
    case CU_EGL_COLOR_FORMAT_YUV420_PLANAR_709:
    case CU_EGL_COLOR_FORMAT_YVU420_PLANAR_709:
    case CU_EGL_COLOR_FORMAT_Y10V10U10_420_SEMIPLANAR_709:
    case CU_EGL_COLOR_FORMAT_Y10V10U10_420_SEMIPLANAR_2020:
    case CU_EGL_COLOR_FORMAT_Y10V10U10_420_SEMIPLANAR_ER:
    case CU_EGL_COLOR_FORMAT_Y10V10U10_420_SEMIPLANAR_709_ER:
    case CU_EGL_COLOR_FORMAT_Y12V12U12_420_SEMIPLANAR_ER:
    case CU_EGL_COLOR_FORMAT_Y12V12U12_420_SEMIPLANAR_709_ER:
      return {2, 2};
    case CU_EGL_COLOR_FORMAT_YUV422_PLANAR:
    case CU_EGL_COLOR_FORMAT_YUV422_SEMIPLANAR:
    case CU_EGL_COLOR_FORMAT_YVU422_SEMIPLANAR:
    case CU_EGL_COLOR_FORMAT_YUV422_PLANAR_ER:
    case CU_EGL_COLOR_FORMAT_YUV422_SEMIPLANAR_ER:
    case CU_EGL_COLOR_FORMAT_YVU422_PLANAR_ER:
    case CU_EGL_COLOR_FORMAT_YVU422_SEMIPLANAR_ER:
    case CU_EGL_COLOR_FORMAT_YVU422_PLANAR:
    case CU_EGL_COLOR_FORMAT_Y10V10U10_422_SEMIPLANAR_2020:
    case CU_EGL_COLOR_FORMAT_Y10V10U10_422_SEMIPLANAR:
    case CU_EGL_COLOR_FORMAT_Y10V10U10_422_SEMIPLANAR_709:
      return {2, 1};
    default:
      return {};
  }
}

cudaEglPlaneDesc ShapeOfPlane(const CUeglFrame& frame, unsigned index) {
  cudaEglPlaneDesc plane{frame.width,       frame.height, frame.depth, frame.pitch,
                         frame.numChannels, {},           {}};
  if (index == 0) return plane;
  const auto [x, y] = SubsamplingOf(frame.eglColorFormat);
  plane.width /= x;
  plane.height /= y;
  plane.pitch /= x;
  return plane;
}

}  // namespace

Status ToDriver(const cudaEglFrame& frame, CUeglFrame* result) {
  const cudaEglPlaneDesc& first = frame.planeDesc[0];
  Format format;
  RETURN_IF_ERROR(ToDriver(first.channelDesc, &format));
  if (frame.planeCount > CUDA_EGL_MAX_PLANES) return cudaErrorInvalidValue;
  *result = {.frame = {},
             .width = first.width,
             .height = first.height,
             .depth = first.depth,
             .pitch = first.pitch,
             .planeCount = frame.planeCount,
             .numChannels = first.numChannels,
             .frameType = static_cast<CUeglFrameType>(frame.frameType),
             .eglColorFormat = static_cast<CUeglColorFormat>(frame.eglColorFormat),
             .cuFormat = format.format};
  for (unsigned i = 0; i < frame.planeCount; ++i) {
    if (frame.frameType == cudaEglFrameTypeArray) {
      result->frame.pArray[i] = Handle(frame.frame.pArray[i]);
    } else {
      result->frame.pPitch[i] = frame.frame.pPitch[i].ptr;
    }
  }
  return cudaSuccess;
}

Status FromDriver(const CUeglFrame& frame, cudaEglFrame* result) {
  if (frame.planeCount > CUDA_EGL_MAX_PLANES) return cudaErrorInvalidValue;
  std::memset(result, 0, sizeof *result);
  result->planeCount = frame.planeCount;
  result->frameType = static_cast<cudaEglFrameType>(frame.frameType);
  result->eglColorFormat = static_cast<cudaEglColorFormat>(frame.eglColorFormat);
  for (unsigned i = 0; i < frame.planeCount; ++i) {
    cudaEglPlaneDesc& plane = result->planeDesc[i] = ShapeOfPlane(frame, i);
    // The second of two planes has both chroma channels. As in NVIDIA's runtime, only this says so.
    const unsigned channels = i == 1 && frame.planeCount == 2 ? 2 : plane.numChannels;
    RETURN_IF_ERROR(FromDriver({frame.cuFormat, channels}, &plane.channelDesc));
    if (frame.frameType == CU_EGL_FRAME_TYPE_ARRAY) {
      result->frame.pArray[i] = Handle(frame.frame.pArray[i]);
    } else {
      result->frame.pPitch[i] = {frame.frame.pPitch[i], plane.pitch, plane.width, plane.height};
    }
  }
  return cudaSuccess;
}

}  // namespace mycudart
