/* Runs a script in QuickJS, calls its async function `main` with the other arguments, and prints
   the string that it resolves to. */
#include <stdio.h>
#include <stdlib.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wcast-function-type"
#include "quickjs.h"
#pragma GCC diagnostic pop

/* Unoptimised, the interpreter's frames are too large for its default limit on the stack. */
enum { STACK_BYTES = 4 << 20, SCRIPT_BYTES = 1 << 16 };

static const char launch[] =
    "main(...args).then(text => finish(0, text), error => finish(1, error))";
static int status = 1;

static void print(JSContext *context, FILE *file, JSValueConst value) {
    const char *text = JS_ToCString(context, value);
    fprintf(file, "%s\n", text ? text : "unprintable value");
    JS_FreeCString(context, text);
}

static JSValue finish(JSContext *context, JSValueConst self, int count, JSValueConst *arguments) {
    (void)self, (void)count;
    status = JS_ToBool(context, arguments[0]);
    print(context, status ? stderr : stdout, arguments[1]);
    return JS_UNDEFINED;
}

static void evaluate(JSContext *context, const char *source, size_t size, const char *name) {
    JSValue result = JS_Eval(context, source, size, name, JS_EVAL_TYPE_GLOBAL);
    if (JS_IsException(result)) {
        print(context, stderr, JS_GetException(context));
        exit(1);
    }
    JS_FreeValue(context, result);
}

int main(int argc, char **argv) {
    static char script[SCRIPT_BYTES];
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    size_t size = file ? fread(script, 1, sizeof script - 1, file) : 0;
    if (!file || !feof(file)) {
        fputs("arguments: SCRIPT [ARGUMENT...], with a script of under 64 KiB\n", stderr);
        return 2;
    }
    fclose(file);

    JSRuntime *runtime = JS_NewRuntime();
    JSContext *context = runtime ? JS_NewContext(runtime) : NULL;
    if (!context) return 1;
    JS_SetMaxStackSize(runtime, STACK_BYTES);
    JSValue global = JS_GetGlobalObject(context), arguments = JS_NewArray(context);
    for (int i = 2; i < argc; i++)
        JS_SetPropertyUint32(context, arguments, i - 2, JS_NewString(context, argv[i]));
    JS_SetPropertyStr(context, global, "args", arguments);
    JS_SetPropertyStr(context, global, "finish", JS_NewCFunction(context, finish, "finish", 2));
    JS_FreeValue(context, global);

    evaluate(context, script, size, argv[1]);
    evaluate(context, launch, sizeof launch - 1, "launch");
    for (JSContext *owner; JS_ExecutePendingJob(runtime, &owner) > 0;) continue;
    JS_FreeContext(context);
    JS_FreeRuntime(runtime);
    return status;
}
