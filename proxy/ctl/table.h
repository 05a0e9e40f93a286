/* The proxies' answers as tables. */
#ifndef KF_CTL_TABLE_H
#define KF_CTL_TABLE_H

#include <stdio.h>

#include "ctl/client.h"

enum kf_table_kind {
    KF_NO_TABLE,
    KF_TABLE_OF_GROUPS,
    KF_TABLE_OF_RULES,
    KF_TABLE_OF_UNDONE,
    KF_TABLE_OF_SCRIPTS,
    KF_TABLE_OF_SCOPES,
    KF_TABLE_OF_ADDRESSES,
    KF_TABLE_OF_HEALTH,
};

/* Of the good answers. With `names_proxies`, each row says which it is from. */
void kf_table_print(enum kf_table_kind kind, const kf_answers *answers, bool names_proxies,
                    FILE *out);

#endif
