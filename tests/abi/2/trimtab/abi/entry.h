/* How a library describes itself: a manifest that the host reads without running any code, and one exported symbol. */
#ifndef TRIMTAB_ABI_ENTRY_H
#define TRIMTAB_ABI_ENTRY_H

#include "trimtab/abi/base.h"

/* A plugin that declares an unknown type is refused. */
enum {
    TRIMTAB_SETTING_BOOLEAN = 1,
    TRIMTAB_SETTING_INTEGER = 2,
    TRIMTAB_SETTING_NUMBER = 3, /* arrives as TRIMTAB_VALUE_NUMBER even if written as an integer */
    TRIMTAB_SETTING_TEXT = 4,
    TRIMTAB_SETTING_PATH = 5,    /* text; the host resolves it against the configuration file's folder */
    TRIMTAB_SETTING_PROGRAM = 6, /* like a path, but a bare name is left to be found on PATH */
    TRIMTAB_SETTING_TEXTS = 7,   /* a list of text */
    TRIMTAB_SETTING_LIST = 8,    /* the plugin checks the items */
    TRIMTAB_SETTING_TABLE = 9    /* the plugin checks the items */
};
enum {
    TRIMTAB_SETTING_REQUIRED = 1,
    TRIMTAB_SETTING_SECRET = 2, /* the host never prints its value */
    TRIMTAB_SETTING_BOUNDED = 4 /* `minimum` and `maximum` apply, both inclusive */
};

typedef struct trimtab_setting {
    uint32_t struct_size;
    uint32_t type;
    trimtab_str name;
    trimtab_str description;
    const trimtab_value* default_value; /* may be null */
    double minimum;
    double maximum;
    uint64_t flags;
} trimtab_setting;
#define TRIMTAB_SETTING_SIZE TRIMTAB_SIZE_THROUGH(trimtab_setting, flags)

typedef struct trimtab_create_call {
    uint32_t struct_size;
    uint32_t padding;
    const trimtab_host* host;      /* valid until the instance is destroyed */
    const trimtab_value* settings; /* a table, checked against the declarations, with defaults filled in */
    trimtab_str cluster_name;      /* the ownership tag on machines; may be empty */
    trimtab_str instance_name;     /* `east` in [providers.east]; otherwise the plugin's name */
    trimtab_str state_dir;         /* a folder of this instance's own, which may not exist yet; empty if it has none */
} trimtab_create_call;
#define TRIMTAB_CREATE_CALL_SIZE TRIMTAB_SIZE_THROUGH(trimtab_create_call, state_dir)

/* One plugin. It and all that it points to live as long as the library. */
typedef struct trimtab_component {
    uint32_t struct_size;
    uint32_t setting_count;
    trimtab_str kind; /* "policy", "scorer", "strategy", "provider" or "cluster" */
    trimtab_str name;
    trimtab_str description;
    const trimtab_setting* const* settings;
    /* Must be quick, contact nothing and write nothing: `trimtab check` creates instances too. */
    trimtab_status (*create)(const trimtab_create_call* call, void** instance, const trimtab_error* error);
    void (*destroy)(void* instance);
    /* The table of functions with this id, such as TRIMTAB_SCORER_TABLE, or null. */
    const void* (*table)(trimtab_str id);
} trimtab_component;
#define TRIMTAB_COMPONENT_SIZE TRIMTAB_SIZE_THROUGH(trimtab_component, table)

/* The type of the exported constant `trimtab_entry`. It has to agree with the manifest. */
typedef struct trimtab_library {
    uint32_t struct_size;
    uint32_t abi_version; /* the oldest that the library runs on */
    trimtab_str name;
    trimtab_str version;
    /* Counts from 0, and gives null after the last. */
    const trimtab_component* (*component)(uint32_t index);
} trimtab_library;
#define TRIMTAB_LIBRARY_SIZE TRIMTAB_SIZE_THROUGH(trimtab_library, component)

/* The oldest host that the plugin runs on. Define it higher before including this header to rely on a newer field. */
#ifndef TRIMTAB_ABI_NEEDED
#define TRIMTAB_ABI_NEEDED 1
#endif

/* The manifest is an ELF note of `key=value` lines, ended by a zero byte. Unknown keys are ignored. */
#define TRIMTAB_NOTE_OWNER "Trimtab"
#define TRIMTAB_NOTE_MANIFEST 1

#define TRIMTAB_QUOTE_(text) #text
#define TRIMTAB_QUOTE(text) TRIMTAB_QUOTE_(text)
#define TRIMTAB_MANIFEST_TEXT(name, version, plugins) \
    "abi=" TRIMTAB_QUOTE(TRIMTAB_ABI_NEEDED) "\nname=" name "\nversion=" version "\nplugins=" plugins "\n"

#ifdef __cplusplus
#define TRIMTAB_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define TRIMTAB_EXPORT __attribute__((visibility("default")))
#endif

/* Defines the manifest and the entry, once in a library. The first three arguments are string literals; `plugins`
 * lists KIND:NAME with spaces between, such as "scorer:cheap policy:dense". */
#define TRIMTAB_LIBRARY(name, version, plugins, component_function)                                                    \
    __attribute__((section(".note.trimtab"), used, aligned(4))) static const struct {                                  \
        uint32_t owner_size, text_size, type;                                                                          \
        char owner[sizeof(TRIMTAB_NOTE_OWNER)];                                                                        \
        char text[(sizeof(TRIMTAB_MANIFEST_TEXT(name, version, plugins)) + 3) / 4 * 4];                                \
    } trimtab_manifest = {sizeof(TRIMTAB_NOTE_OWNER), sizeof(TRIMTAB_MANIFEST_TEXT(name, version, plugins)),           \
                          TRIMTAB_NOTE_MANIFEST, TRIMTAB_NOTE_OWNER, TRIMTAB_MANIFEST_TEXT(name, version, plugins)};   \
    TRIMTAB_EXPORT const trimtab_library trimtab_entry = {TRIMTAB_LIBRARY_SIZE, TRIMTAB_ABI_NEEDED, TRIMTAB_STR(name), \
                                                          TRIMTAB_STR(version), component_function}

#endif
