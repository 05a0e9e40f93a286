package main

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func franzConsume(ctx context.Context) {
	tell := func(event string) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			emitPartitions(event, partitions[options.Topic])
		}
	}
	client, err := kgo.NewClient(
		kgo.SeedBrokers(options.Bootstrap),
		kgo.ConsumerGroup(options.Group),
		kgo.ConsumeTopics(options.Topic),
		kgo.SessionTimeout(sessionTimeout()),
		kgo.HeartbeatInterval(heartbeatInterval),
		kgo.AutoCommitInterval(heartbeatInterval),
		kgo.FetchMaxWait(fetchWait),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryPause }),
		kgo.OnPartitionsAssigned(tell("assigned")),
		kgo.OnPartitionsRevoked(tell("revoked")),
		kgo.OnPartitionsLost(tell("lost")),
	)
	must(err)
	defer client.Close()
	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		fetches.EachError(func(_ string, _ int32, err error) { emitError(err) })
		fetches.EachRecord(func(record *kgo.Record) {
			emitRecord("record", record.Partition, record.Offset, record.Value)
		})
	}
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
