/* Trimtab's plugin ABI. A plugin written in C includes this header and links to nothing of ours.
 *
 * Rules that hold for every call:
 *  - A pointer is borrowed until the call returns, unless its comment says otherwise. That holds for `error`, which is
 *    never null, and for functions such as `deliver`, which are to be called by one thread at a time.
 *  - An array may be null when its count is 0. A lone number that a plugin is to write through a pointer starts at 0.
 *  - No exception or longjmp may leave a call. A `create` that fails is followed by no `destroy`.
 *  - Calls on one instance never overlap, but may come from different threads.
 *  - A struct that begins with `struct_size` may grow at its end and always travels by pointer. Whoever fills it sets
 *    the size with its _SIZE macro; whoever reads it treats fields past that size as zero. Other structs never change.
 *  - Unknown flag bits and `padding` are written as 0 and ignored. Each set of constants says how to treat an unknown
 *    value.
 *  - Text is UTF-8 and is not terminated. Times and durations are seconds.
 */
#ifndef TRIMTAB_ABI_H
#define TRIMTAB_ABI_H

#include "trimtab/abi/base.h"
#include "trimtab/abi/cluster.h"
#include "trimtab/abi/entry.h"
#include "trimtab/abi/fleet.h"
#include "trimtab/abi/model.h"
#include "trimtab/abi/policy.h"
#include "trimtab/abi/provider.h"
#include "trimtab/abi/scorer.h"
#include "trimtab/abi/strategy.h"

#endif
