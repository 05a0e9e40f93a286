package main

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A command from standard input; tests/clients/README.md lists them.
type command struct {
	Do, Assignor, Group string
	Consumer            int
	Settings            map[string]string
}

func franzOptions(own command) []kgo.Opt {
	tell := func(event string) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			emit(event, fields{
				"consumer": own.Consumer, "partitions": append([]int32{}, partitions[options.Topic]...)})
		}
	}
	all := []kgo.Opt{
		kgo.SeedBrokers(options.Bootstrap),
		kgo.ClientID(cmp.Or(own.Settings["client.id"], "kgo")),
		kgo.ConsumerGroup(cmp.Or(own.Group, options.Group)),
		kgo.ConsumeTopics(options.Topic),
		kgo.SessionTimeout(sessionTimeout()),
		kgo.HeartbeatInterval(heartbeatInterval),
		kgo.AutoCommitInterval(heartbeatInterval),
		kgo.FetchMaxWait(fetchWait),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryPause }),
		kgo.OnPartitionsAssigned(tell("assigned")),
		kgo.OnPartitionsRevoked(tell("revoked")),
		kgo.OnPartitionsLost(tell("lost")),
	}
	switch cmp.Or(own.Assignor, options.Assignor) {
	case "range":
		return append(all, kgo.Balancers(kgo.RangeBalancer()))
	case "server":
		return append(all, kgo.ServerSideBalancer())
	}
	return all
}

func franzConsumeOne(ctx context.Context, own command) {
	client, err := kgo.NewClient(franzOptions(own)...)
	must(err)
	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		fetches.EachError(func(_ string, _ int32, err error) {
			emit("error", fields{"consumer": own.Consumer, "text": err.Error()})
		})
		fetches.EachRecord(func(record *kgo.Record) {
			emit("record", fields{"consumer": own.Consumer, "partition": record.Partition,
				"offset": record.Offset, "value": string(record.Value)})
		})
	}
	client.Close()
	emit("closed", fields{"consumer": own.Consumer})
}

func franzConsume(ctx context.Context) {
	if options.Consumers == nil {
		franzConsumeOne(ctx, command{})
		return
	}
	var running sync.WaitGroup
	go func() {
		stops := map[int]context.CancelFunc{}
		for input := json.NewDecoder(os.Stdin); input.More(); {
			var next command
			must(input.Decode(&next))
			if next.Do == "stop" {
				stops[next.Consumer]()
				continue
			}
			own, stop := context.WithCancel(ctx)
			stops[next.Consumer] = stop
			running.Go(func() { franzConsumeOne(own, next) })
		}
	}()
	<-ctx.Done()
	running.Wait()
}

func franzProduce(ctx context.Context) {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(options.Bootstrap), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(err)
	defer client.Close()
	eachValue(func(partition int32, value []byte) {
		record := &kgo.Record{Topic: options.Topic, Partition: partition, Value: value}
		must(client.ProduceSync(ctx, record).FirstErr())
		emitRecord("produced", partition, record.Offset, value)
	})
}
