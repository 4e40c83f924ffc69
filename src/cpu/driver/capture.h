// Capturing a stream's work into a graph. All of this is only for use inside Call.
#pragma once
#include "cpu/driver/graph.h"

namespace mycudart::standin {

// Starts the operation, or adds it to the stream's capture.
CUresult Enqueue(Stream& stream, const Operation& operation);
// Prepares it first.
CUresult Enqueue(Stream& stream, const NodeParameters& parameters);

// Has the stream go on from that point of a capture as well.
CUresult JoinCapture(Stream& stream, const CapturePoint& point);

// Each of these spoils the captures that a call conflicts with, and then returns an error.

// For what cannot be captured.
CUresult RefuseIfCapturing(Stream& stream);
// For a wait for the whole context.
CUresult RefuseIfCapturingIn(CUcontext context);
// For a call such as cuMemAlloc, which the modes of the captures and of the thread may allow.
CUresult RefuseIfUnsafe();

}  // namespace mycudart::standin
