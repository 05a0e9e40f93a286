AC_INIT([kafault], [0.1.0])
AC_CONFIG_SRCDIR([proxy/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign tar-ustar subdir-objects serial-tests -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([EVENT], [libevent >= 2.1.12 libevent_openssl])
PKG_CHECK_MODULES([OPENSSL], [openssl >= 3.0])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.13])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([PCAP], [libpcap >= 1.10])
PKG_CHECK_MODULES([RDKAFKA], [rdkafka >= 1.8])
dnl Every system has its own name for Lua 5.4, and plain "lua" may be another version.
PKG_CHECK_MODULES([LUA], [lua5.4], [],
  [PKG_CHECK_MODULES([LUA], [lua-5.4], [],
    [PKG_CHECK_MODULES([LUA], [lua54], [],
      [PKG_CHECK_MODULES([LUA], [lua >= 5.4 lua < 5.5])])])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_ENABLE([linux-calls],
  [AS_HELP_STRING([--disable-linux-calls], [take the ways that other systems have to])])
AS_IF([test "$enable_linux_calls" != no], [
  AC_CHECK_FUNCS([splice prctl])
  AC_CHECK_HEADERS([linux/sock_diag.h])
  AC_CHECK_DECL([__linux__], [AC_DEFINE([HAVE_PROCFS])])
  AC_CHECK_DECL([TCP_CORK], [AC_DEFINE([HAVE_LINUX_TCP])], [], [[#include <netinet/tcp.h>]])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan, UBSan and assertions])])
AS_IF([test "$enable_sanitizers" = yes],
  [AC_DEFINE([KF_ASSERTIONS])
   SANITIZERS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_ARG_ENABLE([fuzzers], [AS_HELP_STRING([--enable-fuzzers], [build the libFuzzer targets (clang)])])
AS_IF([test "$enable_fuzzers" = yes], [SANITIZERS="$SANITIZERS -fsanitize=fuzzer-no-link"])
AM_CONDITIONAL([FUZZERS], [test "$enable_fuzzers" = yes])
AC_SUBST([SANITIZERS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
