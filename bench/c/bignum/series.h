/* Constants summed from their series. The caller frees the result; its last limb is inexact. */
#pragma once
#include "fixed.h"

struct fixed *series_pi(size_t size);
struct fixed *series_e(size_t size);
