-- Which live group plays which recorded one: that of the same id, or else the only one that fits.

local kf = require "kafault"

---@class kafault.Part A recorded group.
---@field id? string Nil for whichever comes first.
---@field topics? string[] That it subscribed to. Without them, only its id will do.
---@field members? integer[] Their numbers. One with none is only there to be told apart.
---@field live? kafault.Group

local group_map = {
    ---@type kafault.Part[] The first is the one that steps mean unless they say otherwise.
    parts = {},
}

local takes_readers = false

---@param plan kafault.Plan
---@param id string? Of the first group.
function group_map.begin(plan, id)
    group_map.parts, takes_readers = plan.groups or { {} }, plan.readers or false
    local first = group_map.parts[1]
    if id ~= plan.group or not first.topics then
        first.live = id and kf.group(id)
    end
    first.id = id
end

---@param index integer?
---@return kafault.Group?
function group_map.live(index)
    return group_map.parts[index or 1].live
end

---@param request any
---@param call kafault.Call
---@return string[]
local function subscription_of(request, call)
    if call.api == "JoinGroup" then
        local metadata = request.Protocols[1] and request.Protocols[1].Metadata
        return metadata and type(metadata) ~= "string" and metadata.Topics or {}
    end
    return call.api ~= "StreamsGroupHeartbeat" and request.SubscribedTopicNames or {}
end

---@param part kafault.Part
---@param topics string[]
---@return integer
local function topics_in_common(part, topics)
    local count = 0
    for _, recorded in ipairs(part.topics or {}) do
        for _, topic in ipairs(topics) do
            count = count + (topic == recorded and 1 or 0)
        end
    end
    return count
end

---@param call kafault.Call
---@return kafault.Part?
local function fitting_part(call)
    local topics, fitting, is_known = subscription_of(call.request, call), {}, false
    for _, part in ipairs(group_map.parts) do
        if not part.id or part.id == call.group.id then
            return part
        end
        local common = topics_in_common(part, topics)
        fitting[#fitting + 1] = common > 0 and common == #topics and not part.live and part or nil
        is_known = is_known or common > 0
    end
    return #fitting == 1 and fitting[1] or not is_known and #group_map.parts == 1 and group_map.parts[1] or nil
end

---The part that the call's group plays. A group is given one when its first member joins.
---@param call kafault.Call
---@param is_joining boolean
---@return kafault.Part?
function group_map.part_of(call, is_joining)
    for _, part in ipairs(group_map.parts) do
        if part.live and part.live == call.group then
            return part
        end
    end
    local part = is_joining and call.group and fitting_part(call)
    if not part or part.live then
        return nil
    elseif part.id and part.id ~= call.group.id then
        kf.log(("the group %s stands for %s"):format(call.group.id, part.id))
    end
    part.live = call.group
    return part
end

---No request tells that readers have come.
function group_map.find_readers()
    local first = group_map.parts[1]
    for _, readers in ipairs(takes_readers and not first.live and kf.readers() or {}) do
        first.live = first.live or readers.has_id and readers or nil
    end
end

return group_map
