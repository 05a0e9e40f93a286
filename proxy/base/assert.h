/* Invariants of our own. Only the tests' build checks them, so they may be costly. */
#ifndef KF_BASE_ASSERT_H
#define KF_BASE_ASSERT_H

#ifndef KF_ASSERTIONS
#define NDEBUG
#endif
#include <assert.h>

#endif
