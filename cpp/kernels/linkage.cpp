#include "denscan/linkage/kernels_simd.hpp"

namespace denscan {

template LinkageKernels LinkageKernels::build<compiled_level>(Linkage, Norm, bool);

}
