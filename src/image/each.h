/* base.h's array_each cannot step through a const array, since its variable inherits the const. */
#ifndef FNSTAT_IMAGE_EACH_H
#define FNSTAT_IMAGE_EACH_H

#include "base.h"

#undef array_each
#define array_each(item, array)                                                                    \
    for (__typeof__ (&*(array)->items)(item) = (array)->items;                                     \
         (item) && (item) < (array)->items + (array)->count; (item)++)

#endif
