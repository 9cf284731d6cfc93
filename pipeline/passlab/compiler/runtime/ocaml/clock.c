/* Sys.time, and the clock and calendar functions of Unix. */
#include <errno.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

#include "values.h"

static double seconds(struct timeval time) { return time.tv_sec + time.tv_usec / 1e6; }

PRIMITIVE double caml_sys_time_unboxed(UNUSED value unit) {
    struct rusage own;
    getrusage(RUSAGE_SELF, &own);
    return seconds(own.ru_utime) + seconds(own.ru_stime);
}

PRIMITIVE double caml_unix_gettimeofday_unboxed(UNUSED value unit) {
    struct timeval now;
    gettimeofday(&now, NULL);
    return seconds(now);
}

PRIMITIVE double caml_unix_time_unboxed(UNUSED value unit) { return (double)time(NULL); }

PRIMITIVE value caml_unix_times(UNUSED value unit) {
    struct rusage own, children;
    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &children);
    value times = passlab_alloc_raw(4, Double_array_tag);
    Double_field(times, 0) = seconds(own.ru_utime);
    Double_field(times, 1) = seconds(own.ru_stime);
    Double_field(times, 2) = seconds(children.ru_utime);
    Double_field(times, 3) = seconds(children.ru_stime);
    return times;
}

PRIMITIVE value caml_unix_sleep(value duration) {
    double wanted = Double_val(duration);
    if (!(wanted > 0)) return Val_unit;
    struct timespec left = {(time_t)wanted, (long)((wanted - (double)(time_t)wanted) * 1e9)};
    while (nanosleep(&left, &left) < 0 && errno == EINTR) continue;
    return Val_unit;
}

static value calendar_record(const struct tm *date) {
    if (!date) return ml_failwith("Unix: the date is out of range");
    return ML_BLOCK(0, Val_long(date->tm_sec), Val_long(date->tm_min), Val_long(date->tm_hour),
                    Val_long(date->tm_mday), Val_long(date->tm_mon), Val_long(date->tm_year),
                    Val_long(date->tm_wday), Val_long(date->tm_yday), Val_bool(date->tm_isdst));
}

PRIMITIVE value caml_unix_gmtime(value instant) {
    return calendar_record(gmtime(&(time_t){(time_t)Double_val(instant)}));
}

PRIMITIVE value caml_unix_localtime(value instant) {
    return calendar_record(localtime(&(time_t){(time_t)Double_val(instant)}));
}

PRIMITIVE value caml_unix_mktime(value record) {
    struct tm date = {.tm_isdst = -1};
    int *parts[] = {&date.tm_sec,  &date.tm_min, &date.tm_hour,
                    &date.tm_mday, &date.tm_mon, &date.tm_year};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        *parts[i] = (int)Long_val(Field(record, i));
    time_t clock = mktime(&date);
    value normalised = calendar_record(clock == -1 ? NULL : &date), instant = Val_unit;
    if (normalised == RAISED) return RAISED;
    PASSLAB_ROOTS(&normalised, &instant);
    instant = ml_box_float((double)clock);
    return ML_BLOCK(0, instant, normalised);
}
