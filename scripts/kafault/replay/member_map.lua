-- Which live member plays which number: the one with the recorded name, or else by order of joining.

local kf = require "kafault"

local member_map = {
    ---@type kafault.Group?
    group = nil,
}

---@type string[]
local names = {}

---@class kafault.Player A newcomer's first request comes from no member yet, only from a connection.
---@field member? kafault.Member
---@field connection? integer
---@field client_id? string
---@field is_named? boolean

---@type table<integer, kafault.Player>
local players = {}
local takes_readers = false

---@param group_id string?
---@param recorded_names string[]
---@param readers boolean? Whether readers that join no group will do.
function member_map.begin(group_id, recorded_names, readers)
    member_map.group, names = group_id and kf.group(group_id), recorded_names
    takes_readers = readers or false
end

---@param request any
---@param call kafault.Call
---@return boolean
function member_map.is_joining(request, call)
    return call.api == "JoinGroup" or call.api:find ".Heartbeat$" ~= nil and request.MemberEpoch == 0
end

---@param request any
---@param call kafault.Call
---@return string?
function member_map.instance_id(request, call)
    if call.api == "JoinGroup" then
        return request.GroupInstanceId
    end
    return call.api ~= "ShareGroupHeartbeat" and request.InstanceId or nil
end

---@param name string?
---@return integer
local function free_number(name)
    for number, recorded in ipairs(names) do
        if recorded ~= "" and recorded == name and not players[number] then
            return number
        end
    end
    local number = 1
    while players[number] do
        number = number + 1
    end
    return number
end

---@param is_it fun(player: kafault.Player): any
---@return integer?
local function find(is_it)
    for number, player in pairs(players) do
        if is_it(player) then
            return number
        end
    end
end

---The sender's number. One that is joining is given the next.
---@param call kafault.Call
---@return integer?
function member_map.number_of(call)
    local is_joining = member_map.is_joining(call.request, call)
    member_map.group = member_map.group or is_joining and call.group or nil
    if not member_map.group or call.group ~= member_map.group then
        return nil
    end
    local number = find(function(player)
        return call.member and player.member == call.member
    end) or find(function(player)
        return not player.member and player.connection == call.connection
    end) or call.member and find(function(player)
        return not player.member and player.connection and player.client_id == call.client_id
    end)
    if number then
        players[number].member = players[number].member or call.member
    elseif is_joining then
        local name = member_map.instance_id(call.request, call) or call.client_id
        number = free_number(name)
        players[number] = {
            member = call.member, connection = call.connection, client_id = call.client_id,
            is_named = names[number] == name,
        }
    end
    return number
end

---No request tells that a reader has come, so they are numbered as they are seen.
function member_map.find_readers()
    for _, readers in ipairs(takes_readers and not member_map.group and kf.readers() or {}) do
        member_map.group = member_map.group or readers.has_id and readers or nil
    end
    local group = member_map.group
    for _, reader in ipairs(group and group.protocol == "assign" and group:members() or {}) do
        if not find(function(player) return player.member == reader end) then
            players[free_number(reader.client_id)] = { member = reader, is_named = true }
        end
    end
end

---Lets the live leader play the recorded one, unless names say who is who.
---@param number integer
function member_map.lead(number)
    local leader = member_map.group and member_map.group:leader()
    local own = leader and find(function(player)
        return player.member == leader
    end)
    if own and players[number] and not players[own].is_named and not players[number].is_named then
        players[own], players[number] = players[number], players[own]
    end
end

---Whether the call may be the group's: one that names no group and has no known sender may.
---@param call kafault.Call
---@return boolean
function member_map.may_own(call)
    return not member_map.group or not call.group or call.group == member_map.group
end

---@param number integer
---@return kafault.Member?
function member_map.member(number)
    return players[number] and players[number].member
end

---Lets the member that played `old` play `new`, unless another already does.
---@param old integer
---@param new integer
---@return kafault.Member?
function member_map.recast(old, new)
    if players[new] or not member_map.member(old) then
        return nil
    end
    players[new], players[old] = players[old], {}
    return players[new].member
end

---@return string
function member_map.describe()
    return (member_map.group or kf.group()):describe()
end

return member_map
