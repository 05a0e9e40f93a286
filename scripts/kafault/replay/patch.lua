-- Makes again the changes that a script once made to a message.

---@class kafault.Change
---@field [1] string A dotted path, in which * stands for every element of a list.
---@field to? any The field's new value; null if this and `remove` are both missing.
---@field remove? any The element to take out of a list.
---@field by? string The field that `remove` is the value of, in a list of structs.

---@param list any
---@param change kafault.Change
local function remove_from(list, change)
    for index = #list, 1, -1 do
        if (change.by and list[index][change.by] or list[index]) == change.remove then
            table.remove(list, index)
        end
    end
end

---@param value any
---@param path (string|integer)[]
---@param depth integer
---@param change kafault.Change
local function apply(value, path, depth, change)
    local key = path[depth]
    if value == nil then
        return
    elseif key == "*" then
        for _, element in ipairs(value) do
            apply(element, path, depth + 1, change)
        end
    elseif not key then
        remove_from(value, change)
    elseif depth < #path or change.remove ~= nil then
        apply(value[key], path, depth + 1, change)
    else
        value[key] = change.to
    end
end

---@param changes kafault.Change[]
---@return fun(message: any)
return function(changes)
    local paths = {}
    for index, change in ipairs(changes) do
        paths[index] = {}
        for key in change[1]:gmatch "[^.]+" do
            table.insert(paths[index], math.tointeger(tonumber(key)) or key)
        end
    end
    return function(message)
        for index, change in ipairs(changes) do
            apply(message, paths[index], 1, change)
        end
    end
end
