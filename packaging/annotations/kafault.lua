---@meta kafault
-- The types of kafault's Lua interface, for the Lua language server. docs/lua.md is the manual.

---@alias kafault.Time string A number and a unit, such as "250ms", "7s" or "2m".
---@alias kafault.Message table<string, any> Fields by Kafka's names. It lasts only for the call that got it.
---@alias kafault.GroupEvent "member_joined"|"member_removed"|"rebalance_start"|"rebalance_end"|"stable"

---@class kafault.WaitOptions
---@field within? kafault.Time Fail the script after this long.
---@field optional? boolean Return nil instead of failing.

---@class kafault.Argument
---@field default? string|number|boolean
---@field type? "string"|"number"|"boolean"|"time" By default that of `default`, or string.
---@field choices? string[]
---@field help? string

---@class kafault.Partition
---@field topic string
---@field partition integer

---@class kafault.Rebalance As in the JSON report.
---@field start_ms integer
---@field end_ms integer?
---@field cause { kind: string, member: string?, inferred: boolean, fault: integer?, reason: string? }
---@field moved { topic: string, partition: integer, from: string, to: string }[]
---@field paused { topic: string, partition: integer, ms: integer? }[]

---@class kafault.Call
---@field api string
---@field version integer
---@field request kafault.Message As the client sent it; read-only.
---@field member kafault.Member?
---@field group kafault.Group?
---@field client_id string?
---@field broker integer?
---@field connection integer
---@field pid integer?

---@class kafault.Diagnosis
---@field kind string
---@field group string?
---@field members string[]
---@field message string
---@field cure string

---@class kafault.Rule
---@field api? string|string[] Kafka's names; "heartbeat" is every protocol's.
---@field on? "request"|"response"
---@field group? string|kafault.Group
---@field member? string|kafault.Member Also "leader" or "owner:TOPIC/PARTITION".
---@field topic? string
---@field partition? integer
---@field broker? integer
---@field state? "stable"|"rebalancing"
---@field stop_broker? integer Of the local cluster, with TERM.
---@field kill_broker? integer The same with KILL.
---@field move_leader? string A topic of the local cluster.
---@field add_partition? string A topic of the local cluster.
---@field when? fun(message: kafault.Message, call: kafault.Call): any
---@field after? kafault.Time
---@field skip? integer
---@field every? integer
---@field chance? number
---@field times? integer
---@field duration? kafault.Time From the first hit.
---@field optional? boolean It may never fire.
---@field delay? kafault.Time
---@field jitter? kafault.Time
---@field hold? boolean
---@field drop? "stall"|"close"|"empty"
---@field error? string Kafka's name, such as "NOT_COORDINATOR".
---@field set? string FIELD:VALUE
---@field edit? fun(message: kafault.Message, call: kafault.Call)
---@field client_rack? string
---@field kill? "disconnect"|"silence"|"evict"
---@field reason? string
---@field rack? string
---@field outage? integer|"coordinator"|"all"
---@field cut? "requests"|"responses"|"both"
---@field signal? "STOP"|"CONT"|"TERM"|"KILL"
---@field toxic? "latency"|"bandwidth"|"slow_close"|"timeout"|"reset_peer"|"slicer"|"limit_data"
---@field stream? "downstream"|"upstream"
---@field rate? integer In KB a second.
---@field bytes? integer
---@field variation? integer
---@field pause_us? integer

---@class kafault.OutageOptions
---@field broker integer|"coordinator"|"all"
---@field member? string|kafault.Member By default every client.
---@field group? string|kafault.Group
---@field cut? "requests"|"responses"|"both" Pass nothing that way, instead of resetting.
---@field after? kafault.Time
---@field duration? kafault.Time
---@field optional? boolean

---@class kafault
local kf = {}

---Waits.
---@param time kafault.Time
function kf.sleep(time) end

---Waits until the condition returns something other than nil or false, and returns that.
---@generic T
---@param condition fun(): T?
---@param options? { what?: string, describe?: (fun(): string), within?: kafault.Time, optional?: boolean }
---@return T
function kf.await(condition, options) end

---Waits until some client has sent a request.
---@param options? kafault.WaitOptions
---@return true?
function kf.await_client(options) end

---@return integer ms Since the proxy began to serve.
function kf.now() end

---@param time kafault.Time
---@return integer ms
function kf.ms(time) end

---Declares what --arg may give, and returns the values.
---@param declarations table<string, kafault.Argument|string|number|boolean> A plain value is a default.
---@return table<string, any>
function kf.args(declarations) end

---Fails the script unless the condition holds.
---@generic T
---@param condition T?
---@param expectation? string
---@return T
function kf.expect(condition, expectation) end

---Fails the script.
---@param reason string
---@return any never
function kf.fail(reason) end

---Ends the script as one that has tested nothing, and removes its faults.
---@param reason string
---@return any never
function kf.skip(reason) end

---Writes one line to standard error and to the recording.
---@param ... any
function kf.log(...) end

---Puts a text on the timeline.
---@param ... any
function kf.mark(...) end

---As math.random, from the running task's own stream under --seed.
---@param low? integer
---@param high? integer
---@return number
function kf.random(low, high) end

---@generic T
---@param list T[]
---@return T
function kf.pick(list) end

---Runs a function beside the main flow. The script is not done until it has ended.
---@param body function
---@param ... any
---@return kafault.Task
function kf.spawn(body, ...) end

---@param id? string Without it, the first group seen.
---@return kafault.Group
function kf.group(id) end

---@return kafault.Group[] groups In the order first seen.
function kf.groups() end

---@return integer bytes Of the records that clients in no group have fetched.
function kf.ungrouped_bytes() end

---@return integer[] numbers Of the instances of the command that are running.
function kf.instances() end

---Waits until an instance of the command has ended.
---@param number integer
---@param options? kafault.WaitOptions
---@return true?
function kf.await_exit(number, options) end

---@param number? integer One that has ended. Without it, one more.
---@return integer number
function kf.start_instance(number) end

---@param original integer
---@return integer number
function kf.start_twin(original) end

---@return string?
function kf.run_token() end

---@return kafault.Diagnosis[]
function kf.diagnoses() end

---@return string[]
function kf.failed_checks() end

---@return integer
function kf.proxies() end

---@return integer
function kf.local_brokers() end

---@param options? kafault.WaitOptions
---@return true?
function kf.await_brokers(options) end

---@return boolean
function kf.must_name_group() end

---@return kafault.Group[]
function kf.readers() end

---@return string? topic That --feed or --source names.
function kf.input_topic() end

---@return { fed: integer, handled: integer, duplicated: integer }
function kf.records() end

---@param rack? string
---@return integer[] ids
function kf.brokers(rack) end

---@param broker integer
---@return string? rack The true one.
function kf.rack_of(broker) end

---Tells clients that a broker is in another rack, and prompts them to notice.
---@param options { broker: integer, rack: string, after?: kafault.Time, duration?: kafault.Time, optional?: boolean }
---@return kafault.Fault
function kf.rack(options) end

---Takes a broker away, or cuts one direction.
---@param options kafault.OutageOptions
---@return kafault.Fault
function kf.outage(options) end

---@param keys kafault.Rule
---@return kafault.Fault
function kf.rule(keys) end

---@class kafault.Task
local task = {}

---Waits until it has ended, and returns what it returned.
---@param options? kafault.WaitOptions
---@return any ...
function task:await(options) end

---Stops it at the wait that it is in. Its faults stay armed.
function task:cancel() end

---@return boolean
function task:is_done() end

---@class kafault.Group
---@field id string For kf.group(), reading it waits until a group is seen.
---@field protocol string? As in the JSON report.
---@field has_id boolean? False for readers that commit under no group id.
---@field fetched_bytes integer Of the records that its members have fetched.
local group = {}

---@return kafault.Member[] members Those that the coordinator counts, in the order that they first joined.
function group:members() end

---@param selector string A name, member id, instance id or client id; leader; owner:TOPIC/PARTITION.
---@return kafault.Member?
function group:member(selector) end

---@return kafault.Member?
function group:leader() end

---@param topic string
---@param partition integer
---@return kafault.Member?
function group:owner(topic, partition) end

---@param topic string
---@param partition integer
---@return integer? offset
function group:committed(topic, partition) end

---@param options { topic: string, partition: integer, offset: integer, within?: string, optional?: boolean }
---@return true?
function group:await_commit(options) end

---@param options? kafault.WaitOptions
---@return true?
function group:await_caught_up(options) end

---@return integer? broker
function group:coordinator() end

---@return kafault.Rebalance[] rebalances Those that have ended.
function group:rebalances() end

---@return integer count Of those that have ended, forgotten ones included.
function group:rebalance_count() end

---@return boolean
function group:is_stable() end

---Whether it is stable, and every new owner has fetched.
---@return boolean
function group:is_fetching() end

---@return string line What it looks like now.
function group:describe() end

---Waits until its first request.
---@param options? kafault.WaitOptions
---@return true?
function group:await_seen(options) end

---Waits until every member has its assignment, and any killed member is removed or revived.
---@param options? { members?: integer, calm?: kafault.Time, within?: kafault.Time, optional?: boolean }
---@return kafault.Rebalance latest
function group:await_stable(options) end

---Waits for the end of the next rebalance, or of the one after the first `after`.
---@param options? { after?: integer, within?: kafault.Time, optional?: boolean }
---@return kafault.Rebalance
function group:await_rebalance(options) end

---Waits until it is stable and every new owner has fetched.
---@param options? kafault.WaitOptions
---@return true?
function group:await_fetching(options) end

---Calls the handler, as a task, for each such event from now on.
---@param event kafault.GroupEvent
---@param handler fun(member: kafault.Member, member_id: string)|fun(rebalance: kafault.Rebalance)
---@return kafault.Subscription
function group:on(event, handler) end

---@class kafault.Subscription
local subscription = {}

function subscription:cancel() end

---@class kafault.Member One consumer, across all its member ids. Its fields are always current.
---@field name string
---@field group kafault.Group
---@field client_id string?
---@field instance_id string?
---@field software string? The client library, in its own words.
---@field member_id string? The id that the coordinator counts it under now.
---@field member_ids string[]
---@field partitions kafault.Partition[]
---@field session_timeout_ms integer?
---@field rebalance_timeout_ms integer?
---@field pid integer?
---@field instance integer? The instance of the command that its process belongs to.
---@field has_rack boolean
---@field shares_client boolean Other members have its process and client id.
---@field bypasses boolean It does not come through the proxy.
---@field has_quit boolean Its process has ended, or it left and closed its connections.
---@field is_connected boolean Its client has a connection open.
---@field killed_by integer? The id of the fault that has it killed now.
local member = {}

---Keeps it out of its group, on the wire, until `revive` or for `duration`.
---@param options? { mode?: "disconnect"|"silence"|"evict", duration?: kafault.Time, reason?: string }
---@return kafault.Fault
function member:kill(options) end

function member:revive() end

---Waits until the coordinator has dropped `member_id`, by default the one that it has now.
---@param options? { member_id?: string, within?: kafault.Time, optional?: boolean }
---@return true?
function member:await_removal(options) end

---Waits until it is in a stable group.
---@param options? kafault.WaitOptions
---@return true?
function member:await_return(options) end

---Rewrites its own rack in Fetch, subscriptions and heartbeats.
---@param options { rack: string, duration?: kafault.Time, optional?: boolean }
---@return kafault.Fault
function member:set_rack(options) end

---Sends a real signal to a process that `run` started.
---@param signal "STOP"|"CONT"|"TERM"|"KILL"
---@param options? { duration?: kafault.Time } For a STOP.
---@return kafault.Fault
function member:signal(signal, options) end

---Waits while it ends the member's instance of the command, starts it again and sees it join.
---@param options? { signal?: "TERM"|"KILL", down?: kafault.Time, within?: kafault.Time, optional?: boolean }
---@return kafault.Member successor
function member:restart(options) end

---@class kafault.Fault
---@field id integer
local fault = {}

---@return integer
function fault:hits() end

---Waits until it has fired `hits` times in all, by default once.
---@param options? { hits?: integer, within?: kafault.Time, optional?: boolean }
---@return integer? hits
function fault:await_hit(options) end

---Waits until its `duration` is over, or it is removed.
---@param options? kafault.WaitOptions
---@return true?
function fault:await_end(options) end

---Lets go of the calls that it holds now. It stays armed.
function fault:release() end

---Ends it, and lets go of what it holds or delays.
function fault:remove() end

return kf
