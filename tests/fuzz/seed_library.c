#include "trimtab/abi.h"

TRIMTAB_LIBRARY("seed", "1.0", "policy:first scorer:second", 0);
