-- Chance that follows --seed. Each flow has a stream of its own, so that timing cannot reorder the draws.

local native = require "kafault.native"
local problem = require "kafault.problem"

---@class kafault.RandomStream SplitMix64.
---@field state integer

local random = {}

---@param stream kafault.RandomStream
---@return integer
local function draw(stream)
    stream.state = stream.state + 0x9e3779b97f4a7c15
    local mixed = (stream.state ~ (stream.state >> 30)) * 0xbf58476d1ce4e5b9
    mixed = (mixed ~ (mixed >> 27)) * 0x94d049bb133111eb
    return mixed ~ (mixed >> 31)
end

---@param name string
---@return kafault.RandomStream
function random.stream(name)
    local stream = { state = native.setup().seed }
    for index = 1, #name do
        stream.state = draw(stream) + name:byte(index)
    end
    return stream
end

---@param stream kafault.RandomStream
---@return kafault.RandomStream
function random.fork(stream)
    return { state = draw(stream) }
end

---As math.random.
---@param stream kafault.RandomStream
---@param low? integer
---@param high? integer
---@return number
function random.number(stream, low, high)
    if low == nil and high == nil then
        return (draw(stream) >> 11) * 0x1p-53
    elseif high == nil then
        low, high = 1, low
    end
    local first = math.type(low) and math.tointeger(low)
    local last = math.type(high) and math.tointeger(high)
    if not (first and last and first <= last and last - first + 1 > 0) then
        problem.mistake(("there is no whole number to draw from %s to %s"):format(low, high))
    end
    return first + (draw(stream) >> 1) % (last - first + 1)
end

return random
