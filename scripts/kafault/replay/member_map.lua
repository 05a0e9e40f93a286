-- Which live member plays which number: the one with the recorded name, or else by order of joining.

local kf = require "kafault"
local group_map = require "kafault.replay.group_map"

local member_map = {}

---@type string[]
local names = {}

---@class kafault.Player A newcomer's first request comes from no member yet, only from a connection.
---@field member? kafault.Member
---@field part? kafault.Part
---@field connection? integer
---@field client_id? string
---@field is_named? boolean

---@type table<integer, kafault.Player>
local players = {}

---@param recorded_names string[]
function member_map.begin(recorded_names)
    names = recorded_names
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

---@param part kafault.Part
---@param number integer
---@return boolean
local function is_free_for(part, number)
    for _, each in ipairs(group_map.parts) do
        for _, own in ipairs(each.members or {}) do
            if own == number then
                return each == part and not players[number]
            end
        end
    end
    return not players[number]
end

---@param part kafault.Part
---@param name string?
---@return integer
local function free_number(part, name)
    for number, recorded in ipairs(names) do
        if recorded ~= "" and recorded == name and is_free_for(part, number) then
            return number
        end
    end
    local number = 1
    while not is_free_for(part, number) do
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
    local part = group_map.part_of(call, is_joining)
    if not part then
        return nil
    end
    local number = find(function(player)
        return call.member and player.member == call.member
    end) or find(function(player)
        return not player.member and player.connection == call.connection
    end) or call.member and find(function(player)
        return not player.member and player.part == part and player.client_id == call.client_id
    end)
    if number then
        players[number].member = players[number].member or call.member
    elseif is_joining then
        local name = member_map.instance_id(call.request, call) or call.client_id
        number = free_number(part, name)
        players[number] = {
            member = call.member, connection = call.connection, client_id = call.client_id,
            part = part, is_named = names[number] == name,
        }
    end
    return number
end

---No request tells that a reader has come, so they are numbered as they are seen.
function member_map.find_readers()
    group_map.find_readers()
    local group = group_map.live()
    for _, reader in ipairs(group and group.protocol == "assign" and group:members() or {}) do
        if not find(function(player) return player.member == reader end) then
            players[free_number(group_map.parts[1], reader.client_id)] = { member = reader, is_named = true }
        end
    end
end

---Lets the live leader play the recorded one, unless names say who is who.
---@param group kafault.Group
---@param number integer
function member_map.lead(group, number)
    local leader = group:leader()
    local own = leader and find(function(player)
        return player.member == leader
    end)
    if own and players[number] and not players[own].is_named and not players[number].is_named then
        players[own], players[number] = players[number], players[own]
    end
end

---Whether the call may be the group's: one that names no group and has no known sender may.
---@param call kafault.Call
---@param index integer? Of the group.
---@return boolean
function member_map.may_own(call, index)
    local group = group_map.live(index)
    return not group and #group_map.parts == 1 or not call.group or call.group == group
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

---Lets newcomers take the numbers of the members that this process had.
---@param pid integer
function member_map.free_process(pid)
    for number, player in pairs(players) do
        if player.member and player.member.pid == pid then
            players[number] = nil
        end
    end
end

---@return string
function member_map.describe()
    return (group_map.live() or kf.group()):describe()
end

return member_map
