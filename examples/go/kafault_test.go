// Copy this file beside your tests. A test opts in by calling NewKafault.

package payments

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"testing"
)

// Kafault is one test's own group, and the faults on it.
type Kafault struct {
	Bootstrap, Group string
	t                *testing.T
	cursor           int64
}

type answer struct {
	ID, Cursor     int64
	Error, Verdict string
	Reasons        []string
}

// NewKafault opens a scope. When the test ends, its faults are undone and its verdict counts.
func NewKafault(t *testing.T) *Kafault {
	if os.Getenv("KAFAULT_CONTROL_URL") == "" {
		t.Fatal("run it as: kafault run --local-cluster --control 127.0.0.1:0 -- go test")
	}
	k := &Kafault{Bootstrap: os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), Group: "test-" + rand.Text(), t: t}
	scope := k.call("POST", "/scopes?groups="+k.Group).ID
	t.Cleanup(func() {
		if report := k.call("DELETE", fmt.Sprint("/scopes/", scope)); report.Verdict != "pass" {
			t.Error("kafault:", report.Reasons)
		}
	})
	return k
}

// Kill evicts a member: a name, "leader", or "owner:TOPIC/PARTITION".
func (k *Kafault) Kill(member string) {
	k.cursor = k.call("POST", "/groups/"+k.Group+"/kill?mode=evict&member="+url.QueryEscape(member)).Cursor
}

// AwaitStable waits for so many members, and after a Kill for the rebalance that it brings.
func (k *Kafault) AwaitStable(members int) {
	k.call("GET", fmt.Sprintf("/groups/%s/await?members=%d&cursor=%d", k.Group, members, k.cursor))
}

func (k *Kafault) call(method, path string) (result answer) {
	request, err := http.NewRequest(method, os.Getenv("KAFAULT_CONTROL_URL")+"/v1"+path, nil)
	if err != nil {
		k.t.Fatal(err)
	}
	if token := os.Getenv("KAFAULT_CONTROL_TOKEN"); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		k.t.Fatal(err)
	}
	defer response.Body.Close()
	// A group's id is text, and of no use here, so a mismatch of types is no error.
	_ = json.NewDecoder(response.Body).Decode(&result)
	if response.StatusCode >= 300 {
		k.t.Fatal("kafault:", response.Status, result.Error)
	}
	return result
}
