package payments

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAZombieChargesNoOneTwice(t *testing.T) {
	kafault := NewKafault(t)
	topic := "payments-" + kafault.Group
	ledger := &Ledger{}
	stuck, unstuck, done := make(chan bool), make(chan bool), make(chan bool, 2)
	var attempts atomic.Int32
	authorise := func() {
		if attempts.Add(1) == 1 {
			close(stuck)
			<-unstuck
		}
	}

	var client *kgo.Client
	for _, name := range []string{"a", "b"} {
		var err error
		client, err = kgo.NewClient(kgo.SeedBrokers(kafault.Bootstrap), kgo.ClientID(name),
			kgo.ConsumerGroup(kafault.Group), kgo.ConsumeTopics(topic), kgo.AllowAutoTopicCreation(),
			kgo.DisableAutoCommit(), kgo.HeartbeatInterval(300*time.Millisecond),
			kgo.MetadataMinAge(100*time.Millisecond))
		if err != nil {
			t.Fatal(err)
		}
		go Work(t.Context(), client, ledger, authorise, func() { done <- true })
	}
	kafault.AwaitStable(2)
	if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).FirstErr(); err != nil {
		t.Fatal(err)
	}

	<-stuck
	kafault.Kill("owner:" + topic + "/0")
	kafault.AwaitStable(1)
	<-done
	close(unstuck)
	<-done

	if len(ledger.charges) != 1 {
		t.Fatalf("one payment was charged %d times", len(ledger.charges))
	}
}
