/* Passwords and tokens that kafault was given, so that no message and no recording repeats one. */
#ifndef KF_BASE_SECRETS_H
#define KF_BASE_SECRETS_H

#include <stdbool.h>

#define KF_HIDDEN "(hidden)"

/* Whether an argument or a variable of this name holds a secret. */
bool kf_name_is_secret(const char *name);
void kf_secrets_add(const char *secret);
/* Adds the value of each line NAME=VALUE whose name is secret, and the password of any URL. */
void kf_secrets_learn(const char *text);
/* Overwrites each secret with asterisks. */
void kf_secrets_hide(char *text);

#endif
