#include "report/short_names.h"

#include <ctype.h>
#include <stdlib.h>

/* In bytes. Two long names and a partition do not fit in one line. */
enum { LONG = 32, LEAST_KEPT = 5, LEAST_DROPPED = 8, UUID_LENGTH = 36, UUID_START = 8 };

#define SEPARATORS "-_.:/ "
#define DOTS "..."

void kf_short_names_add(struct kf_short_names *names, const char *name)
{
    struct kf_short_name *entry =
        kf_map_get_or_add(&names->by_name, kf_text_key(name), sizeof *entry);
    if (!entry->whole)
        KF_PUSH(&names->all, entry);
    entry->whole = name;
}

static bool is_separator(char letter)
{
    return letter && strchr(SEPARATORS, letter);
}

/* Without the "#2" that tells apart members with one id. */
static size_t stem_length(const char *name)
{
    const char *mark = strrchr(name, '#');
    return mark && !mark[1 + strspn(mark + 1, "0123456789")] ? (size_t)(mark - name) : strlen(name);
}

static bool is_uuid(const char *text, size_t length)
{
    for (size_t i = 0; i < UUID_LENGTH; i++) {
        bool is_dash = i == 8 || i == 13 || i == 18 || i == 23;
        if (i >= length || (is_dash ? text[i] != '-' : !isxdigit((unsigned char)text[i])))
            return false;
    }
    return true;
}

struct family {
    struct kf_short_name **names;
    size_t count, wanted;
    size_t shortest, longest; /* of their stems */
};

/* As many of the words that they all start with as it takes to make them short. */
static size_t leading_bytes(const struct family *family)
{
    const char *first = family->names[0]->whole;
    size_t dropped = 0;
    for (size_t at = 0;
         at + LEAST_KEPT < family->shortest && family->longest - dropped > family->wanted; at++) {
        for (size_t i = 1; i < family->count; i++)
            if (family->names[i]->whole[at] != first[at])
                return dropped;
        dropped = is_separator(first[at]) ? at + 1 : dropped;
    }
    return dropped;
}

/* The same for the words that they end with. */
static size_t trailing_bytes(const struct family *family, size_t leading)
{
    const char *end = family->names[0]->whole + stem_length(family->names[0]->whole);
    size_t dropped = 0;
    for (size_t back = 1; leading + back + LEAST_KEPT <= family->shortest &&
                          family->longest - leading - dropped > family->wanted;
         back++) {
        for (size_t i = 1; i < family->count; i++)
            if (family->names[i]->whole[stem_length(family->names[i]->whole) - back] !=
                *(end - back))
                return dropped;
        dropped = is_separator(*(end - back)) ? back : dropped;
    }
    return dropped;
}

static char *shorten(const char *name, size_t leading, size_t trailing, bool cuts_uuids)
{
    size_t stem = stem_length(name);
    size_t end = stem - trailing;
    struct kf_buffer shown = {0};
    kf_buffer_puts(&shown, leading ? DOTS : "");
    for (size_t at = leading; at < end;) {
        bool is_cut = cuts_uuids && is_uuid(name + at, end - at);
        kf_buffer_add(&shown, name + at, is_cut ? UUID_START : 1);
        at += is_cut ? UUID_LENGTH : 1;
        kf_buffer_puts(&shown, is_cut && (at < end || !trailing) ? DOTS : "");
    }
    kf_buffer_printf(&shown, "%s%s", trailing ? DOTS : "", name + stem);
    return kf_buffer_text(&shown);
}

/* `taken` has every name that is shown so far. It changes nothing if a short name is among them. */
static bool try_shortening(const struct family *family, struct kf_map *taken, bool cuts_uuids)
{
    size_t leading = leading_bytes(family);
    leading = leading < LEAST_DROPPED ? 0 : leading;
    size_t trailing = trailing_bytes(family, leading);
    trailing = trailing < LEAST_DROPPED ? 0 : trailing;
    bool is_clear = true;
    for (size_t i = 0; is_clear && i < family->count; i++) {
        struct kf_short_name *name = family->names[i];
        char *shown = shorten(name->whole, leading, trailing, cuts_uuids);
        if (kf_map_get(taken, kf_text_key(shown))) {
            is_clear = strcmp(shown, name->whole) == 0;
            free(shown);
        } else {
            kf_map_put(taken, kf_text_key(shown), name);
            name->shown = shown;
        }
    }
    for (size_t i = 0; !is_clear && i < family->count; i++) {
        if (family->names[i]->shown)
            kf_map_remove(taken, kf_text_key(family->names[i]->shown));
        kf_replace(&family->names[i]->shown, NULL);
    }
    return is_clear;
}

/* A family is the names with one first word. */
static int compare_first_words(const char *a, const char *b)
{
    size_t a_length = strcspn(a, SEPARATORS "#");
    size_t b_length = strcspn(b, SEPARATORS "#");
    return a_length == b_length ? memcmp(a, b, a_length)
                                : kf_compare((int64_t)a_length, (int64_t)b_length);
}

static int compare_names(const void *left, const void *right)
{
    const char *a = (*(struct kf_short_name *const *)left)->whole;
    const char *b = (*(struct kf_short_name *const *)right)->whole;
    int by_family = compare_first_words(a, b);
    return by_family ? by_family : strcmp(a, b);
}

void kf_short_names_shorten(struct kf_short_names *names)
{
    struct kf_short_name **all = names->all.items;
    struct kf_map taken = {0};
    if (names->all.count)
        qsort(all, names->all.count, sizeof *all, compare_names);
    for (size_t i = 0; i < names->all.count; i++)
        kf_map_put(&taken, kf_text_key(all[i]->whole), all[i]);
    for (size_t first = 0, next = 0; first < names->all.count; first = next) {
        struct family family = {all + first, .wanted = names->wanted, .shortest = SIZE_MAX};
        for (; next < names->all.count && !compare_first_words(all[first]->whole, all[next]->whole);
             next++) {
            all[next]->family = first;
            family.count++;
            family.shortest = KF_MIN(family.shortest, stem_length(all[next]->whole));
            family.longest = KF_MAX(family.longest, stem_length(all[next]->whole));
        }
        if (family.longest > LONG && (family.count > 1 || names->shortens_lone_names) &&
            !try_shortening(&family, &taken, true))
            try_shortening(&family, &taken, false);
    }
    kf_map_free(&taken, NULL);
}

const char *kf_short_name(struct kf_short_names *names, const char *name)
{
    struct kf_short_name *entry = names ? kf_map_get(&names->by_name, kf_text_key(name)) : NULL;
    if (!entry || !entry->shown)
        return name;
    entry->is_used = true;
    return entry->shown;
}

void kf_short_names_free(struct kf_short_names *names)
{
    for (size_t i = 0; i < names->all.count; i++)
        free(names->all.items[i]->shown);
    free(names->all.items);
    kf_map_free(&names->by_name, free);
}
