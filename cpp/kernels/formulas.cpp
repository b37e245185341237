#include "denscan/neighbors/formula_simd.hpp"

template denscan::FormulaKernels denscan::FormulaKernels::build<denscan::compiled_level>(denscan::Formula);
