-- Runs the Lua that a test sends it, as the group's name in a DescribeGroups request.

local kf = require "kafault"

local orders = {}
local inbox = kf.rule {
    api = "DescribeGroups",
    member = "remote",
    optional = true,
    edit = function(request)
        orders[#orders + 1] = request.Groups[1]
    end,
}
local shared = setmetatable({ kf = kf }, { __index = _G })

for number = 1, math.maxinteger do
    inbox:await_hit { hits = number }
    if orders[number] == "" then
        break
    end
    assert(load(orders[number], "=order", "t", shared))()
    kf.log("order", number, "is done.")
end
