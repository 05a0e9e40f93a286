package payments

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafault"
)

func TestAnEvictionChargesNoOneTwice(t *testing.T) {
	k := kafault.New(t)
	defer k.Finish()
	topic := k.Topic("payments", 2)
	k.Feed(topic, kafault.Fields{"guarantee": "exactly-once"})

	ledger := &Ledger{Bank: k.Handled}
	for _, name := range []string{"a", "b"} {
		client, err := kgo.NewClient(kgo.SeedBrokers(k.Bootstrap), kgo.ClientID(name),
			kgo.ConsumerGroup(k.Group), kgo.ConsumeTopics(topic), kgo.HeartbeatInterval(300*time.Millisecond))
		if err != nil {
			t.Fatal(err)
		}
		go Work(t.Context(), client, ledger)
	}
	k.AwaitStable(2)
	k.AwaitHandled(50)
	k.Kill("owner:" + topic + "/0")
	k.AwaitStable(1)
}
