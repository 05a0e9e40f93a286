-- The calls by which a member marks records as done: commits, transactions and acknowledgements.

local kf = require "kafault"

local ACCEPT, REJECT = 1, 3

local APIS = "OffsetCommit,TxnOffsetCommit,EndTxn,ShareFetch,ShareAcknowledge"

local commits = {}

commits.WITH_OFFSETS = "OffsetCommit,TxnOffsetCommit"

---Whether the broker took this partition's part of the request. Without a response, it still may.
---@param response any
---@param api string
---@param topic string
---@param index integer
---@return boolean
local function is_accepted(response, api, topic, index)
    if not response then
        return true
    end
    local shares = api:find "^Share"
    if shares and response.ErrorCode ~= 0 then
        return false
    end
    for _, each in ipairs(shares and response.Responses or response.Topics) do
        for _, partition in ipairs((not shares and each.Name or each.TopicId) == topic and each.Partitions or {}) do
            if partition.PartitionIndex == index then
                return partition[api == "ShareFetch" and "AcknowledgeErrorCode" or "ErrorCode"] == 0
            end
        end
    end
    return false
end

---@param partition any
---@return boolean
local function settles_records(partition)
    for _, batch in ipairs(partition.AcknowledgementBatches) do
        for _, kind in ipairs(batch.AcknowledgeTypes) do
            if kind == ACCEPT or kind == REJECT then
                return true
            end
        end
    end
    return false
end

---The first partition that the call moves on. An idle consumer commits the same offsets again and again.
---@param group kafault.Group
---@param call kafault.Call
---@param response any
---@return string? topic
---@return integer? partition
local function moved_by(group, call, response)
    local shares = call.api:find "^Share"
    for _, topic in ipairs(call.request.Topics) do
        local name = not shares and topic.Name or topic.TopicId
        for _, partition in ipairs(topic.Partitions) do
            local index = partition.PartitionIndex
            local moves = shares and settles_records(partition)
                or not shares and partition.CommittedOffset > (group:committed(name, index) or 0)
            if moves and is_accepted(response, call.api, name, index) then
                return name, index
            end
        end
    end
end

---Returns a function for a rule's `when`, which gives the member whose progress a call commits.
---@param group kafault.Group
---@param point "EndTxn"|"TxnOffsetCommit" Which call of a transaction counts.
---@return fun(call: kafault.Call, response: any): kafault.Member?
local function committer_in(group, point)
    ---@type table<string, kafault.Member> By transactional id.
    local open = {}
    return function(call, response)
        local request = call.request
        if call.api == "EndTxn" then
            local member = open[request.TransactionalId]
            if response and response.ErrorCode ~= 0 then
                return nil
            end
            open[request.TransactionalId] = nil
            return request.Committed and member or nil
        elseif request.GroupId ~= group.id then
            return nil
        end
        local topic, partition = moved_by(group, call, response)
        local member = topic and (call.member or group:owner(topic, partition))
        if call.api == "TxnOffsetCommit" and point == "EndTxn" then
            open[request.TransactionalId] = member or open[request.TransactionalId]
            return nil
        end
        return member
    end
end

---Arms the rule for the first commit of the chosen member, or of any that `run` started, and for
---every later one of that process.
---@param rule kafault.Rule
---@param group kafault.Group
---@param chosen kafault.Member?
---@param point "EndTxn"|"TxnOffsetCommit"
---@return kafault.Fault
---@return { member?: kafault.Member, api?: string } caught Filled in at the first hit.
function commits.catch(rule, group, chosen, point)
    local committer, caught = committer_in(group, point), {}
    rule.api = APIS
    function rule.when(message, call)
        local member = committer(call, rule.on == "response" and message or nil)
        if not member or caught.member then
            return member and member.pid == caught.member.pid
        elseif member == chosen or not chosen and member.instance then
            caught.member, caught.api = member, call.api
        end
        return caught.member ~= nil
    end
    return kf.rule(rule), caught
end

return commits
