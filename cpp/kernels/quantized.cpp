#include "denscan/neighbors/quantized_simd.hpp"

template denscan::QuantizedKernels denscan::QuantizedKernels::build<denscan::compiled_level>();
