/* Sys's operations on files and folders. A path that holds a zero byte names no file. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "values.h"

/* The system refuses the empty path with "No such file or directory". */
static const char *c_path(value path) { return ml_is_c_string(path) ? String_val(path) : ""; }

static value checked(int status, value path) {
    return status < 0 ? ml_path_error(path) : Val_unit;
}

PRIMITIVE value caml_sys_open(value path, value flag_list, value permissions) {
    /* In the order of Stdlib.open_flag. */
    static const int flag_bits[] = {O_RDONLY, O_WRONLY, O_APPEND | O_WRONLY, O_CREAT, O_TRUNC,
                                    O_EXCL,   0,        0,                   O_NONBLOCK};
    int flags = O_CLOEXEC;
    for (value cell = flag_list; cell != Val_emptylist; cell = Field(cell, 1))
        flags |= flag_bits[Long_val(Field(cell, 0))];
    int fd = open(c_path(path), flags, (mode_t)Long_val(permissions));
    return fd < 0 ? ml_path_error(path) : Val_long(fd);
}

PRIMITIVE value caml_sys_close(value descriptor) {
    close((int)Long_val(descriptor));
    return Val_unit;
}

PRIMITIVE value caml_sys_file_exists(value path) {
    struct stat status;
    return Val_bool(stat(c_path(path), &status) == 0);
}

static value has_type(value path, mode_t type) {
    struct stat status;
    if (stat(c_path(path), &status) < 0) return ml_path_error(path);
    return Val_bool((status.st_mode & S_IFMT) == type);
}

PRIMITIVE value caml_sys_is_directory(value path) { return has_type(path, S_IFDIR); }
PRIMITIVE value caml_sys_is_regular_file(value path) { return has_type(path, S_IFREG); }
PRIMITIVE value caml_sys_remove(value path) { return checked(unlink(c_path(path)), path); }
PRIMITIVE value caml_sys_chdir(value path) { return checked(chdir(c_path(path)), path); }
PRIMITIVE value caml_sys_rmdir(value path) { return checked(rmdir(c_path(path)), path); }

PRIMITIVE value caml_sys_mkdir(value path, value permissions) {
    return checked(mkdir(c_path(path), (mode_t)Long_val(permissions)), path);
}

PRIMITIVE value caml_sys_rename(value old_path, value new_path) {
    return rename(c_path(old_path), c_path(new_path)) < 0 ? ml_sys_error(NULL) : Val_unit;
}

PRIMITIVE value caml_sys_getcwd(UNUSED value unit) {
    char path[PATH_MAX];
    return getcwd(path, sizeof path) ? ml_copy_string(path) : ml_sys_error(NULL);
}

PRIMITIVE value caml_sys_read_directory(value path) {
    DIR *folder = opendir(c_path(path));
    if (!folder) return ml_path_error(path);
    value reversed = Val_emptylist, name = Val_unit;
    PASSLAB_ROOTS(&reversed, &name);
    size_t count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        name = ml_copy_string(entry->d_name);
        reversed = ML_BLOCK(0, name, reversed);
        count++;
    }
    closedir(folder);
    value names = count ? passlab_alloc_raw(count, 0) : Atom(0);
    for (; count > 0; reversed = Field(reversed, 1)) Field(names, --count) = Field(reversed, 0);
    return names;
}
