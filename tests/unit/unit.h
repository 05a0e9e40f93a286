/* cmocka, with the headers that it needs before it. */
#ifndef KF_TESTS_UNIT_H
#define KF_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define BYTES(literal) ((struct kf_bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

static inline void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

#endif
