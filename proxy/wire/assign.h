/* Changing a field to a value that a user wrote. */
#ifndef KF_WIRE_ASSIGN_H
#define KF_WIRE_ASSIGN_H

#include "wire/message.h"

enum { KF_DEEPEST_PATH = 8 };

/* From a message's root down to one field, through every element of the arrays on the way. */
struct kf_path {
    const struct kf_field *steps[KF_DEEPEST_PATH];
    size_t depth;
};

/* `text` is a dotted path, as in Brokers.Rack, or a name that only one field has. */
KF_MUST_USE bool kf_path_parse(const struct kf_field *root, const char *text, struct kf_path *path,
                               struct kf_error *error);
/* Whether `text` spells a value of the field's type. */
KF_MUST_USE bool kf_path_accepts(const struct kf_path *path, const char *text,
                                 struct kf_error *error);
/* Whether the message has such a field, which in its version can take the value. */
bool kf_path_reaches(const struct kf_message *message, const struct kf_path *path,
                     const char *text);
void kf_path_assign(struct kf_message *message, const struct kf_path *path, const char *text);

/* Sets a scalar from NUL-ended text: a number, true or false, an error name, an id, a string. */
KF_MUST_USE bool kf_assign_text(const struct kf_message *message, struct kf_value *value,
                                struct kf_bytes text, struct kf_error *error);
/* Says that `parent` has no field `name` in this version (-1: in any), and which it has. */
void kf_explain_unknown_field(const struct kf_field *parent, int version, const char *name,
                              struct kf_error *error);
/* Adds to the error's message which fields `parent` has in this version. */
void kf_list_fields(const struct kf_field *parent, int version, struct kf_error *error);

#endif
