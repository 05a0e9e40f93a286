"""The functions and fields that a script really gets."""

import re
import tempfile

from support.kafault import kafault

INSPECTION = """
local kf = require "kafault"
local function tell(prefix, name, body)
    local about, names = debug.getinfo(body, "u"), {}
    for index = prefix:find ":" and 2 or 1, about.nparams do
        names[#names + 1] = debug.getlocal(body, index)
    end
    names[#names + 1] = about.isvararg and "..." or nil
    print(("function %s%s(%s)"):format(prefix, name, table.concat(names, ", ")))
end

for name, body in pairs(kf) do tell("kf.", name, body) end
local group = kf.group "g"
for class, object in pairs {
    group = group,
    member = require "kafault.member"(group, "m"),
    fault = kf.rule { api = "Fetch" },
    task = kf.spawn(function() end),
    subscription = group:on("stable", print),
} do
    local metatable = getmetatable(object)
    for name, body in pairs(metatable.methods) do tell(class .. ":", name, body) end
    for name in pairs(metatable.fields) do print(("field %s.%s"):format(class, name)) end
    for name in next, object do print(("field %s.%s"):format(class, name)) end
end
"""
# Logs every event that a script can subscribe to.
LISTENER = """
    local group = kf.group()
    for _, event in ipairs { "member_joined", "member_removed" } do
        group:on(event, function(member, id) kf.log(event, member, id) end)
    end
    for _, event in ipairs { "rebalance_start", "rebalance_end", "stable" } do
        group:on(event, function(rebalance) kf.log(event, rebalance.cause.kind) end)
    end
    group:on("stable", function() kf.log "never" end):cancel()
"""


def lua_interface():
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        print(INSPECTION, file=script, flush=True)
        options = ("-b", "127.0.0.1:1", "--trust-script", "-s", script.name)
        said = kafault("run", *options, "--", "true").stderr
    assert "cannot reach" in said
    return {kind: set(re.findall(rf"lua: {kind} (.*)", said)) for kind in ("function", "field")}
