#include "denscan/mst/prim_simd.hpp"

template denscan::PrimKernels denscan::PrimKernels::build<denscan::compiled_level>();
