/* A drawn row, as the rows' side of gradient boosting hands it to the trees' side.
 *
 * It is a CsSums, and then one byte for each of the tree's features, padded with 0 to a multiple of
 * eight. The byte is twice the row's cell, which spares the histogram a shift. Cell 0 is for a
 * missing value. */
#ifndef CSBOOST_GBDT_RECORD_H
#define CSBOOST_GBDT_RECORD_H

#include <stdint.h>

#define CS_N_CUTS 32    /* that one tree may try in a feature */
#define CS_MAX_CELLS 36 /* of a feature, rounded up to a multiple of 4 */

typedef struct {
    int64_t gradient, hessian;
} CsSums;

#endif
