#include "denscan/neighbors/kd/kernels_simd.hpp"

template denscan::kd::Kernels denscan::kd::Kernels::build<denscan::compiled_level>(std::size_t, denscan::Norm);
