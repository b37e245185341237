#include "denscan/approximate/byte_gauge_simd.hpp"
#include "denscan/approximate/histograms_simd.hpp"
#include "denscan/approximate/lists_simd.hpp"
#include "denscan/approximate/projections_simd.hpp"

namespace denscan::approximate {

template ByteKernels ByteKernels::build<compiled_level>();
template HistogramKernels HistogramKernels::build<compiled_level>();
template ListKernels ListKernels::build<compiled_level>();
template TileKernels TileKernels::build<compiled_level>();

}  // namespace denscan::approximate
