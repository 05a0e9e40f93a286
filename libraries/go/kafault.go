// Package kafault puts a fault-injecting proxy between a test's Kafka clients and their cluster.
// Whatever it finds in the test's consumer group fails the test.
package kafault

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

const (
	patience = time.Minute
	poll     = 200 * time.Millisecond
	reports  = "kafault-reports"
)

// Kafault is one test's own group, and the faults on it.
type Kafault struct {
	Bootstrap, Group string

	t           testing.TB
	proxy       *proxy
	options     Fields
	scope       string
	topicScopes []string
	cursor      int64
	hasFaults   bool
	handled     *os.File
}

// New opens a scope, whose options may be given. "bootstrap" names a cluster in place of a local
// one, and "group" a group in place of a new one. The test's end undoes the faults, and judges.
func New(t testing.TB, options ...Fields) *Kafault {
	t.Helper()
	k := &Kafault{Group: "test-" + rand.Text(), t: t, options: merged(options...)}
	if group, ok := k.options["group"].(string); ok {
		k.Group = group
	}
	cluster, _ := k.options["bootstrap"].(string)
	delete(k.options, "group")
	delete(k.options, "bootstrap")
	var err error
	k.proxy, err = sharedProxy(cluster)
	k.check(err)
	k.Bootstrap = k.proxy.Bootstrap
	k.handled, err = os.OpenFile(filepath.Join(t.TempDir(), "handled"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	k.check(err)
	k.open(nil)
	t.Cleanup(k.close)
	return k
}

// Topic makes a topic that is deleted after the test, and returns its whole name.
func (k *Kafault) Topic(name string, partitions int) string {
	k.t.Helper()
	topic := fmt.Sprintf("%s-{run}:%d", name, partitions)
	opened := k.call("POST", "/scopes", Fields{"groups": "none-" + rand.Text(), "topic": topic})
	k.topicScopes = append(k.topicScopes, string(opened.ID))
	return name + "-" + opened.Run
}

// Feed writes records with ids to the topic. They must reach Handled, unless "sink" names another place.
func (k *Kafault) Feed(topic string, options ...Fields) {
	k.t.Helper()
	if k.hasFaults {
		k.t.Fatal("kafault: call Feed before any fault")
	}
	k.call("DELETE", "/scopes/"+k.scope, nil)
	k.open(merged(Fields{"feed": topic, "sink": "file:" + k.handled.Name()}, merged(options...)))
}

// Handled tells that the service has handled the record with this value. Any goroutine may call it.
func (k *Kafault) Handled(value []byte) {
	// After the test has been judged, the file is closed and nothing counts.
	_, _ = fmt.Fprintf(k.handled, "%s\n", value)
}

// Kill evicts a member: a name, "leader", or "owner:TOPIC/PARTITION".
func (k *Kafault) Kill(member string) {
	k.t.Helper()
	k.hasFaults = true
	k.cursor = k.call("POST", k.groupPath("/kill"), Fields{"member": member, "mode": "evict"}).Cursor
}

// Revive lets every member that was killed join again.
func (k *Kafault) Revive() {
	k.t.Helper()
	k.cursor = k.call("POST", k.groupPath("/revive"), nil).Cursor
}

// Rule arms a fault on the group, and returns its id.
func (k *Kafault) Rule(keys Fields) string {
	k.t.Helper()
	k.hasFaults = true
	return string(k.call("POST", "/rules", merged(Fields{"group": k.Group}, keys)).ID)
}

// Remove undoes a rule.
func (k *Kafault) Remove(rule string) {
	k.t.Helper()
	k.call("DELETE", "/rules/"+rule, nil)
}

// Scenario runs a scenario on the group to its end.
func (k *Kafault) Scenario(name string, arguments ...Fields) {
	k.t.Helper()
	k.hasFaults = true
	script := Fields{"scenario": name, "args": merged(Fields{"group": k.Group}, merged(arguments...))}
	id := string(k.call("POST", "/scripts", script).ID)
	if ended := k.call("GET", "/scripts/"+id+"/await", Fields{"within": "10m"}); ended.State != "done" {
		k.t.Fatalf("kafault: the scenario %s ended as %s: %s", name, ended.State, ended.Message)
	}
}

// AwaitHit waits until the rule has fired.
func (k *Kafault) AwaitHit(rule string) {
	k.t.Helper()
	k.call("GET", "/rules/"+rule+"/await", nil)
}

// AwaitStable waits for so many members, and after a Kill for the rebalance that it brings.
func (k *Kafault) AwaitStable(members int) {
	k.t.Helper()
	k.call("GET", k.groupPath("/await"), Fields{"members": members, "cursor": k.cursor})
}

// AwaitHandled waits until the sinks show this many of the records that are fed.
func (k *Kafault) AwaitHandled(count int) {
	k.t.Helper()
	for began := time.Now(); k.call("GET", "/report", Fields{"scope": k.scope}).Records.Handled < count; time.Sleep(poll) {
		if time.Since(began) > patience {
			k.t.Fatalf("kafault: the sinks did not show %d records within %v", count, patience)
		}
	}
}

// AwaitCaughtUp waits until the group has committed all that is in its topics now.
func (k *Kafault) AwaitCaughtUp() {
	k.t.Helper()
	k.call("GET", k.groupPath("/await-caught-up"), nil)
}

// Finish undoes the faults and judges. Call it, or defer it, while the consumers still run.
func (k *Kafault) Finish() {
	k.t.Helper()
	scope := k.scope
	k.scope = ""
	if scope == "" || k.call("DELETE", "/scopes/"+scope, nil).Verdict == "pass" {
		return
	}
	text, err := k.proxy.request("GET", "/report", Fields{"scope": scope, "format": "text"})
	k.check(err)
	page, err := k.proxy.request("GET", "/report", Fields{"scope": scope, "format": "html"})
	k.check(err)
	path := filepath.Join(reports, regexp.MustCompile(`[^\w.-]+`).ReplaceAllString(k.t.Name(), "-")+".html")
	k.t.Errorf("%s\nThe timeline is in %s", text, path)
	k.check(os.MkdirAll(reports, 0o777))
	k.check(os.WriteFile(path, page, 0o666))
}

func (k *Kafault) close() {
	k.Finish()
	k.check(k.handled.Close())
	for _, scope := range k.topicScopes {
		k.call("DELETE", "/scopes/"+scope, nil)
	}
}

func (k *Kafault) open(more Fields) {
	k.t.Helper()
	k.scope = ""
	k.scope = string(k.call("POST", "/scopes", merged(Fields{"groups": k.Group}, k.options, more)).ID)
}

func (k *Kafault) groupPath(rest string) string {
	return "/groups/" + url.PathEscape(k.Group) + rest
}

func (k *Kafault) call(method, path string, fields Fields) (result answer) {
	k.t.Helper()
	content, err := k.proxy.request(method, path, fields)
	k.check(err)
	k.check(json.Unmarshal(content, &result))
	return result
}

func (k *Kafault) check(err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatal("kafault: ", err)
	}
}
