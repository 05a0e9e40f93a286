package main

import (
	"cmp"
	"context"
	"time"

	"github.com/segmentio/kafka-go"
)

func kafkaGoRead(ctx context.Context, generation *kafka.Generation, assignment kafka.PartitionAssignment) {
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: []string{options.Bootstrap}, Topic: options.Topic, Partition: assignment.ID,
		// It reconnects whenever a fetch takes longer than this, as one may on a busy machine.
		MaxWait: 10 * fetchWait,
	})
	defer reader.Close()
	must(reader.SetOffset(assignment.Offset))
	for ctx.Err() == nil {
		message, err := reader.ReadMessage(ctx)
		if err == nil {
			emitRecord("record", int32(message.Partition), message.Offset, message.Value)
		}
		// One commit for each record would fall behind on a busy machine.
		if err == nil && message.Offset+1 >= message.HighWaterMark {
			err = generation.CommitOffsets(
				map[string]map[int]int64{options.Topic: {message.Partition: message.Offset + 1}})
		}
		if err != nil && ctx.Err() == nil {
			emitError(err)
		}
	}
}

func kafkaGoConsume(ctx context.Context) {
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: options.Group, Brokers: []string{options.Bootstrap}, Topics: []string{options.Topic},
		SessionTimeout: sessionTimeout(), HeartbeatInterval: cmp.Or(time.Duration(options.HeartbeatMs)*time.Millisecond, heartbeatInterval),
		JoinGroupBackoff: retryPause,
	})
	must(err)
	defer group.Close()
	for ctx.Err() == nil {
		generation, err := group.Next(ctx)
		if err != nil {
			emitError(err)
			continue
		}
		var partitions []int32
		for _, assignment := range generation.Assignments[options.Topic] {
			partitions = append(partitions, int32(assignment.ID))
		}
		emitPartitions("assigned", partitions)
		generation.Start(func(ctx context.Context) {
			<-ctx.Done()
			emitPartitions("revoked", partitions)
		})
		for _, assignment := range generation.Assignments[options.Topic] {
			generation.Start(func(ctx context.Context) { kafkaGoRead(ctx, generation, assignment) })
		}
	}
}

func kafkaGoProduce(ctx context.Context) {
	client := &kafka.Client{Addr: kafka.TCP(options.Bootstrap)}
	eachValue(func(partition int32, value []byte) {
		sent, err := client.Produce(ctx, &kafka.ProduceRequest{
			Topic: options.Topic, Partition: int(partition), RequiredAcks: kafka.RequireAll,
			Records: kafka.NewRecordReader(kafka.Record{Value: kafka.NewBytes(value)}),
		})
		must(err)
		must(sent.Error)
		emitRecord("produced", partition, sent.BaseOffset, value)
	})
}
