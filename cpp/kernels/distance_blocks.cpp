#include "denscan/neighbors/distance_blocks_simd.hpp"

template denscan::DistanceKernels denscan::DistanceKernels::build<denscan::compiled_level>(Norm);
