#include "denscan/neighbors/blocked/kernels_simd.hpp"

template denscan::blocked::Kernels denscan::blocked::Kernels::build<denscan::compiled_level>();
