-- The objects that scripts get. A mistyped name, or a dot in place of a colon, is a clear error.

local native = require "kafault.native"
local problem = require "kafault.problem"

---Returns the metatable of a class's objects.
---@param what string What messages call one.
---@param methods table<string, function>
---@param fields? table<string, fun(self: table): any> Those that are read afresh at each use.
---@return table
return function(what, methods, fields)
    local metatable = { __name = "kafault " .. what, methods = methods, fields = fields or {} }

    function metatable.__index(self, name)
        local method = methods[name]
        if metatable.fields[name] then
            return metatable.fields[name](self)
        elseif not method then
            local names = problem.sorted_keys(methods, metatable.fields, self)
            problem.mistake(native.explain_unknown(what .. " method or field", tostring(name), names))
        end
        return function(receiver, ...)
            if receiver ~= self then
                problem.mistake(("write %s:%s(...), with a colon"):format(what, name))
            end
            return method(receiver, ...)
        end
    end

    return metatable
end
