package main

import (
	"context"
	"time"

	"github.com/IBM/sarama"
)

type saramaHandler struct{}

func (saramaHandler) Setup(session sarama.ConsumerGroupSession) error {
	emitPartitions("assigned", session.Claims()[options.Topic])
	return nil
}

func (saramaHandler) Cleanup(session sarama.ConsumerGroupSession) error {
	emitPartitions("revoked", session.Claims()[options.Topic])
	return nil
}

func (saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for {
		select {
		case message, open := <-claim.Messages():
			if !open {
				return nil
			}
			emitRecord("record", message.Partition, message.Offset, message.Value)
			session.MarkMessage(message, "")
		case <-session.Context().Done():
			return nil
		}
	}
}

func saramaConsume(ctx context.Context) {
	config := sarama.NewConfig()
	config.Consumer.Group.Session.Timeout = sessionTimeout()
	config.Consumer.Group.Heartbeat.Interval = heartbeatInterval
	config.Consumer.Group.Rebalance.Retry.Backoff = retryPause
	config.Consumer.Retry.Backoff = retryPause
	config.Consumer.MaxWaitTime = fetchWait
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	group, err := sarama.NewConsumerGroup([]string{options.Bootstrap}, options.Group, config)
	must(err)
	defer group.Close()
	for ctx.Err() == nil {
		if err := group.Consume(ctx, []string{options.Topic}, saramaHandler{}); err != nil {
			emitError(err)
			time.Sleep(retryPause)
		}
	}
}

func saramaProduce(context.Context) {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = sarama.NewManualPartitioner
	producer, err := sarama.NewSyncProducer([]string{options.Bootstrap}, config)
	must(err)
	defer producer.Close()
	eachValue(func(partition int32, value []byte) {
		_, offset, err := producer.SendMessage(&sarama.ProducerMessage{
			Topic: options.Topic, Partition: partition, Value: sarama.ByteEncoder(value)})
		must(err)
		emitRecord("produced", partition, offset, value)
	})
}
