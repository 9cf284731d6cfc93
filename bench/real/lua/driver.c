/* Runs a Lua script with the standard libraries. The other arguments reach it as `...`. */
#include <stdio.h>

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"

static int add_traceback(lua_State *lua) {
    luaL_traceback(lua, lua, luaL_tolstring(lua, 1, NULL), 1);
    return 1;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("arguments: SCRIPT [ARGUMENT...]\n", stderr);
        return 2;
    }
    lua_State *lua = luaL_newstate();
    if (!lua || !lua_checkstack(lua, argc + 1)) return 1;
    luaL_openlibs(lua);
    lua_pushcfunction(lua, add_traceback);
    int status = luaL_loadfile(lua, argv[1]);
    if (status == LUA_OK) {
        for (int i = 2; i < argc; i++) lua_pushstring(lua, argv[i]);
        status = lua_pcall(lua, argc - 2, 0, 1);
    }
    if (status != LUA_OK) fprintf(stderr, "%s\n", lua_tostring(lua, -1));
    lua_close(lua);
    return status != LUA_OK;
}
